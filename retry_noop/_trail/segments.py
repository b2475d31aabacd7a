"""The numbered files that the trail is made of."""

import os
import re
from contextlib import suppress
from pathlib import Path

from .._files import owner_only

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


def probe_room(directory: Path) -> None:
    """Raise the OSError that a new file would. Only real bytes show that the disk is full."""
    # Not by tempfile, which on Windows takes a refusal for a clash of names, and tries on and on.
    probe = directory / f"{os.urandom(8).hex()}.tmp"
    try:
        with open(probe, "xb", buffering=0, opener=owner_only) as file:
            file.write(b"\n")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(directory)) from None
    finally:
        with suppress(OSError):
            probe.unlink()
