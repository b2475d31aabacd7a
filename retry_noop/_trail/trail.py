"""Appends records to numbered files of bounded total size, which many processes share."""

# A call waits for this code, and pathlib takes as long as the system calls.
# ruff: noqa: PTH108, PTH116

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from io import FileIO

import msgspec

from .._files import open_own_file
from .._home import absolute
from .._policy.settings import DEFAULT_TRAIL_MB, Settings, as_settings
from .disk import sync, sync_names_in, try_new_file
from .limit import limit_of, store_limit, stored_limit
from .lock import TrailLock
from .record import Record
from .segments import FILES_IN_A_TRAIL, LOCK, MEGABYTE, segment_after, segments
from .writers import vouch_for


class AuditTrail:
    """JSON lines in `directory`. Past the trail's limit, the oldest go.

    Settings that name a limit give it to the trail, as the first record is written.
    """

    def __init__(self, directory: str | os.PathLike[str], settings: Settings | None = None) -> None:
        self._directory = absolute(directory)
        self._lock = TrailLock(self._directory / LOCK)
        self._settings = as_settings(settings)
        self._has_written = False
        self._last_synced: str | None = None

    def write(self, record: Record) -> None:
        """Append the record, or raise OSError. A `started` one is on the disk when this returns.

        A time with no zone is taken as local.
        """
        if record.time.utcoffset() is None:
            record = msgspec.structs.replace(record, time=record.time.astimezone(UTC))
        line = f"{json.dumps(msgspec.to_builtins(record), separators=(',', ':'))}\n".encode()
        with self._lock.held():
            if record.outcome == "started":
                vouch_for(self._directory, record.id)
            target = self._make_room(len(line) + 1)
            with _opened(target) as file, _taken_back_on_failure(file):
                _append(file, line)
                if record.outcome == "started":
                    self._sync(file, target)

    def _try_writing(self) -> None:
        """Raise the OSError that a write would, but add no record and drop none."""
        with self._lock.held():
            # A sync is slow, so it is left out while the last one has worked.
            is_sync_proved = self._last_synced is not None
            try_new_file(self._directory, only_for_room=is_sync_proved)
            for newest in list(self._sizes())[-1:]:
                with _opened(newest) as file:
                    if not is_sync_proved:
                        self._sync(file, newest)

    def _sync(self, file: FileIO, path: str) -> None:
        is_new = path != self._last_synced
        self._last_synced = None
        sync(file, self._directory)
        if is_new:
            sync_names_in(self._directory)
        self._last_synced = path

    def _sizes(self) -> dict[str, int]:
        """Of each file, oldest first."""
        return {path: os.stat(path).st_size for path in segments(self._directory)}

    def _make_room(self, size: int) -> str:
        """Drop the oldest files until `size` more bytes fit, and say where they go."""
        sizes = self._sizes()
        needed = sum(sizes.values()) + size
        limit = self._limit(needed) * MEGABYTE

        newest = next(reversed(sizes), None)
        if newest is None or sizes[newest] + size > limit // FILES_IN_A_TRAIL:
            newest = segment_after(self._directory, newest)
        for path, held in sizes.items():
            if needed <= limit:
                break
            needed -= held
            # Windows keeps a file that a reader has open; a later write drops it.
            with suppress(PermissionError):
                os.unlink(path)
        return newest

    def _limit(self, needed_bytes: int) -> float:
        limit = stored_limit(self._directory)
        if self._settings.names_a_limit and (limit is None or not self._has_written):
            limit = self._settings.max_trail_mb
            store_limit(self._directory, limit)
        elif limit is None and needed_bytes > DEFAULT_TRAIL_MB * MEGABYTE:
            limit = limit_of(self._directory)
            with suppress(OSError):  # It can be worked out again.
                store_limit(self._directory, limit)
        self._has_written = True
        return limit or DEFAULT_TRAIL_MB


def _opened(path: str) -> FileIO:
    return FileIO(path, "a+", opener=open_own_file)


@contextmanager
def _taken_back_on_failure(file: FileIO) -> Iterator[None]:
    """A `started` record whose write has failed allows no retry, so it must not tell of one."""
    size = file.tell()
    try:
        yield
    except OSError:
        with suppress(OSError):
            file.truncate(size)
        raise


def _append(file: FileIO, line: bytes) -> None:
    if file.tell():
        file.seek(-1, os.SEEK_END)
        # A line torn by a crash or a full disk must not take this one with it.
        line = line if file.read(1) == b"\n" else b"\n" + line
    while line:  # After a short write, the next one says why.
        line = line[file.write(line) :]
