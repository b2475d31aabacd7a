"""Paths of any length. DSH spells each non-ASCII character of a workspace's name as five."""

import os
from pathlib import Path

_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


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
