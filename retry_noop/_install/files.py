"""Writes that a watcher or a crash never sees half done."""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

_T = TypeVar("_T")
_PATIENCE_SECONDS = 3


def holds(path: Path, content: bytes) -> bool:
    try:
        return path.is_file() and path.read_bytes() == content
    except FileNotFoundError:
        return False  # Another command has just removed it.


def patiently(action: Callable[[], _T]) -> _T:
    """On Windows, an editor or a virus scanner that has a file open keeps others from it."""
    try:
        return action()
    except PermissionError:
        import tenacity  # Slow, and rarely needed.

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PermissionError),
        stop=tenacity.stop_after_delay(_PATIENCE_SECONDS),
        wait=tenacity.wait_fixed(0.05),
        reraise=True,
    )
    return retrying(action)


def write_atomically(path: Path, content: bytes) -> None:
    """An existing file keeps its owner, mode and access control list."""
    if patiently(lambda: holds(path, content)):
        return
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            # Before the content, which may hold secrets.
            if path.exists():
                from .permissions import copy_permissions  # Slow, and readers do without it.

                copy_permissions(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that a killed command left beside `path`."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink()
