"""Appends records to numbered files of bounded total size, which many processes share."""

import os
import tempfile
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec
import structlog
from filelock import FileLock

from .._settings import Settings
from .record import Record
from .segments import segment, segments

_SEGMENTS = 8
# Shorter than the bridge's patience, so that a stuck lock is reported as what it is.
_LOCK_SECONDS = 6


class AuditTrail:
    """JSON lines in `directory`, for the owner only. Past `max_trail_mb`, the oldest go."""

    def __init__(self, directory: str | os.PathLike[str], settings: Settings | None = None) -> None:
        self._directory = Path(directory)
        self._max_bytes = int((settings or Settings()).max_trail_mb * 1_000_000)
        self._lock = FileLock(self._directory / "audit.lock", timeout=_LOCK_SECONDS, mode=0o600)
        # Every setting is given, so that the host's own structlog configuration has no say.
        self._log = structlog.wrap_logger(
            structlog.ReturnLogger(),
            processors=[structlog.processors.JSONRenderer(separators=(",", ":"))],
            wrapper_class=structlog.BoundLogger,
            context_class=dict,
            cache_logger_on_first_use=True,
        )

    def write(self, record: Record) -> None:
        """Hand the record to the operating system, or raise OSError."""
        self._append(f"{self._log.info(**msgspec.to_builtins(record))}\n".encode())

    def _probe(self) -> None:
        """Raise the OSError that a write would, but add no record and drop none."""
        with self._locked(), tempfile.TemporaryFile(dir=self._directory, buffering=0) as file:
            file.write(b"\n")  # Only real bytes show that the disk is full.
            for newest in list(segments(self._directory))[-1:]:
                newest.open("ab").close()

    def _locked(self) -> AbstractContextManager[object]:
        """Appending is not atomic on Windows, nor is making room anywhere."""
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._lock.acquire(poll_interval=0.002)

    def _append(self, line: bytes) -> None:
        with (
            self._locked(),
            open(self._make_room(len(line) + 1), "a+b", opener=_owner_only) as file,
        ):
            if file.tell():
                file.seek(-1, os.SEEK_END)
                # A line torn by a crash or a full disk must not take this one with it.
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line)

    def _make_room(self, size: int) -> Path:
        """Drop the oldest files until `size` more bytes fit, and say where they go."""
        numbers = segments(self._directory)
        sizes = {path: path.stat().st_size for path in numbers}
        newest, number = next(reversed(numbers.items()), (None, 0))
        if newest is None or sizes[newest] + size > self._max_bytes // _SEGMENTS:
            newest = segment(self._directory, number + 1)
        excess = sum(sizes.values()) + size - self._max_bytes
        for path, held in sizes.items():
            if excess <= 0:
                break
            excess -= held
            # Windows keeps a file that a reader has open; a later write drops it.
            with suppress(PermissionError):
                path.unlink()
        return newest


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
