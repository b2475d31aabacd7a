"""Reads the trail back as one record per decision."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

import msgspec

from .record import Record
from .segments import segments

_decode = msgspec.json.Decoder(Record).decode


class TrailReader:
    """Iterates over decisions, oldest first. A retry stands where it ended."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.unreadable = 0
        """The lines passed over: torn, foreign, or of a newer format."""

    def __iter__(self) -> Iterator[Record]:
        with ExitStack() as stack:
            files = []
            for path in segments(self._directory) if self._directory.is_dir() else ():
                # A writer may drop the oldest file between the listing and here.
                with suppress(FileNotFoundError):
                    files.append(stack.enter_context(path.open("rb")))
            # Two passes keep the order without holding records. The second stops where the first
            # did, whatever has been written since.
            unended: set[str] = set()
            lengths = [self._survey(file, unended) for file in files]
            for file, length in zip(files, lengths, strict=True):
                file.seek(0)
                yield from _decisions(islice(file, length), unended)

    def _survey(self, lines: Iterable[bytes], unended: set[str]) -> int:
        length = 0
        for line in lines:
            length += 1
            if (record := _parse(line)) is None:
                self.unreadable += bool(line.strip())
            elif record.outcome == "started":
                unended.add(record.id)
            else:
                unended.discard(record.id)
        return length


def _decisions(lines: Iterable[bytes], unended: set[str]) -> Iterator[Record]:
    for record in filter(None, map(_parse, lines)):
        if record.outcome != "started":
            yield record
        elif record.id in unended:
            yield msgspec.structs.replace(record, outcome="interrupted", reason="no-end-record")


def _parse(line: bytes) -> Record | None:
    try:
        return _decode(line.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
