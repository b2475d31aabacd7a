"""Turns what the releases before 0.4 wrote into today's evidence.

They noted no install, kept one fault for the whole home, and left a tool's faults to the trail.
Before 0.3 a load removed its own note as it ended. Only here does a file's time date anything.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from .._policy.rules import MEANINGS, TOOL_FAULTS
from .._policy.settings import settings_in
from .._trail.reader import TrailReader
from .._worker.contract import FAULT_FILE, TOOL_FAULT_CAUSE
from .notes import Fault, Install, Load, Time, read_note

RUNNING_FOLDER = "running"

_LONG_AGO = datetime(1970, 1, 2, tzinfo=UTC)


class _Fault(msgspec.Struct):
    time: Time
    code: str
    cause: str
    recovered: bool = False


class _NoteWithOneFault(msgspec.Struct):
    fault: _Fault | None = None


class _DshPatchNote(msgspec.Struct):
    config: dict[str, Any]


def with_its_one_fault(load: Load, path: Path) -> Load | None:
    note = read_note(path, _NoteWithOneFault)
    if not note or not note.fault:
        return load
    # Release 0.3 took a DSH that was shutting down, as after `dsh web --help`, for a changed one.
    if "inactive context" in note.fault.cause:
        return None
    return replace(load, faults=(Fault(note.fault.time, note.fault.code, note.fault.cause),))


def is_same_process(load: Load) -> bool:
    """For the relay of 0.1, which has no socket."""
    import psutil  # Slow, and rarely needed.

    try:
        process = psutil.Process(load.pid)
        # A process that is younger than the note has merely been given the same number.
        is_same = process.create_time() <= load.time.timestamp() + 2
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):
        return False


def completed(loads: Sequence[Load], trail: Path) -> list[Load]:
    """The loads, with those that left no note, and with the faults that are not in their notes."""
    every_load = [*_loads_with_no_note(loads, trail), *_with_tool_faults(loads, trail)]
    return sorted(_with_shared_fault(every_load, trail), key=lambda load: load.time)


def dated_install(config: dict[str, Any] | None, patch: Path, loads: Sequence[Load]) -> Install:
    """For a home in place with no note of an install. `config` is its row's, if it has one."""
    if config is not None:
        return Install(_changed_at(patch) or datetime.now(UTC), config)
    ends = (load.span.until or load.time for load in loads)
    return Install(max(ends, default=_LONG_AGO), None)


def _loads_with_no_note(noted: Sequence[Load], trail: Path) -> Iterator[Load]:
    if note := read_note(trail / "dsh-patch.json", _DshPatchNote):
        yield Load(0, _LONG_AGO, note.config, ended=_LONG_AGO)
    if last_end := _changed_at(trail / RUNNING_FOLDER):
        # A copy of the folder is younger than what it stands for.
        ended = min([last_end, *(load.time for load in noted)])
        yield Load(0, _LONG_AGO, {}, ended=ended)


def _with_shared_fault(loads: list[Load], trail: Path) -> list[Load]:
    shared = read_note(trail / FAULT_FILE, _Fault)
    if not shared:
        return loads
    recovered_at = max(shared.time, _changed_at(trail / FAULT_FILE) or shared.time)
    ended = recovered_at if shared.recovered else None
    fault = Fault(shared.time, shared.code, shared.cause, ended=ended)

    owners = [load for load in _earlier_loads_at(loads, fault.time) if load.config]
    if not owners:
        return [*loads, Load(0, fault.time, {}, faults=(fault,), ended=fault.time)]
    owner = owners[-1]
    fault = replace(fault, maybe_since=owner.time)
    return [_with_faults(load, [fault]) if load is owner else load for load in loads]


def _with_tool_faults(loads: Sequence[Load], trail: Path) -> Sequence[Load]:
    if all(load.v > 1 for load in loads):
        return loads
    reader = TrailReader(trail)
    if next(reader.records(mentioning=TOOL_FAULTS), None) is None:
        return loads

    found: dict[str | None, dict[str, Fault]] = {}
    lasting: set[Fault] = set()
    for record in reader.records():
        for load in _earlier_loads_at(loads, record.time)[-1:]:
            by_tool = found.setdefault(load.file, {})
            fault = by_tool.get(record.tool)
            if record.reason in TOOL_FAULTS and _is_listed(record.tool, load):
                cause = TOOL_FAULT_CAUSE.format(tool=record.tool, why=MEANINGS[record.reason])
                by_tool[record.tool] = Fault(record.time, "tool-not-rescued", cause, record.tool)
                if record.reason == "unknown-wording":
                    lasting.add(by_tool[record.tool])
            elif record.outcome == "rescued" and fault and not fault.ended and fault not in lasting:
                by_tool[record.tool] = replace(fault, ended=record.time)
    return [_with_faults(load, list(found.get(load.file, {}).values())) for load in loads]


def _earlier_loads_at(loads: Sequence[Load], time: datetime) -> list[Load]:
    """Those of earlier releases that had begun by then, and had not noted their end."""
    return [load for load in loads if load.v == 1 and load.time <= time <= (load.ended or time)]


def _is_listed(tool: str, load: Load) -> bool:
    return tool.lower() in settings_in(load.config).tools


def _with_faults(load: Load, faults: Sequence[Fault]) -> Load:
    return replace(load, faults=(*load.faults, *faults))


def _changed_at(path: Path) -> datetime | None:
    try:
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except (OSError, OverflowError, ValueError):
        return None
