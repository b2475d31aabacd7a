"""Tells a retry that is still running from one whose process died.

Each id starts with its process's mark, and the process holds a lock of that name while it lives.
"""

import os
from contextlib import suppress
from pathlib import Path

_MARK = os.urandom(4).hex()
_FOLDER = "writers"
_held: dict[Path, object] = {}


def new_id() -> str:
    return _MARK + os.urandom(8).hex()


def vouch_for(directory: Path, record_id: str) -> None:
    """Call it with the trail locked, so that no other writer clears up a lock as it is taken."""
    path = _lock_path(directory, record_id)
    if not record_id.startswith(_MARK) or (path in _held and path.exists()):
        return
    from filelock import FileLock

    # Without it a running retry reads as interrupted, which is no reason to refuse one.
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        for other in path.parent.iterdir():
            if not _is_held(other):
                other.unlink(missing_ok=True)
        _held.pop(path, None)
        lock = _held[path] = FileLock(path, timeout=1, mode=0o600, thread_local=False)
        lock.acquire()


def is_running(directory: Path, record_id: str) -> bool:
    return record_id.isalnum() and _is_held(_lock_path(directory, record_id))


def _lock_path(directory: Path, record_id: str) -> Path:
    return directory / _FOLDER / f"{record_id[: len(_MARK)]}.lock"


def _is_held(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        return False
    from filelock import FileLock, Timeout  # Slow, and most trails have no retry to ask about.

    try:
        with FileLock(path, timeout=0, mode=0o600):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
