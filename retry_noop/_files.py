"""Writes files that only their owner can read, and that nobody ever sees half done.

A model, or a worker that it has changed, may have left links in our folders. No write follows
one. `read_small` and `holds` do, but they only read.
"""

import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

_T = TypeVar("_T")
_PATIENCE_SECONDS = 3
_MAX_SMALL_BYTES = 1 << 20
_JUNCTION = 0xA0000003  # Windows's other kind of link to a folder.
_PLAIN_FILE = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def make_private_folder(path: Path) -> None:
    # On Windows, 0o700 drops the inherited permissions, and so locks a user out of what their
    # Administrator terminal made.
    path.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True, exist_ok=True)


def is_real_folder(path: Path) -> bool:
    try:
        found = path.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and getattr(found, "st_reparse_tag", 0) != _JUNCTION


def lies_in(path: str | Path, folder: str | Path) -> bool:
    """Whether it does so as it is written, or once its links are followed."""
    real_folder = os.path.realpath(folder)
    return any(Path(form).is_relative_to(real_folder) for form in (path, os.path.realpath(path)))


def make_own_folder(path: Path) -> None:
    """Whatever else has that name, such as a link, is removed."""
    if os.path.lexists(path) and not is_real_folder(path):
        path.unlink(missing_ok=True)
    set_aside_if_unreadable(path)
    make_private_folder(path)


def is_unreadable(path: str | Path) -> bool:
    return os.path.exists(path) and not os.access(path, os.R_OK)  # noqa: PTH110 - never raises


def set_aside_if_unreadable(path: Path) -> None:
    """A command that root has run leaves such files. A rename frees the name, and loses nothing."""
    if is_unreadable(path):
        path.rename(f"{path}.unreadable-{os.urandom(4).hex()}")


def open_own_file(path: str | Path, flags: int) -> int:
    """An `opener`. The flags hold even if the file is swapped after the look at it."""
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise OSError(f"{path} is a link, or no regular file")
    return os.open(path, flags | _PLAIN_FILE, 0o600)


def read_small(path: Path) -> bytes:
    """Read at most a megabyte. A named pipe, which would never end, reads as empty."""
    if not stat.S_ISREG(path.stat().st_mode):
        return b""
    with path.open("rb") as file:
        return file.read(_MAX_SMALL_BYTES)


def holds(path: Path, content: bytes) -> bool:
    if is_unreadable(path):
        return False
    try:
        is_as_long = path.is_file() and path.stat().st_size == len(content)
        return is_as_long and path.read_bytes() == content
    except FileNotFoundError:
        return False  # Another command has just removed it.


def patiently(action: Callable[[], _T]) -> _T:
    """On Windows, an editor or a virus scanner that has a file open keeps others from it."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.05)
    return action()


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.tmp")


def write_atomically(
    path: Path, content: bytes, prepare: Callable[[Path], None] | None = None
) -> None:
    """Call it under a lock. `prepare` gets the new file while that is still empty."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)  # A killed command may have left it.
    if patiently(lambda: holds(path, content)):
        return
    try:
        with open(draft, "xb", opener=open_own_file) as file:
            if prepare:
                prepare(draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)
