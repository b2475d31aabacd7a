"""The numbered files that the trail is made of."""

import os
import re
import sys
from pathlib import Path
from typing import IO

LOCK = "audit.lock"

_NAME = re.compile(r"audit-(\d+)\.jsonl")


def segments(directory: Path) -> dict[str, int]:
    """Each file and its number, oldest first."""
    matches = map(_NAME.fullmatch, os.listdir(directory))  # noqa: PTH208 - half the time
    numbered = sorted((int(match[1]), match[0]) for match in matches if match)
    return {f"{directory}{os.sep}{name}": number for number, name in numbered}


def segment(directory: Path, number: int) -> str:
    return f"{directory}{os.sep}audit-{number:06}.jsonl"


def probe_room(directory: Path) -> None:
    """Raise the OSError that a new file would. Only real bytes show that the disk is full."""
    try:
        with _nameless_file(directory) as file:
            file.write(b"\n")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(directory)) from None


def _nameless_file(directory: Path) -> IO[bytes]:
    if sys.platform == "win32":
        # There, tempfile takes a refusal for a clash of names, and tries two billion others.
        path = directory / f"{os.urandom(8).hex()}.tmp"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
        return os.fdopen(os.open(path, flags), "wb", buffering=0)
    import tempfile  # Slow, and a reader of copies does without it.

    return tempfile.TemporaryFile(dir=directory, buffering=0)
