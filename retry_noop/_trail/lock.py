"""The lock that writers share. Appending is not atomic on Windows, nor is making room anywhere."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout, lock_descriptor, unlock_descriptor

from .._home import make_private_folder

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
        with ExitStack() as holding:
            if not self._take_at_once(holding):
                self._wait(holding)
            self._patience = _SECONDS
            yield

    def _take_at_once(self, holding: ExitStack) -> bool:
        """The same lock as `FileLock` takes, in a tenth of the time."""
        with suppress(OSError):
            descriptor = os.open(self._path, os.O_RDWR)
            holding.callback(os.close, descriptor)
            if lock_descriptor(descriptor, blocking=False):
                holding.callback(unlock_descriptor, descriptor)
                return True
        return False

    def _wait(self, holding: ExitStack) -> None:
        make_private_folder(self._path.parent)
        try:
            holding.enter_context(self._lock.acquire(self._patience, poll_interval=0.002))
        except Timeout:
            # Only the first call waits for a lock that may never be released.
            self._patience = _SECONDS_ONCE_STUCK
            raise TimeoutError(f"another process keeps {self._path} locked") from None
