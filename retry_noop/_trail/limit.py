"""The most that a trail may take. It is kept in the trail's folder, so all writers share it."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._files import read_small, write_atomically
from .._home import INSTALLS_FOLDER, LOADS_FOLDER
from .._policy.settings import DEFAULT_TRAIL_MB, Settings
from .segments import FILES_IN_A_TRAIL, MEGABYTE, segments

_FILE = "max-trail-mb"


def limit_of(directory: Path) -> float:
    return stored_limit(directory) or _limit_that_drops_nothing(directory)


def stored_limit(directory: Path) -> float | None:
    """None if there is none, or it is damaged."""
    return _limit_in(directory / _FILE)


def store_limit(directory: Path, megabytes: float) -> None:
    """Call it with the trail locked."""
    write_atomically(directory / _FILE, f"{megabytes}\n".encode())


def _limit_that_drops_nothing(directory: Path) -> float:
    """For a trail from before release 0.5, or one whose limit is damaged."""
    sizes = []
    with suppress(OSError):
        sizes = [Path(path).stat().st_size / MEGABYTE for path in segments(directory)]
    by_its_files = math.ceil(FILES_IN_A_TRAIL * max(sizes, default=0))
    limit = max(DEFAULT_TRAIL_MB, by_its_files, *_noted_limits(directory))
    # It was raised so lately that no file has filled up.
    return limit if sum(sizes) <= limit else math.ceil(2 * sum(sizes))


def _noted_limits(directory: Path) -> Iterator[float]:
    for folder in (INSTALLS_FOLDER, LOADS_FOLDER):
        for note in directory.glob(f"{folder}/*.json"):
            if limit := _limit_in(note, "config", "max_trail_mb"):
                yield limit


def _limit_in(path: Path, *keys: str) -> float | None:
    try:
        value = json.loads(read_small(path))
        for key in keys:
            value = value[key]
        settings = Settings(max_trail_mb=value)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    return settings.max_trail_mb if settings.names_a_limit else None
