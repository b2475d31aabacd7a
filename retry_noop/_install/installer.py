"""Puts the plugin into a home and takes it out, one command at a time."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from .._contract import DSH_NOTE, EXPOSURE_NOTE, REMEDIES, SHARED_RELAY
from .._errors import UserError
from .._files import draft_of, is_real_folder, make_private_folder
from .._home import INSTALLS_FOLDER, PATCH, Home
from .._policy.settings import DEFAULT_TRAIL_MB, Settings, changed, is_signed, salvage_settings
from .._trail.disk import DiskError, locking_in
from .._trail.limit import store_limit, stored_limit
from .._trail.lock import TrailLock
from .._trail.segments import LOCK
from .._worker.protocol import TrailFault
from .data_folder import in_data_folder
from .dry_run import dry_run
from .modules import copy_modules, is_intact, modules_folder, remove_modules
from .patch_file import PatchFile
from .row import ROW_ID, Row
from .worker import COPY_PREFIX, copy_worker

_LOCK_SECONDS = 60


class Installed(NamedTuple):
    row: Row
    time: datetime
    """From before any DSH could load the row."""
    earlier_settings: Settings | None
    has_mended: bool
    """The row or the relay was not as it is now."""
    trail_fault: TrailFault | None
    """Why the trail cannot be written, if it cannot."""


def install(home: Home, given: Mapping[str, Any]) -> Installed:
    if home.is_only_a_trail:
        raise UserError(f"{home.path} is an audit trail, not a DSH home")
    # Bad input must not leave a new home behind.
    _merged(home, _row_if_readable(home), given)
    folder = modules_folder(home)
    make_private_folder(home.path)
    with _alone_in(home):
        old_row = _row_if_readable(home)
        before, settings = _merged(home, old_row, given)
        _refuse_profile_rows(home)
        was_whole = old_row is not None and is_intact(old_row.entry)
        worker = in_data_folder(home, copy_worker)
        trail_fault = dry_run(home.trail)
        # Whoever runs this has just run that Python, and has laid the copy anew.
        (home.path / EXPOSURE_NOTE).unlink(missing_ok=True)
        module = copy_modules(folder)
        row = Row.of(module, worker, Settings(settings.rules, settings.tools))
        began = datetime.now(UTC)
        PatchFile(home.patch).add(row)
        remove_modules(folder, keep=module)
        _remove_copies_from(home.trail)
        if settings.names_a_limit:
            _give_limit(home.trail, settings.max_trail_mb, is_named_now="max_trail_mb" in given)
    return Installed(row, began, before, row != old_row or not was_whole, trail_fault)


def uninstall(home: Home) -> Row | None:
    """Return the row that it has removed."""
    if home.is_only_a_trail:
        return None
    if not os.access(home.path, os.W_OK) and PatchFile(home.patch).row() is None:
        return None  # No lock can be taken here, and none is needed.
    with _alone_in(home):
        row = _row_if_readable(home)
        PatchFile(home.patch).remove()
        with suppress(UserError):
            remove_modules(modules_folder(home))
        for name in (DSH_NOTE, EXPOSURE_NOTE):
            (home.path / name).unlink(missing_ok=True)
        if _is_trail_unused(home):
            shutil.rmtree(home.trail, ignore_errors=True)
    return row


@contextmanager
def _alone_in(home: Home) -> Iterator[None]:
    path = home.path / ".retry-noop.lock"
    try:
        with locking_in(home.path):
            held = FileLock(path, timeout=_LOCK_SECONDS).acquire()
    except Timeout:
        raise UserError(f"another install or uninstall still holds {path}") from None
    except DiskError as error:
        raise UserError(f"{error}. {REMEDIES['trail-disk']['text']}") from None
    with held:
        try:
            draft_of(home.patch.resolve()).unlink(missing_ok=True)
            yield
        finally:
            # Whoever waits for this file notices. On Windows the release removes it.
            with suppress(OSError):
                path.unlink()


def _remove_copies_from(trail: Path) -> None:
    """A `dsh_patch` that did not know this home may have taken its trail for the data folder."""
    patterns = (SHARED_RELAY, f"{COPY_PREFIX}*", "*.patch.json")
    with suppress(OSError):
        for copy in [path for pattern in patterns for path in trail.glob(pattern)]:
            if is_real_folder(copy):
                shutil.rmtree(copy)
            else:
                copy.unlink()


def _give_limit(trail: Path, megabytes: float, is_named_now: bool) -> None:
    with TrailLock(trail / LOCK).held():
        # Before release 0.5 every row held a limit, so that one may be stale, or only the default.
        if is_named_now or (
            megabytes != DEFAULT_TRAIL_MB and megabytes > (stored_limit(trail) or 0)
        ):
            store_limit(trail, megabytes)


def _row_if_readable(home: Home) -> Row | None:
    try:
        return PatchFile(home.patch).row()
    except UserError:
        return None  # The edit names the cause, and says what to do by hand.


def _merged(
    home: Home, row: Row | None, given: Mapping[str, Any]
) -> tuple[Settings | None, Settings]:
    settings, bad = salvage_settings(row.settings if row else {})
    # Falling back to the default could turn on a rule that the user refused.
    for name, cause in bad.items():
        if name not in given or is_signed(given[name]):
            remedy = REMEDIES["bad-settings"]["text"]
            raise UserError(f"bad setting in {home.patch}: {cause}. {remedy}")
    return settings if row else None, changed(settings, given)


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


def _is_trail_unused(home: Home) -> bool:
    """Whether it holds nothing but what `install` itself leaves there."""
    try:
        return {path.name for path in home.trail.iterdir()} <= {LOCK, INSTALLS_FOLDER}
    except OSError:
        return False
