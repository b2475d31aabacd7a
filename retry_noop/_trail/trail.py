"""Appends records to numbered files of bounded total size, which many processes share."""

# A call waits for this code, and pathlib takes as long as the system calls.
# ruff: noqa: PTH108, PTH116, PTH123

import json
import os
from contextlib import suppress
from datetime import UTC

import msgspec

from .._home import absolute
from .._policy.settings import Settings, as_settings
from .lock import TrailLock
from .record import Record
from .segments import LOCK, probe_room, segment, segments
from .writers import vouch_for

_SEGMENTS = 8


class AuditTrail:
    """JSON lines in `directory`. Past `max_trail_mb`, the oldest go."""

    def __init__(self, directory: str | os.PathLike[str], settings: Settings | None = None) -> None:
        self._directory = absolute(directory)
        self._max_bytes = int(as_settings(settings).max_trail_mb * 1_000_000)
        self._lock = TrailLock(self._directory / LOCK)

    def write(self, record: Record) -> None:
        """Hand the record to the operating system, or raise OSError.

        A time with no zone is taken as local.
        """
        if record.time.utcoffset() is None:
            record = msgspec.structs.replace(record, time=record.time.astimezone(UTC))
        line = f"{json.dumps(msgspec.to_builtins(record), separators=(',', ':'))}\n".encode()
        with self._lock.held():
            if record.outcome == "started":
                vouch_for(self._directory, record.id)
            with open(
                self._make_room(len(line) + 1), "a+b", buffering=0, opener=_owner_only
            ) as file:
                if file.tell():
                    file.seek(-1, os.SEEK_END)
                    # A line torn by a crash or a full disk must not take this one with it.
                    line = line if file.read(1) == b"\n" else b"\n" + line
                while line:  # After a short write, the next one says why.
                    line = line[file.write(line) :]

    def _probe(self) -> None:
        """Raise the OSError that a write would, but add no record and drop none."""
        with self._lock.held():
            probe_room(self._directory)
            target, sizes = self._plan(1)
            if target in sizes:
                with open(target, "a+b", buffering=0) as newest:
                    newest.write(b"")

    def _plan(self, size: int) -> tuple[str, dict[str, int]]:
        """The file for `size` more bytes, and each file's size, oldest first."""
        numbers = segments(self._directory)
        sizes = {path: os.stat(path).st_size for path in numbers}
        newest, number = next(reversed(numbers.items()), (None, 0))
        if newest is None or sizes[newest] + size > self._max_bytes // _SEGMENTS:
            newest = segment(self._directory, number + 1)
        return newest, sizes

    def _make_room(self, size: int) -> str:
        """Drop the oldest files until `size` more bytes fit, and say where they go."""
        target, sizes = self._plan(size)
        excess = sum(sizes.values()) + size - self._max_bytes
        for path, held in sizes.items():
            if excess <= 0:
                break
            excess -= held
            # Windows keeps a file that a reader has open; a later write drops it.
            with suppress(PermissionError):
                os.unlink(path)
        return target


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
