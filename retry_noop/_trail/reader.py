"""Reads the trail back as one record per decision."""

import os
import stat
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from .._home import TRAIL_FOLDER, absolute
from .record import Record
from .segments import number_of, segments
from .writers import still_running

_MAX_LINE_BYTES = 1 << 20

_decode = msgspec.json.Decoder(Record).decode


def parse(line: bytes) -> Record | None:
    try:
        record = _decode(line.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    # A time at either end of the calendar cannot be put into another zone.
    return record if MINYEAR < record.time.year < MAXYEAR else None


def read_trail(directory: str | os.PathLike[str]) -> Iterator[Record]:
    """Yield each decision in a trail, as `audit` does. Warns of a file that cannot be read."""
    path = absolute(directory)
    reader = TrailReader(
        path / TRAIL_FOLDER if (path / TRAIL_FOLDER).is_dir() and not segments(path) else path
    )
    yield from reader
    for path, why in reader.skipped.items():
        warnings.warn(f"retry-noop skipped {path}: {why}", RuntimeWarning, stacklevel=2)


class TrailReader:
    """Iterates over decisions, oldest first. A retry stands where it ended."""

    def __init__(self, directory: Path, parse: Callable[[bytes], Record | None] = parse) -> None:
        self._parse = parse
        self._directory = directory
        self.unreadable = 0
        """The lines passed over: torn, too long, foreign, or of a newer format."""
        self.unreadable_until: datetime | None = None
        """No such line was written later than this."""
        self._is_after_unreadable = False
        self.skipped: dict[Path, str] = {}
        """The files passed over, and why."""
        self.running: list[Record] = []
        """The retries that have not ended yet, and so are no decisions."""

    def __iter__(self) -> Iterator[Record]:
        return (record for record, _ in self.with_beginnings())

    def with_beginnings(self) -> Iterator[tuple[Record, datetime]]:
        """Each decision, and the time of its first record."""
        with ExitStack() as stack:
            files = [stack.enter_context(file) for file in self._open_all(self._segments())]
            # Two passes keep the order without holding records. The second stops where the first
            # did, whatever has been written since.
            unended: set[str] = set()
            lengths = [self._survey(file, unended) for file in files]
            dead = unended - still_running(self._directory, unended)
            if dead:
                # One of them may have ended, and its process too, since the survey.
                lengths[-1] += self._survey(files[-1], unended)
            dead &= unended
            began: dict[str, Record] = {}
            for file, length in zip(files, lengths, strict=True):
                file.seek(0)
                for record in filter(None, map(self._parse, islice(_lines(file), length))):
                    if record.outcome != "started":
                        yield record, began.pop(record.id, record).time
                    elif record.id in dead:
                        yield _interrupted(record), record.time
                    else:
                        began[record.id] = record
            self.running = [start for start in began.values() if start.id in unended]

    def records(self) -> Iterator[Record]:
        """Every record as it stands, `started` ones too."""
        return self._records_in(self._segments())

    def dropped_until(self) -> datetime | None:
        """If files are gone, the time of the first record after them. Their numbers show that."""
        paths = self._segments()
        numbers = [0, *map(number_of, paths)]
        gaps = [index for index in range(len(paths)) if numbers[index + 1] > numbers[index] + 1]
        if not gaps:
            return None
        first = next(self._records_in(paths[gaps[-1] :]), None)
        return first.time if first else datetime.now(UTC)

    def _records_in(self, paths: Sequence[str]) -> Iterator[Record]:
        for file in self._open_all(paths):
            with file, suppress(OSError):
                yield from filter(None, map(self._parse, _lines(file)))

    def _segments(self) -> list[str]:
        try:
            return segments(self._directory)
        except FileNotFoundError:
            return []
        except OSError as error:
            self.skipped[self._directory] = str(error.strerror)
            return []

    def _open_all(self, paths: Sequence[str]) -> Iterator[BinaryIO]:
        for path in map(Path, paths):
            try:
                # Opening a named pipe would wait for ever.
                if stat.S_ISREG(path.stat().st_mode):
                    yield path.open("rb")
                else:
                    self.skipped[path] = "it is not a regular file"
            except OSError as error:
                # A writer may drop the oldest file between the listing and here.
                if path.is_symlink() or not isinstance(error, FileNotFoundError):
                    self.skipped[path] = str(error.strerror)

    def _survey(self, file: BinaryIO, unended: set[str]) -> int:
        length = 0
        is_within_a_long_line = False
        try:
            for line in _lines(file):
                length += 1
                if (record := self._parse(line)) is None:
                    if line.strip() and not is_within_a_long_line:
                        self.unreadable += 1
                        self._is_after_unreadable = True
                        # A last line with no end may still be being written.
                        if line.endswith(b"\n"):
                            self.unreadable_until = datetime.now(UTC)
                    is_within_a_long_line = not line.endswith(b"\n")
                    continue
                if self._is_after_unreadable:
                    self.unreadable_until, self._is_after_unreadable = record.time, False
                if record.outcome == "started":
                    unended.add(record.id)
                else:
                    unended.discard(record.id)
        except OSError as error:
            self.skipped[Path(file.name)] = str(error.strerror)
        return length


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """A line that is over the limit comes in pieces, none of which is a record."""
    return iter(partial(file.readline, _MAX_LINE_BYTES), b"")


def _interrupted(start: Record) -> Record:
    return msgspec.structs.replace(start, outcome="interrupted", reason="no-end-record")
