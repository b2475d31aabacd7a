"""Streams the lines of a log, however it is packed."""

import sys
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from .._errors import lacking

Opener = Callable[[], IO[bytes]]

_MAX_LINE_MB = 64
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# DSH's frames are small, and what is left of a read is copied at the end of each.
_READ_BYTES = 4096
_MAX_PIECE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 16  # To take turns at unpacking and parsing after each frame slows both.
_DAMAGED = "its compressed data is damaged"


class LogError(Exception):
    """Why a log, or the rest of it, cannot be read."""


def file_at(path: str) -> Opener:
    return lambda: Path(path).open("rb")


def read_blocks(open_log: Opener) -> Generator[bytes, None, None]:
    """Each is of whole lines. Only the last can lack its line end."""
    block = bytearray()
    try:
        for piece in _pieces(open_log):
            block += piece
            if len(block) >= _BLOCK_BYTES and b"\n" in piece:
                whole = bytes(block[: block.rfind(b"\n") + 1])
                del block[: len(whole)]
                yield whole
            if len(block) >= _MAX_LINE_MB << 20:
                raise LogError(f"it has a line of over {_MAX_LINE_MB} MB")
    except LogError:
        if b"\n" in block:
            yield bytes(block[: block.rfind(b"\n") + 1])
        raise
    yield bytes(block)


def _pieces(open_log: Opener) -> Iterator[bytes]:
    try:
        with open_log() as file:
            reads = iter(partial(file.read, _READ_BYTES), b"")
            first = next(reads, b"")
            if first.startswith(_ZSTD_MAGIC):
                yield from _unpacked(first, reads)
            else:
                yield first
                yield from reads
    except LogError:
        raise
    except OSError as error:
        raise LogError(error.strerror or str(error)) from None
    except ModuleNotFoundError as error:
        raise LogError(lacking(error)) from None
    except Exception as error:  # A damaged ZIP fails in many ways.
        raise LogError(f"it cannot be unpacked ({error})") from None


def _unpacked(packed: bytes, reads: Iterator[bytes]) -> Iterator[bytes]:
    """Frame by frame, so that damage loses nothing before it. A torn last frame is no damage."""
    # Late, since some builds of Python lack it.
    if sys.version_info >= (3, 14):
        from compression.zstd import ZstdDecompressor, ZstdError
    else:
        from backports.zstd import ZstdDecompressor, ZstdError

    try:
        while packed:
            frame = ZstdDecompressor()
            yield frame.decompress(packed, _MAX_PIECE_BYTES)
            # A frame whose length is damaged swallows those after it, and then looks torn.
            has_swallowed_another = False
            while not frame.eof:
                more = b""
                if frame.needs_input:
                    has_swallowed_another |= _ZSTD_MAGIC in packed[1:]
                    packed = more = next(reads, b"")
                    if not more and has_swallowed_another:
                        raise LogError(_DAMAGED)
                    if not more:
                        return
                yield frame.decompress(more, _MAX_PIECE_BYTES)
            packed = frame.unused_data or next(reads, b"")
    except ZstdError:
        raise LogError(_DAMAGED) from None
