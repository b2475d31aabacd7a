"""The lock that writers share. Appending is not atomic on Windows, nor is making room anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from .._files import make_private_folder

# Shorter than the relay's patience, so that a stuck lock is reported as what it is.
_SECONDS = 3
_SECONDS_ONCE_STUCK = 0.02


class TrailLock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = FileLock(path, mode=0o600)
        self._patience: float = _SECONDS

    @contextmanager
    def held(self) -> Iterator[None]:
        make_private_folder(self._path.parent)
        try:
            holding = self._lock.acquire(self._patience, poll_interval=0.002)
        except Timeout:
            # Only the first call waits for a lock that may never be released.
            self._patience = _SECONDS_ONCE_STUCK
            raise TimeoutError(f"another process keeps {self._path} locked") from None
        self._patience = _SECONDS
        with holding:
            yield
