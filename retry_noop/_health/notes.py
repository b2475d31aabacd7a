"""The two kinds of note. The relay writes a load's, and `install` and `uninstall` their own."""

import os
import re
import stat
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from .._logs.window import Window

_MAX_BYTES = 1 << 20

_Note = TypeVar("_Note")
Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Fault(msgspec.Struct, frozen=True):
    time: Time
    code: str
    cause: str
    tool: str | None = None
    """Set if only this tool's calls are affected."""
    ended: Time | None = None
    """When its own load showed that it had."""
    remedy: str | None = None
    """The name of its remedy, if that is not its code."""
    maybe_since: Time | None = None
    """The reader fills this in, for a release that noted only the last time of a fault."""


class Program(msgspec.Struct, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    version: str | None
    runs: bool
    """Whether the command starts DSH's command line, and not some app around it."""

    def exists(self) -> bool:
        # A desktop app keeps its scripts inside an archive.
        files = (re.sub(r"(?<=\.asar)[/\\].*", "", word) for word in self.command)
        return all(map(os.path.exists, files))

    def __str__(self) -> str:
        return f"{self.command[-1]} ({self.version or 'version unknown'})"


class Load(msgspec.Struct, frozen=True):
    """One load of the relay by one DSH process."""

    pid: int
    time: Time
    config: dict[str, Any]
    """The row's. It is empty if an earlier release left no word of it."""
    v: int = 1
    started: float | None = None
    """When the process did, which tells it from another with the same pid."""
    address: str | None = None
    """A local socket that answers while the relay is loaded."""
    trail: str | None = None
    program: Program | None = None
    faults: tuple[Fault, ...] = ()
    last_turn: Time | None = None
    ended: Time | None = None

    # The reader fills these in.
    file: str | None = None
    is_running: bool = False

    @property
    def is_sdk(self) -> bool:
        return self.config.get("sdk") is True

    @property
    def is_of_row(self) -> bool:
        return bool(self.config) and not self.is_sdk

    @property
    def process(self) -> tuple[int, float | None]:
        return self.pid, self.started

    @property
    def command(self) -> tuple[str, ...] | None:
        return self.program.command if self.program else None

    @property
    def span(self) -> Window:
        if self.is_running:
            return Window(self.time, None)
        # A killed DSH cannot note its end, so its load ends at the last sign of it.
        signs = [self.time, self.last_turn, *(fault.ended or fault.time for fault in self.faults)]
        return Window(self.time, self.ended or max(filter(None, signs)))


class Install(msgspec.Struct, frozen=True):
    """One change of the row."""

    time: Time
    config: dict[str, Any] | None
    """None for an uninstall."""
    trail: str | None = None


def read_note(path: Path, kind: type[_Note]) -> _Note | None:
    """None if it is gone, torn or foreign. Raises OSError if it is there but cannot be read."""
    try:
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            return None
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(_MAX_BYTES), type=kind)
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError, msgspec.DecodeError):
        return None


def notes_in(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.suffix == ".json"]
    except (FileNotFoundError, NotADirectoryError):
        return []
