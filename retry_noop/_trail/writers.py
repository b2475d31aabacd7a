"""Tells a retry that is still running from one whose process died.

Each id starts with its process's mark, and the process holds a lock of that name while it lives.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from .._files import make_own_folder, open_own_file
from .disk import lock, open_lock, unlock

_MARK_LENGTH = 8
_MARK = "[0-9a-f]" * _MARK_LENGTH
_held: dict[Path, int] = {}
"""The descriptor of each lock that this process holds."""


def new_id() -> str:
    return _mark(os.getpid()) + os.urandom(8).hex()


def vouch_for(directory: Path, record_id: str) -> None:
    """Call it with the trail locked, so that no other writer clears up a lock as it is taken."""
    path = _lock_path(directory, record_id)
    if not record_id.startswith(_mark(os.getpid())) or (path in _held and path.exists()):
        return
    # Without it a running retry reads as interrupted, which is no reason to refuse one.
    with suppress(OSError):
        make_own_folder(path.parent)
        for other in path.parent.glob(f"{_MARK}.lock"):
            if not _is_held(other, 0):
                other.unlink(missing_ok=True)
        if path in _held:
            os.close(_held.pop(path))
        _held[path] = open_lock(path)
        lock(_held[path], directory, seconds=1)


def still_running(directory: Path, record_ids: Collection[str]) -> set[str]:
    marks = {name[:_MARK_LENGTH] for name in record_ids if re.match(_MARK, name)}
    # Another reader holds the lock for a moment as it asks the same.
    held = {mark for mark in marks if _is_held(_lock_path(directory, mark), 0.2)}
    return {name for name in record_ids if name[:_MARK_LENGTH] in held}


@cache
def _mark(pid: int) -> str:
    """By pid, so that a forked process has its own."""
    return os.urandom(_MARK_LENGTH // 2).hex()


def _lock_path(directory: Path, record_id: str) -> Path:
    return directory / "writers" / f"{record_id[:_MARK_LENGTH]}.lock"


def _is_held(path: Path, seconds: float) -> bool:
    try:
        with open(path, "r+b", opener=open_own_file) as file:
            if not lock(file.fileno(), path.parent, seconds):
                return True
            unlock(file.fileno())
    except OSError:
        pass
    return False


def _let_go() -> None:
    """A forked child would keep its parent's locks, and so its retries would seem to run on."""
    while _held:
        os.close(_held.popitem()[1])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)
