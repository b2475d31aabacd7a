"""The lock that writers share. Appending is not atomic on Windows, nor is making room anywhere."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from .._files import make_private_folder, open_own_file
from .disk import locking_in

# Shorter than the relay's patience, so that a stuck lock is reported as what it is.
_SECONDS = 3
_SECONDS_ONCE_STUCK = 0.02


class TrailLock:
    """It takes the same lock as `FileLock`, which would cost a rescue more than its sync does."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._patience: float = _SECONDS

    @contextmanager
    def held(self) -> Iterator[None]:
        make_private_folder(self._path.parent)
        with ExitStack() as holding:
            descriptor = open_own_file(self._path, os.O_RDWR | os.O_CREAT)
            holding.callback(os.close, descriptor)
            deadline = time.monotonic() + self._patience
            while not self._take(descriptor):
                if time.monotonic() > deadline:
                    # Only the first call waits for a lock that may never be released.
                    self._patience = _SECONDS_ONCE_STUCK
                    raise TimeoutError(f"another process keeps {self._path} locked")
                time.sleep(0.002)
            holding.callback(unlock_descriptor, descriptor)
            self._patience = _SECONDS
            yield

    def _take(self, descriptor: int) -> bool:
        with locking_in(self._path.parent):
            return lock_descriptor(descriptor, blocking=False)
