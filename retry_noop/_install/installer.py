"""Puts the plugin into a home and takes it out, one command at a time."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from .._bridge.probe import probe_worker
from .._contract import FAULT_FILE, RUNNING_FOLDER
from .._errors import UserError
from .._home import PATCH, Home
from .._policy.settings import DEFAULT_TOOLS, FORMER_DEFAULT_TOOLS, Settings, salvage_settings
from .._trail.segments import LOCK
from .files import remove_drafts
from .modules import copy_modules, modules_folder, remove_modules
from .patch_file import PatchFile
from .row import MEND_SETTINGS, ROW_ID, Row

_LOCK_SECONDS = 60


def install(home: Home, given: Mapping[str, Any]) -> tuple[Row, str | None]:
    """Return the row, and why the trail cannot be written if it cannot."""
    Settings(**given)  # Bad input must not leave a new home behind.
    folder = modules_folder(home)
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _alone_in(home):
        settings = _merged(home, given)
        _refuse_profile_rows(home)
        module = copy_modules(folder)
        row = Row.of(module, settings)
        trail_fault = probe_worker(row.python, row.settings, home.trail)
        PatchFile(home.patch).add(row)
        remove_modules(folder, keep=module)
    return row, trail_fault


def uninstall(home: Home) -> bool:
    """Return whether it was installed."""
    if not os.access(home.path, os.W_OK) and PatchFile(home.patch).row() is None:
        return False  # No lock can be taken here, and none is needed.
    with _alone_in(home):
        removed = PatchFile(home.patch).remove()
        with suppress(UserError):
            remove_modules(modules_folder(home))
        _remove_unused_trail(home)
    return removed


@contextmanager
def _alone_in(home: Home) -> Iterator[None]:
    from filelock import FileLock, Timeout  # Slow, and `--help` does without it.

    path = home.path / ".retry-noop.lock"
    try:
        held = FileLock(path, timeout=_LOCK_SECONDS).acquire()
    except Timeout:
        raise UserError(f"another install or uninstall still holds {path}") from None
    with held:
        try:
            remove_drafts(home.patch.resolve())
            yield
            # It was a fault of the install that has just been replaced.
            with suppress(OSError):
                (home.trail / FAULT_FILE).unlink()
        finally:
            # Whoever waits for this file notices. On Windows the release removes it.
            with suppress(OSError):
                path.unlink()


def _merged(home: Home, given: Mapping[str, Any]) -> Settings:
    row = None
    with suppress(UserError):  # Adding the row names the cause, with the lines to add by hand.
        row = PatchFile(home.patch).row()
    settings, bad = salvage_settings(row.settings if row else {})
    # Falling back to the default could turn on a rule that the user refused.
    for name, cause in bad.items():
        if name not in given:
            raise UserError(f"bad setting in {home.patch}: {cause}. {MEND_SETTINGS}")
    if settings.tools == FORMER_DEFAULT_TOOLS:
        given = {"tools": DEFAULT_TOOLS, **given}
    return replace(settings, **given)


def _refuse_profile_rows(home: Home) -> None:
    for path in home.profiles.glob(f"*/{PATCH}"):
        try:
            clashes = PatchFile(path).row() is not None
        except UserError:
            continue  # That profile's own trouble, which this install does not add to.
        if clashes:
            raise UserError(
                f"{path} already has a row with the id {ROW_ID}, and DSH will not boot with "
                "two; delete that row first"
            )


def _remove_unused_trail(home: Home) -> None:
    with suppress(OSError):
        if {path.name for path in home.trail.iterdir()} <= {LOCK, RUNNING_FOLDER}:
            with suppress(FileNotFoundError):
                (home.trail / RUNNING_FOLDER).rmdir()
            (home.trail / LOCK).unlink(missing_ok=True)
            home.trail.rmdir()
