"""Streams the lines of a log, however it is packed."""

import io
import zlib
from collections.abc import Callable, Generator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import zstandard

from .paths import as_usual, resolved

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_LINE_MB = 64

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class LogError(Exception):
    """Why a log, or the rest of it, cannot be read."""


class Source(NamedTuple):
    path: Path
    member: str = ""
    """Its name in the ZIP at `path`."""
    size: int = 0

    def __str__(self) -> str:
        path = as_usual(self.path)
        return f"{path}/{self.member}" if self.member else path

    @property
    def identity(self) -> tuple[str, str]:
        return resolved(self.path), self.member

    @property
    def folder(self) -> Path:
        return (self.path / self.member).parent


@lru_cache(maxsize=1)
def open_zip(path: Path) -> "ZipFile":
    """Its members are read one after another, and need not each read its index again."""
    import zipfile  # Slow, and most scans meet none.

    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise LogError(f"this ZIP cannot be read ({error})") from None


def read_lines(
    source: Source, advance: Callable[[int], object] | None = None
) -> Generator[bytes, None, None]:
    """`advance` hears how many more of the source's bytes have been read."""
    try:
        with _open(source) as file:
            stream = file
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
        raise LogError(error.strerror or str(error)) from None
    except (zstandard.ZstdError, zlib.error, EOFError):
        raise LogError("its compressed data is damaged") from None
    except _zip_errors() as error:
        raise LogError(f"it cannot be unpacked ({error})") from None


def _open(source: Source) -> io.BufferedReader:
    if not source.member:
        return source.path.open("rb")
    archive = open_zip(source.path)
    # Python unpacks other methods with no bound on memory. DSH writes deflate.
    if archive.getinfo(source.member).compress_type not in (0, zlib.DEFLATED):
        raise LogError("it is packed by another method than deflate")
    member: Any = archive.open(source.member)
    return io.BufferedReader(member, 1 << 16)


def _zip_errors() -> tuple[type[Exception], ...]:
    from zipfile import BadZipFile

    # RuntimeError is for a member that needs a password, and ValueError for a damaged name.
    return BadZipFile, RuntimeError, ValueError
