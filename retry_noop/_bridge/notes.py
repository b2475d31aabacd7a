"""The status files that the ES modules write."""

from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .._contract import FAULT_FILE, RUNNING_FOLDER, SDK_FILE
from .._home import Home

_T = TypeVar("_T")


class Mount(msgspec.Struct, frozen=True):
    """A plugin that a DSH process has loaded."""

    pid: int
    time: datetime
    config: dict[str, Any]
    address: str | None = None
    """A local socket that answers while the plugin is loaded."""


class Fault(msgspec.Struct, frozen=True):
    time: datetime
    code: str
    cause: str
    recovered: bool


class _SdkUse(msgspec.Struct):
    config: dict[str, Any]


def last_fault(home: Home) -> Fault | None:
    return _read(home.trail / FAULT_FILE, Fault)


def last_sdk_config(home: Home) -> dict[str, Any] | None:
    """The config of the last `dsh_patch` that ran in this home."""
    use = _read(home.trail / SDK_FILE, _SdkUse)
    return use.config if use else None


def announced_mounts(home: Home) -> list[Mount]:
    """A DSH that was killed leaves its file behind."""
    paths = (home.trail / RUNNING_FOLDER).glob("*.json")
    return [mount for path in paths if (mount := _read(path, Mount))]


def _read(path: Path, kind: type[_T]) -> _T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
