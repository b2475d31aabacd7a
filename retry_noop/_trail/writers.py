"""Tells a retry that is still running from one whose process died.

Each id starts with its process's mark, and the process holds a lock of that name while it lives.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from .._files import is_real_folder, make_own_folder

_FOLDER = "writers"
_MARK_LENGTH = 8
_MARK = "[0-9a-f]" * _MARK_LENGTH
_held: dict[Path, object] = {}


def new_id() -> str:
    return _mark(os.getpid()) + os.urandom(8).hex()


def vouch_for(directory: Path, record_id: str) -> None:
    """Call it with the trail locked, so that no other writer clears up a lock as it is taken."""
    path = _lock_path(directory, record_id)
    if not record_id.startswith(_mark(os.getpid())) or (path in _held and path.exists()):
        return
    from filelock import FileLock

    # Without it a running retry reads as interrupted, which is no reason to refuse one.
    with suppress(OSError):
        make_own_folder(path.parent)
        for other in path.parent.glob(f"{_MARK}.lock"):
            if not _is_held(other, 0):
                other.unlink(missing_ok=True)
        _held.pop(path, None)
        lock = _held[path] = FileLock(path, timeout=1, mode=0o600, thread_local=False)
        lock.acquire()


def still_running(directory: Path, record_ids: Collection[str]) -> set[str]:
    # To try a lock empties its file, so that has to be one of ours.
    if not is_real_folder(directory / _FOLDER):
        return set()
    marks = {name[:_MARK_LENGTH] for name in record_ids if re.match(_MARK, name)}
    # Another reader holds the lock for a moment as it asks the same.
    held = {mark for mark in marks if _is_held(_lock_path(directory, mark), 0.2)}
    return {name for name in record_ids if name[:_MARK_LENGTH] in held}


@cache
def _mark(pid: int) -> str:
    """By pid, so that a forked process has its own."""
    return os.urandom(_MARK_LENGTH // 2).hex()


def _lock_path(directory: Path, record_id: str) -> Path:
    return directory / _FOLDER / f"{record_id[:_MARK_LENGTH]}.lock"


def _is_held(path: Path, seconds: float) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        return False
    from filelock import FileLock, Timeout  # Slow, and most trails have no retry to ask about.

    try:
        with FileLock(path, mode=0o600).acquire(seconds, poll_interval=0.002):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
