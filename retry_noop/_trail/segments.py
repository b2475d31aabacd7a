"""The numbered files that the trail is made of."""

import os
import re
from pathlib import Path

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
