"""Writes that a watcher or a crash never sees half done."""

import os
import shutil
import sys
from pathlib import Path


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def write_atomically(path: Path, content: bytes) -> None:
    """An existing file keeps its owner and permissions."""
    if holds(path, content):
        return
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            # Before the content, which may hold secrets.
            if path.exists():
                if sys.platform != "win32":
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
