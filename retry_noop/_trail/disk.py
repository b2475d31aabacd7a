"""What the trail needs of its disk: room, file locks, and a sync."""

import errno
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .._files import open_own_file

if sys.platform != "win32":
    import fcntl

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class DiskError(OSError):
    """The disk cannot do what the trail needs, and more room would not help."""


@contextmanager
def locking_in(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _NO_LOCKS:
            raise DiskError(f"{directory} has no file locks ({error.strerror})") from None
        raise


def open_lock(path: Path) -> int:
    return open_own_file(path, os.O_RDWR | os.O_CREAT)


def lock(descriptor: int, directory: Path, seconds: float) -> bool:
    """False if another holds it for that long."""
    deadline = time.monotonic() + seconds
    with locking_in(directory):
        while not _lock_if_free(descriptor):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
    return True


def _lock_if_free(descriptor: int) -> bool:
    # filelock takes the same lock everywhere, but its import is a sixth of the worker's start.
    if sys.platform == "win32":
        from filelock import lock_descriptor

        return lock_descriptor(descriptor, blocking=False)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):  # Some file systems say the second.
        return False
    return True


def unlock(descriptor: int) -> None:
    if sys.platform == "win32":
        from filelock import unlock_descriptor

        unlock_descriptor(descriptor)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def sync(file: IO[bytes], directory: Path) -> None:
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise
        why = error.strerror or error
        raise DiskError(f"{directory} cannot be synced to its disk ({why})") from None
    if sys.platform == "darwin":
        # There, fsync leaves the record in the drive's own cache.
        with suppress(OSError):
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def sync_names_in(directory: Path) -> None:
    """Otherwise a new file could be lost whole. Windows and some file systems have no such sync."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def try_new_file(directory: Path, only_for_room: bool = False) -> None:
    """Raise the OSError that a new file of the trail would. Only real bytes show a full disk."""
    try:
        with _nameless_file(directory) as file:
            file.write(b"\n")
            if not only_for_room:
                lock(file.fileno(), directory, seconds=0)
                sync(file, directory)
    except DiskError:
        raise
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(directory)) from None


def _nameless_file(directory: Path) -> IO[bytes]:
    if sys.platform == "win32":
        # There, tempfile takes a refusal for a clash of names, and tries two billion others.
        path = directory / f"{os.urandom(8).hex()}.tmp"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
        return os.fdopen(os.open(path, flags), "wb", buffering=0)
    return tempfile.TemporaryFile(dir=directory, buffering=0)
