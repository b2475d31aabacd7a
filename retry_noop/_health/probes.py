"""Will DSH's next start work? Probes hold only for a home in place, on its own machine."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from .._install.copies import in_data_folder
from .._install.modules import SHIPPED, build_id, is_intact
from .._install.probe import WorkerError, probe_worker
from .._install.row import Row, Worker, worker_in
from .._install.worker import copy_worker
from .._policy.settings import salvage_settings
from .._trail.segments import probe_room
from .notes import Fault, Load
from .setup import Setup


def probe(setup: Setup, starts_worker: bool) -> list[Fault]:
    if setup.is_copy:
        return []
    faults = list(_row_faults(setup)) if _needs_its_row(setup) else []
    if not setup.mounted_by:
        return faults
    if starts_worker and not any(fault.code == "worker-missing" for fault in faults):
        return [*faults, *_worker_faults(setup)]
    return [*faults, *_room_faults(setup)]


def row_to_try(setup: Setup) -> Row:
    """As much of the real install as is there. A copied home does not choose what is run."""
    row = _row_in_force(setup)
    exposed = [worker_in(one.config) for one in setup.loads if any(f.remedy for f in one.faults)]
    if row and row.worker and row.worker not in exposed:
        return Row.of(SHIPPED if _damage_to_relay(row) else row.entry, row.worker, setup.chosen)
    return Row.of(SHIPPED, in_data_folder(setup.home, copy_worker), setup.chosen)


def has_passed(fault: Fault, load: Load, setup: Setup, failed_probes: list[Fault]) -> bool:
    """Whether the probes show that this fault, which a load noted, would not come again."""
    if failed_probes or setup.is_copy or not setup.mounted_by:
        return False
    if fault.code in ("trail-unwritable", "bad-settings"):
        return True
    if not fault.code.startswith("worker-"):
        return False
    worker = setup.row.worker if setup.row and not load.is_sdk else worker_in(load.config)
    if fault.remedy:
        return worker != worker_in(load.config)
    return worker is not None and not _gone(worker)


def _gone(worker: Worker) -> str | None:
    if not _is_program(worker.python):
        return worker.python
    entry = Path(worker.folder, "__main__.py")
    return None if entry.exists() else str(entry)


def _row_in_force(setup: Setup) -> Row | None:
    return setup.own_row if _needs_its_row(setup) else None


def _needs_its_row(setup: Setup) -> bool:
    return setup.mounted_by != "dsh_patch" or setup.has_run_on_the_row_alone


def _row_faults(setup: Setup) -> Iterator[Fault]:
    if setup.row_error:
        yield _fault("row-broken", setup.row_error)
    if not (row := setup.row):
        return
    if row.hindrance:
        yield _fault("row-broken", f"the row is in {setup.home.patch}, but {row.hindrance}")
    _, bad_settings = salvage_settings(row.settings)
    if bad_settings:
        yield _fault("bad-settings", "; ".join(bad_settings.values()))
    if damage := _damage_to_relay(row):
        yield _fault("modules-missing", damage)
    if gone := row.worker and _gone(row.worker):
        yield _fault("worker-missing", f"{gone} is gone")


def _damage_to_relay(row: Row) -> str | None:
    if not os.path.isfile(row.entry):  # noqa: PTH113 - never raises
        return f"{row.entry} is missing"
    if row.entry.parent.name == build_id() and not is_intact(row.entry):
        return f"the files in {row.entry.parent} are damaged"
    return None


def _worker_faults(setup: Setup) -> Iterator[Fault]:
    row = row_to_try(setup)
    assert row.worker
    try:
        trail_fault = probe_worker(row.worker, setup.home.trail)
    except WorkerError as error:
        yield _fault(error.code, str(error))
        return
    if trail_fault:
        yield _fault("trail-unwritable", f"the audit trail cannot be written: {trail_fault}")


def _room_faults(setup: Setup) -> Iterator[Fault]:
    home = setup.home
    try:
        probe_room(home.trail if os.path.lexists(home.trail) else home.path)
    except OSError as error:
        yield _fault("trail-unwritable", f"the audit trail cannot be written: {error}")


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113 - never raises


def _fault(code: str, cause: str) -> Fault:
    return Fault(datetime.now(UTC), code, cause)
