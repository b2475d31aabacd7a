"""Reads a home's state from its files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import UserError
from .._evidence import notes
from .._evidence.notes import Fault, Load
from .._home import Home
from .._install.build import build_id
from .._install.modules import is_intact, modules_folder
from .._install.row import Row
from .._policy.settings import salvage_settings
from .._trail.segments import probe_room
from .state import Mounter, State, fault_now


def is_own(row: Row, home: Home) -> bool:
    """The row of a home that was copied names the relay of its source."""
    try:
        return _is_same(row.entry.parent.parent, modules_folder(home))
    except (UserError, ValueError):
        return False


def read_state(home: Home) -> State:
    try:
        row, unreadable = _read_row(home), None
    except UserError as error:
        row, unreadable = None, fault_now("row-broken", str(error).rstrip("."))
    loads = notes.read_loads(home.trail)
    state = State(home, row, loads=tuple(loads.values()))
    state = replace(state, is_copy=_is_copy(state))
    mounted_by, config = _mounting(state)
    last = notes.last_fault(home.trail)
    state = replace(
        state,
        mounted_by=mounted_by,
        settings=None if config is None else salvage_settings(Row("", config).settings)[0],
        past_fault=last if last and last.recovered else None,
        is_outdated=bool(row and is_own(row, home) and row.entry.parent.name != build_id()),
    )
    return replace(state, fault=unreadable or next(_faults(state, loads, last), None))


def _read_row(home: Home) -> Row | None:
    if not home.patch.exists():
        return None
    from .._install.patch_file import PatchFile  # YAML is slow to import.

    return PatchFile(home.patch).row()


def _is_copy(state: State) -> bool:
    """A home that is found, not named, is the one that DSH would use here."""
    home = state.home
    if state.row or not home.is_named:
        return home.is_named and not (state.row and is_own(state.row, home))
    if state.loads and (written_in := state.loads[-1].trail):
        return not _is_same(Path(written_in), home.trail)
    return home.trail.is_dir() and not home.profiles.is_dir()


def _mounting(state: State) -> tuple[Mounter | None, dict[str, Any] | None]:
    """Where one process has both, `dsh_patch` wins."""
    row, latest = state.row, _of_one_process(state.loads)
    by_patch = next((load.config for load in reversed(latest) if load.is_sdk), None)
    if row and not (by_patch and any(load.config == row.config for load in latest)):
        return "install", row.config
    if by_patch := by_patch or (None if latest else notes.earlier_sdk_config(state.home.trail)):
        return "dsh_patch", by_patch
    return ("install", latest[-1].config) if latest and state.is_copy else (None, None)


def _of_one_process(loads: Sequence[Load]) -> list[Load]:
    """The last of them, and those that came before it in its process."""
    return [
        load for load in loads if (load.pid, load.started) == (loads[-1].pid, loads[-1].started)
    ]


def _faults(state: State, loads: dict[Path, Load], last: Fault | None) -> Iterator[Fault]:
    """What DSH reported of itself comes first, then what the next call would run into."""
    if state.mounted_by:
        yield from _noted_faults(state, loads)
    if state.row:
        yield from _row_faults(state, state.row)
    if last and not last.recovered:
        yield last
    if state.mounted_by and not state.is_copy:
        # A fault of the trail may have had no place to be written.
        try:
            probe_room(state.home.trail if state.home.trail.exists() else state.home.path)
        except OSError as error:
            yield fault_now("trail-unwritable", f"the audit trail cannot be written: {error}")


def _row_faults(state: State, row: Row) -> Iterator[Fault]:
    if row.hindrance:
        yield fault_now("row-broken", f"the row is in {state.home.patch}, but {row.hindrance}")
    if bad := salvage_settings(row.settings)[1]:
        yield fault_now("bad-settings", "; ".join(bad.values()))
    if state.is_copy:
        return
    if not os.path.isfile(row.entry):  # noqa: PTH113 - never raises
        yield fault_now("modules-missing", f"{row.entry} is missing")
    elif row.entry.parent.name == build_id() and not is_intact(row.entry):
        yield fault_now("modules-missing", f"the files in {row.entry.parent} are damaged")
    if not os.path.isfile(row.python):  # noqa: PTH113 - never raises
        yield fault_now("worker-missing", f"{row.python} is gone")


def _noted_faults(state: State, loads: dict[Path, Load]) -> Iterator[Fault]:
    """One DSH's good load says nothing of another that shares the home."""
    for path, load in reversed(loads.items()):
        if not load.fault or not _still_applies(state, load):
            continue
        cause = f"{load.fault.cause}, in {load.program}"
        if load not in _of_one_process(state.loads):
            cause += f" (if you no longer run that DSH, delete {path})"
        yield Fault(load.fault.time, load.fault.code, cause)


def _still_applies(state: State, load: Load) -> bool:
    if not state.is_copy and load.is_alive():
        return True
    if state.row and not load.is_sdk and load.config.get("build") != state.row.config.get("build"):
        return False
    if load in _of_one_process(state.loads) or not (dsh := load.program):
        return True
    same_dsh = [
        other for other in state.loads if other.program and other.program.command == dsh.command
    ]
    return load in _of_one_process(same_dsh) and (state.is_copy or dsh.exists())


def _is_same(one: Path, other: Path) -> bool:
    try:
        return os.path.realpath(one) == os.path.realpath(other)
    except ValueError:
        return False
