"""The numbered files that the trail is made of."""

import os
import re
import sys
import tempfile
from pathlib import Path
from typing import IO

LOCK = "audit.lock"
MEGABYTE = 1_000_000
FILES_IN_A_TRAIL = 8
"""Each file holds this fraction of the limit."""

_NAME = re.compile(r"audit-\d+\.jsonl")


def segments(directory: Path) -> list[str]:
    """Oldest first."""
    names = filter(_NAME.fullmatch, os.listdir(directory))  # noqa: PTH208 - half the time
    return [f"{directory}{os.sep}{name}" for name in sorted(names, key=number_of)]


def number_of(segment: str) -> int:
    return int(segment.removesuffix(".jsonl").rpartition("-")[2])


def segment_after(directory: Path, newest: str | None) -> str:
    number = number_of(newest) + 1 if newest else 1
    return f"{directory}{os.sep}audit-{number:06}.jsonl"


def try_new_file(directory: Path) -> None:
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
    return tempfile.TemporaryFile(dir=directory, buffering=0)
