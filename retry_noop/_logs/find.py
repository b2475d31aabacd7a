"""Finds session logs, in folders and in the ZIP files that DSH's web UI exports."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from .._errors import UserError
from .events import Header, header_in
from .lines import LogError, read_blocks
from .paths import LOG_NAME, as_usual, extended, resolved

DATABASE_NAME = re.compile(r"sessions?\.(sqlite3?|db)", re.IGNORECASE)
IN_SQLITE = "the sessions are kept in SQLite, which retry-noop cannot read"


class Source(NamedTuple):
    path: Path
    member: str = ""
    """Its name in the ZIP at `path`."""
    size: int = 0

    def __str__(self) -> str:
        path = as_usual(self.path)
        return f"{path}/{self.member}" if self.member else path

    @property
    def folder(self) -> Path:
        return (self.path / self.member).parent

    def open(self) -> IO[bytes]:
        if not self.member:
            return self.path.open("rb")
        archive = _open_zip(self.path)
        # Python unpacks other methods with no bound on memory. DSH writes deflate.
        method = archive.getinfo(self.member).compress_type
        if method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LogError("it is packed by another method than deflate")
        return archive.open(self.member)


Problem = Callable[[Source, str], None]


def find_logs(roots: Iterable[Path], skip: Problem) -> list[Source]:
    """One log for each session. An id alone does not make a session: programs choose their own."""
    found = (source for root in roots for source in _sources(root, skip))
    distinct = {(resolved(source.path), source.member): source for source in found}
    sessions: dict[tuple[str, int], dict[Source, int]] = {}
    for source in distinct.values():
        try:
            header = _header_of(source)
        except LogError as error:
            skip(source, str(error))
        else:
            sessions.setdefault((header.session_id, header.created), {})[source] = header.version
    return [_best(formats, skip) for formats in sessions.values()]


def _best(formats: dict[Source, int], skip: Problem) -> Source:
    best = max(formats, key=lambda source: (formats[source], source.size))
    for source in formats:
        # A migration leaves the older file beside the new one.
        is_migrated = formats[source] < formats[best] and source.folder == best.folder
        if source != best and not is_migrated:
            skip(source, f"it is another log of the session in {best}")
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
        for member in _open_zip(path).infolist()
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


@lru_cache(maxsize=1)
def _open_zip(path: Path) -> zipfile.ZipFile:
    """Its members are read one after another, and need not each read its index again."""
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise LogError(f"this ZIP cannot be read ({error})") from None


def _header_of(source: Source) -> Header:
    with closing(read_blocks(source.open)) as blocks:
        first_line, _, _ = next(blocks, b"").partition(b"\n")
    return header_in(first_line)
