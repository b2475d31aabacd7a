"""The paths of logs. They can be long: DSH spells each non-ASCII character of a name as five."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

LOG_NAME = re.compile(r"session.*\.jsonl(\.zstd)?", re.IGNORECASE)

_FORMAT = re.compile(r"\.v(\d+)\.")
_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def current_log(files: Iterable[os.DirEntry[str]]) -> str | None:
    """Of one session's folder. A migration leaves the older format beside the new one."""

    def format_of(file: os.DirEntry[str]) -> int:
        return int(found[1]) if (found := _FORMAT.search(file.name)) else 0

    logs = [file for file in files if LOG_NAME.fullmatch(file.name) and file.is_file()]
    return max(logs, key=format_of).path if logs else None


def extended(path: Path) -> Path:
    """Past 260 characters, Windows opens a path only in this form."""
    if os.name != "nt" or str(path).startswith(_EXTENDED):
        return path
    whole = os.path.abspath(path)  # noqa: PTH100 - this form has no `..`
    return Path(_EXTENDED_SHARE + whole[2:] if whole.startswith("\\\\") else _EXTENDED + whole)


def as_usual(path: Path) -> str:
    text = str(path)
    if text.startswith(_EXTENDED_SHARE):
        return "\\\\" + text.removeprefix(_EXTENDED_SHARE)
    return text.removeprefix(_EXTENDED)


def resolved(path: str | Path) -> str:
    """Not every Windows file system can resolve a long path."""
    try:
        return os.path.realpath(path)
    except OSError:
        return str(path)
