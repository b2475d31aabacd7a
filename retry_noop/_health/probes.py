"""Will DSH's next start work? Probes hold only for a home in place, and start no program."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from msgspec.structs import replace

from .._files import open_own_file
from .._home import Home
from .._install.modules import build_id, is_intact
from .._install.reach import is_never_confined
from .._install.row import Row, Worker
from .._policy.settings import salvage_settings
from .._trail.disk import try_new_file
from .._trail.segments import LOCK, segments
from .._worker.protocol import TrailFault
from .home_notes import read_dsh_note, read_exposures
from .notes import Fault
from .setup import Setup

# ruff: noqa: PTH113, PTH116, PTH118 - a row may name anything, even what is no path


def probe(setup: Setup) -> Iterator[Fault]:
    if setup.is_copy:
        return
    home = setup.home
    if setup.row_error:
        yield fault_now("row-broken", setup.row_error)
    if setup.row:
        yield from _faults_of(setup.row, setup)
    if setup.mounted_by:
        try:
            _try_the_trail(home)
        except OSError as error:
            yield unwritable_trail(TrailFault.of(error))


def is_unconfined(setup: Setup, in_the_proof: bool | None = None) -> bool:
    """This home's DSH may have another sandbox than the proof's, so its word comes first."""
    if setup.worker and is_never_confined(setup.worker):
        return True
    in_this_home = read_dsh_note(setup.home).is_worker_confined
    return (in_the_proof if in_this_home is None else in_this_home) is False


def past_exposures(setup: Setup, in_the_proof: bool | None = None) -> Iterator[Fault]:
    """For which the relay will refuse to start the row's worker."""
    for path, folder in read_exposures(setup.home).items() if setup.own_row else ():
        if path in (setup.worker or ()) and is_unconfined(setup, in_the_proof):
            cause = f"a confined model could write to {folder}, and so to {path}"
            yield fault_now("worker-missing", cause)


def missing_file_of(worker: Worker) -> Fault | None:
    entry = os.path.join(worker.folder, "__main__.py")
    if fault := _missing(worker.python, os.X_OK, "worker"):
        return replace(fault, remedy=fault.remedy or "worker-python-gone")
    return _missing(entry, os.R_OK, "worker")


def _missing(path: str, need: int, part: Literal["worker", "modules"]) -> Fault | None:
    if os.path.isfile(path) and os.access(path, need):
        return None
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return fault_now(f"{part}-missing", f"{path} is gone")
    except OSError:
        pass  # A folder on the way keeps this user out.
    return fault_now(f"{part}-missing", f"this user cannot read {path}", "worker-unreadable")


def unwritable_trail(fault: TrailFault) -> Fault:
    cause = f"the audit trail cannot be written: {fault.why}"
    return fault_now("trail-unwritable", cause, fault.remedy)


def fault_now(code: str, cause: str, remedy: str | None = None) -> Fault:
    return Fault(datetime.now(UTC), code, cause, remedy=remedy)


def _try_the_trail(home: Home) -> None:
    """Raise the OSError that a write would, without waiting for the lock."""
    if not os.path.lexists(home.trail):
        try_new_file(home.path)
        return
    try_new_file(home.trail)
    # One run of DSH as root may have left these.
    for path in [str(home.trail / LOCK), *segments(home.trail)[-1:]]:
        with suppress(FileNotFoundError):
            os.close(open_own_file(path, os.O_RDWR))


def _faults_of(row: Row, setup: Setup) -> Iterator[Fault]:
    if row.hindrance:
        yield fault_now("row-broken", f"the row is in {setup.home.patch}, but {row.hindrance}")
    _, bad_settings = salvage_settings(row.settings)
    if bad_settings:
        yield fault_now("bad-settings", "; ".join(bad_settings.values()))
    if missing := _missing(str(row.entry), os.R_OK, "modules"):
        yield missing
    elif row.entry.parent.name == build_id() and not is_intact(row.entry):
        yield fault_now("modules-missing", f"the files in {row.entry.parent} are damaged")
    if missing := row.worker and missing_file_of(row.worker):
        yield missing
