"""The relay's two notes in the home itself, where a confined worker cannot write."""

import os
import re
from pathlib import Path
from typing import TypeVar

import msgspec

from .._contract import DSH_NOTE, EXPOSURE_NOTE
from .._files import read_small
from .._home import Home
from .setup import is_same

_T = TypeVar("_T")


class DshNote(msgspec.Struct, frozen=True):
    """Of the DSH that last loaded the relay."""

    trail: str | None = None
    command: tuple[str, ...] = ()
    """Empty if it would start some app around DSH, and not DSH's command line."""
    is_worker_confined: bool | None = None
    """What the latest trial of the sandbox in this home has found, if there was one."""
    has_worker_run: bool = False
    """Since that trial."""

    @property
    def ran_confined(self) -> bool | None:
        return self.is_worker_confined if self.has_worker_run else None

    @property
    def can_be_run(self) -> bool:
        # A desktop app keeps its scripts inside an archive.
        files = (re.sub(r"(?<=\.asar)[/\\].*", "", word) for word in self.command)
        return bool(self.command) and all(map(os.path.exists, files))


def read_dsh_note(home: Home) -> DshNote:
    note = _read(home.path / DSH_NOTE, DshNote)
    # It names a program to run, so it counts only where it was written.
    return note if note and is_same(note.trail, home.trail) else DshNote()


def read_exposures(home: Home) -> dict[str, str]:
    """Each Python or copy that a model could write to since `install`, and through which folder."""
    return _read(home.path / EXPOSURE_NOTE, dict[str, str]) or {}


def _read(path: Path, kind: type[_T]) -> _T | None:
    try:
        return msgspec.json.decode(read_small(path), type=kind)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None
