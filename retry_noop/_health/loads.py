"""Reads the notes of loads, whichever release wrote them."""

from pathlib import Path

from msgspec.structs import replace

from .._home import LOADS_FOLDER
from .._logs.window import COARSE_SECONDS
from . import earlier
from .beacon import answers
from .notes import Load, notes_in, read_note


def read_loads(trail: Path) -> list[Load]:
    """Those that have a note of their own, oldest first."""
    paths = [*notes_in(trail / earlier.RUNNING_FOLDER), *notes_in(trail / LOADS_FOLDER)]
    loads = filter(None, map(_read_load, paths))
    return sorted(loads, key=lambda load: (load.time, load.ended is None))


def is_backdated(load: Load) -> bool:
    """Whether the note's file seems older than what it holds."""
    try:
        changed = Path(str(load.file)).stat().st_mtime
    except OSError:
        return False
    last_written = load.last_turn or load.time
    return changed + COARSE_SECONDS < last_written.timestamp()


def _read_load(path: Path) -> Load | None:
    load = read_note(path, Load)
    if load and load.v == 1:
        load = earlier.with_its_one_fault(load, path)
    if load is None:
        return None
    return replace(load, file=str(path), is_running=_is_running(load))


def _is_running(load: Load) -> bool:
    if load.ended:
        return False
    if load.address:
        return answers(load.address)
    return earlier.is_same_process(load)
