"""Tells a retry that is still running from one whose process died.

Each id starts with its process's mark, and the process holds a lock of that name while it lives.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from .._files import make_private_folder

_MARK_LENGTH = 8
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
        make_private_folder(path.parent)
        for other in path.parent.glob(f"{'[0-9a-f]' * _MARK_LENGTH}.lock"):
            if not _is_held(other, 0):
                other.unlink(missing_ok=True)
        _held.pop(path, None)
        lock = _held[path] = FileLock(path, timeout=1, mode=0o600, thread_local=False)
        lock.acquire()


def still_running(directory: Path, record_ids: Collection[str]) -> set[str]:
    marks = {name[:_MARK_LENGTH] for name in record_ids if name.isalnum()}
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
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        return False
    from filelock import FileLock, Timeout  # Slow, and most trails have no retry to ask about.

    try:
        with FileLock(path, mode=0o600).acquire(seconds, poll_interval=0.002):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
