"""Finds session logs and streams their events."""

import io
import json
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from .._errors import UserError

Event = dict[str, Any]
Problem = Callable[[Path, str], None]

NEWEST_FORMAT = 4
MAX_LINE_MB = 64

_LOG_NAME = re.compile(r"session.*\.jsonl(\.zstd)?")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class LogError(Exception):
    """Why a log, or the rest of it, cannot be read."""


@dataclass(frozen=True, slots=True)
class Log:
    path: Path
    session_id: str
    version: int
    size: int
    seed_length: int
    """Format 0: how many events a fork copied from its parent."""
    seeded: bool
    """Later formats: it starts with copied events, and a marker ends them."""


def find_logs(roots: Iterable[Path], skip: Problem) -> list[Log]:
    """One log for each session: a migration leaves the older file beside the new one."""
    best: dict[str, Log] = {}
    for path in dict.fromkeys(file for root in roots for file in _candidates(root, skip)):
        try:
            log = _identify(path)
        except LogError as error:
            skip(path, str(error))
            continue
        rival = best.setdefault(log.session_id, log)
        best[log.session_id] = max(rival, log, key=lambda log: (log.version, log.size))
    return list(best.values())


def read_lines(
    path: Path, advance: Callable[[int], object] | None = None
) -> Generator[bytes, None, None]:
    """`advance` hears how many more bytes of the file have been read."""
    try:
        with path.open("rb") as file:
            stream: io.BufferedReader = file
            if file.peek(4).startswith(_ZSTD_MAGIC):
                # It returns at each frame's end, so damage further on loses nothing before it.
                frames: Any = zstandard.ZstdDecompressor().stream_reader(file, closefd=False)
                stream = io.BufferedReader(frames, 1 << 16)
            count = done = 0
            while line := stream.readline(MAX_LINE_MB << 20):
                if len(line) == MAX_LINE_MB << 20:
                    raise LogError(f"it has a line of over {MAX_LINE_MB} MB")
                yield line
                if advance and (count := count + 1) % 1024 == 0:
                    advance(file.tell() - done)
                    done = file.tell()
            if advance:
                advance(file.tell() - done)
    except OSError as error:
        raise LogError(error.strerror) from None
    except zstandard.ZstdError:
        raise LogError("its compressed data is damaged") from None


def _candidates(path: Path, skip: Problem) -> Iterator[Path]:
    if path.is_file():
        yield path
        return
    if not path.is_dir():
        raise UserError(f"no folder or log at {path}")

    def refused(error: OSError) -> None:
        skip(Path(error.filename), str(error.strerror))

    visited: set[str] = set()
    for directory, folders, names in os.walk(path, onerror=refused, followlinks=True):
        real = os.path.realpath(directory)
        folders[:] = [] if real in visited else sorted(set(folders) - {"node_modules"})
        visited.add(real)
        yield from (Path(directory, name) for name in sorted(names) if _LOG_NAME.fullmatch(name))


def _identify(path: Path) -> Log:
    if not path.is_file():
        raise LogError("it is not a regular file")
    with closing(read_lines(path)) as lines:
        first = next(lines, b"")
    try:
        header = json.loads(first)
    except (ValueError, RecursionError):
        header = None
    match header:
        case {"type": "session", "version": int(version)} if version > NEWEST_FORMAT:
            raise LogError(f"its format, {version}, is newer than this retry-noop knows")
        case {"type": "session", "version": int(version), "id": str(session_id)}:
            seed = header.get("seedLength")
            seed_length = seed if isinstance(seed, int) else 0
            seeded = header.get("isSeeded") is True
            return Log(path, session_id, version, path.stat().st_size, seed_length, seeded)
    raise LogError("it does not start with a DSH session header")
