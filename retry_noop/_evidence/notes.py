"""The notes that the relay leaves beside the trail: one for each load, and the last fault."""

import os
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from .._contract import FAULT_FILE, LOADS_FOLDER

RUNNING_FOLDER = "running"
"""Where the relays before 0.3 keep a note, for as long as they are loaded."""

_T = TypeVar("_T")
_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Fault(msgspec.Struct, frozen=True):
    time: _Time
    code: str
    cause: str
    recovered: bool = False


class Program(msgspec.Struct, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    version: str | None
    runs: bool
    """Whether the command starts DSH's command line, and not some app around it."""

    def exists(self) -> bool:
        """A desktop app keeps its scripts inside an archive."""
        return all(os.path.exists(re.sub(r"(?<=\.asar)[/\\].*", "", word)) for word in self.command)  # noqa: PTH110 - never raises

    def __str__(self) -> str:
        return f"{self.command[-1]} ({self.version or 'version unknown'})"


class Load(msgspec.Struct, frozen=True):
    """One load of the plugin by one DSH process."""

    pid: int
    time: _Time
    config: dict[str, Any]
    address: str | None = None
    """A local socket that answers while the plugin is loaded."""
    started: float | None = None
    """When the process did, which tells it from another with the same pid."""
    trail: str | None = None
    program: Program | None = None
    fault: Fault | None = None
    """A change of the host, or a fault for whose own file there was no room."""
    ended: _Time | None = None

    @property
    def is_sdk(self) -> bool:
        return self.config.get("sdk") is True

    def is_alive(self) -> bool:
        if self.ended:
            return False
        return _answers(self.address) if self.address else _is_same_process(self)


def read_loads(trail: Path) -> dict[Path, Load]:
    """Oldest first."""
    paths = (p for name in (RUNNING_FOLDER, LOADS_FOLDER) for p in _json_files(trail / name))
    loads = [(path, load) for path in paths if (load := _read(path, Load))]
    return dict(sorted(loads, key=lambda pair: pair[1].time))


def last_fault(trail: Path) -> Fault | None:
    return _read(trail / FAULT_FILE, Fault)


def clear_fault(trail: Path) -> None:
    """The file stays, since its time tells `scan` which rejections the fault explains."""
    with suppress(OSError):
        if (trail / FAULT_FILE).stat().st_size:
            (trail / FAULT_FILE).write_bytes(b"")


def earlier_sdk_config(trail: Path) -> dict[str, Any] | None:
    """All that the `dsh_patch` of release 0.2.0 left behind."""
    config = (_read(trail / "dsh-patch.json", dict[str, Any]) or {}).get("config")
    return config if isinstance(config, dict) else None


def changed_at(path: Path) -> datetime | None:
    try:
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except (OSError, OverflowError, ValueError):
        return None


def _json_files(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.suffix == ".json"]
    except OSError:
        return []


def _read(path: Path, kind: type[_T]) -> _T | None:
    try:
        # Opening a named pipe would wait for ever.
        return msgspec.json.decode(path.read_bytes(), type=kind) if path.is_file() else None
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None


def _answers(address: str) -> bool:
    try:
        _knock(address)
    except (FileNotFoundError, ConnectionRefusedError, ValueError):
        return False
    except OSError:
        pass  # It is there, but too busy to answer.
    return True


def _knock(address: str) -> None:
    if sys.platform == "win32":
        Path("//./pipe", Path(address).name).open("rb").close()
    else:
        import socket

        with socket.socket(socket.AF_UNIX) as caller:
            caller.settimeout(1)
            caller.connect(address)


def _is_same_process(load: Load) -> bool:
    """For the relay of 0.1.0, which has no socket."""
    import psutil

    try:
        process = psutil.Process(load.pid)
        # A process that is younger than the note has merely been given the same number.
        is_same = process.create_time() <= load.time.timestamp() + 2
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):
        return False
