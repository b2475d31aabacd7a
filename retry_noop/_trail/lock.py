"""The lock that writers share. Appending is not atomic on Windows, nor is making room anywhere."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .._files import make_private_folder
from .disk import lock, open_lock, unlock

# Shorter than the relay's patience, so that a stuck lock is reported as what it is.
_SECONDS = 3
_SECONDS_ONCE_STUCK = 0.02


class TrailLock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._patience: float = _SECONDS

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as holding:
            descriptor = self._open()
            holding.callback(os.close, descriptor)
            if not lock(descriptor, self._path.parent, self._patience):
                # Only the first call waits for a lock that may never be released.
                self._patience = _SECONDS_ONCE_STUCK
                raise TimeoutError(f"another process keeps {self._path} locked")
            holding.callback(unlock, descriptor)
            self._patience = _SECONDS
            yield

    def _open(self) -> int:
        try:
            return open_lock(self._path)
        except (FileNotFoundError, NotADirectoryError):
            make_private_folder(self._path.parent)
            return open_lock(self._path)
