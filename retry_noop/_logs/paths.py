"""The paths of logs. They can be long: DSH spells each non-ASCII character of a name as five."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .._home import Home

LOG_NAME = re.compile(r"session.*\.jsonl(\.zstd)?", re.IGNORECASE)

_FORMAT = re.compile(r"\.v(\d+)\.")
_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def logs_of(home: Home, unread: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The name of each session's folder, and its log. `unread` gets what cannot be listed."""

    def entries(folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            unread[as_usual(folder)] = str(error.strerror)
            return []

    for workspace in entries(str(extended(home.sessions))):
        for session in entries(workspace.path):
            files = entries(session.path)
            if logs := [file for file in files if LOG_NAME.fullmatch(file.name) and file.is_file()]:
                # A migration leaves the older format beside the new one.
                yield session.name, max(logs, key=_format_of).path


def _format_of(log: os.DirEntry[str]) -> int:
    return int(found[1]) if (found := _FORMAT.search(log.name)) else 0


def extended(path: Path) -> Path:
    """Past 260 characters, Windows opens a path only in this form."""
    if os.name != "nt" or str(path).startswith(_EXTENDED):
        return path
    whole = os.path.abspath(path)  # noqa: PTH100 - this form has no `..`
    return Path(_EXTENDED_SHARE + whole[2:] if whole.startswith("\\\\") else _EXTENDED + whole)


def as_usual(path: str | Path) -> str:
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
