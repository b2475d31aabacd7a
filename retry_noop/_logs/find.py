"""Finds session logs, in folders and in the ZIP files that DSH's web UI exports."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from .._errors import UserError
from .events import time_in
from .lines import LogError, Source, open_zip, read_lines
from .paths import extended, resolved

Problem = Callable[[Source, str], None]

NEWEST_FORMAT = 4
LOG_NAME = re.compile(r"session.*\.jsonl(\.zstd)?", re.IGNORECASE)
DATABASE_NAME = re.compile(r"sessions?\.(sqlite3?|db)", re.IGNORECASE)
IN_SQLITE = "the sessions are kept in SQLite, which retry-noop cannot read"


@dataclass(frozen=True, slots=True)
class Log:
    source: Source
    session_id: str
    created: int
    version: int
    seed_length: int
    """Format 0: how many events a fork copied from its parent."""
    seeded: bool
    """Later formats: it starts with copied events, and a marker ends them."""


def find_logs(roots: Iterable[Path], skip: Problem) -> list[Log]:
    """One log for each session. An id alone does not make a session: programs choose their own."""
    sources = {s.identity: s for root in roots for s in _sources(root, skip)}
    sessions: dict[tuple[str, int], list[Log]] = {}
    for source in sources.values():
        try:
            log = _identify(source)
        except LogError as error:
            skip(source, str(error))
        else:
            sessions.setdefault((log.session_id, log.created), []).append(log)
    return [_best(logs, skip) for logs in sessions.values()]


def _best(logs: list[Log], skip: Problem) -> Log:
    best = max(logs, key=lambda log: (log.version, log.source.size))
    for log in logs:
        # A migration leaves the older file beside the new one.
        is_migrated = log.version < best.version and log.source.folder == best.source.folder
        if log is not best and not is_migrated:
            skip(log.source, f"it is another log of the session in {best.source}")
    return best


def _sources(named: Path, skip: Problem) -> Iterator[Source]:
    root = extended(named)
    if not root.is_file() and not root.is_dir():
        raise UserError(f"no folder or log at {named}")
    for path in [root] if root.is_file() else _walk(root, skip):
        try:
            yield from _sources_in(path, is_named=path == root)
        except LogError as error:
            skip(Source(path), str(error))
        except OSError as error:
            skip(Source(path), str(error.strerror))


def _sources_in(path: Path, is_named: bool) -> list[Source]:
    if not path.is_file():
        raise LogError("it is not a regular file")
    with path.open("rb") as file:
        magic = file.read(6)
    if magic == b"SQLite" or DATABASE_NAME.fullmatch(path.name):
        raise LogError(IN_SQLITE)
    if not magic.startswith(b"PK"):
        return [Source(path, size=path.stat().st_size)]
    members = [
        Source(path, member.filename, member.file_size)
        for member in open_zip(path).infolist()
        if LOG_NAME.fullmatch(member.filename.rpartition("/")[2])
    ]
    if is_named and not members:
        raise LogError("this ZIP holds no session log")
    return members


def _walk(root: Path, skip: Problem) -> Iterator[Path]:
    def refused(error: OSError) -> None:
        skip(Source(Path(error.filename)), str(error.strerror))

    visited: set[str] = set()
    for directory, folders, names in os.walk(root, onerror=refused, followlinks=True):
        real = resolved(directory)
        folders[:] = [] if real in visited else sorted(set(folders) - {"node_modules"})
        visited.add(real)
        for name in sorted(names):
            if (
                LOG_NAME.fullmatch(name)
                or DATABASE_NAME.fullmatch(name)
                or name[-4:].lower() == ".zip"
            ):
                yield Path(directory, name)


def _identify(source: Source) -> Log:
    with closing(read_lines(source)) as lines:
        first = next(lines, b"")
    try:
        header = json.loads(first)
    except (ValueError, RecursionError):
        header = None
    match header:
        case {"type": "session", "version": int(version)} if version > NEWEST_FORMAT:
            raise LogError(f"its format, {version}, is newer than this retry-noop knows")
        case {"type": "session", "version": int(version), "id": str(session_id)}:
            created, seed = time_in(header, "createdAt") or 0, header.get("seedLength")
            seed = seed if isinstance(seed, int) else 0
            return Log(source, session_id, created, version, seed, header.get("isSeeded") is True)
    raise LogError("it does not start with a DSH session header")
