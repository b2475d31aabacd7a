"""The status files that the ES modules write."""

from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .home import Home
from .row import Row

_T = TypeVar("_T")


class Mount(msgspec.Struct, frozen=True):
    """A plugin that a DSH process has loaded."""

    pid: int
    time: datetime
    config: dict[str, Any]

    def runs(self, row: Row | None) -> bool:
        return row is not None and self.config == row.config


class Fault(msgspec.Struct, frozen=True):
    time: datetime
    code: str
    cause: str
    recovered: bool


def last_fault(home: Home) -> Fault | None:
    return _read(home.trail / "fault.json", Fault)


def announced_mounts(home: Home) -> list[Mount]:
    """A DSH that was killed leaves its file behind."""
    return [mount for path in home.trail.glob("running/*.json") if (mount := _read(path, Mount))]


def _read(path: Path, kind: type[_T]) -> _T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
