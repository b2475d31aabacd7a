"""Sums up many sessions."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .._home import PATCH, Home
from .find import DATABASE_NAME, IN_SQLITE, Source, find_logs
from .paths import extended
from .session import Session
from .tally import Tally
from .window import Window


class Scan:
    """Reads the paths, or else the homes' sessions. A log in no home counts with the first."""

    def __init__(self, homes: Sequence[Home], paths: Sequence[Path], window: Window) -> None:
        self._homes = homes
        self._window = window
        self.skipped: dict[str, str] = {}
        """Files not read at all, and why."""
        self.damaged: dict[str, str] = {}
        """Logs read in part, and why."""
        roots = paths or [root for home in homes for root in self._roots(home)]
        self.logs = find_logs(roots, self._skip)
        self.size = sum(log.size for log in self.logs)

    def read(self, home: Home, advance: Callable[[int], object]) -> Tally:
        """`advance` hears the size of each log that has been read."""
        logs = (log for log in self.logs if self._home_of(log) == home)
        return Tally.of(self._read_one(log, advance) for log in logs)

    def _read_one(self, log: Source, advance: Callable[[int], object]) -> Tally:
        session = Session(log.open, skims=log.path.suffix == ".zstd")
        tally = Tally.of_session(session, self._window)
        if session.damage:
            self.damaged[str(log)] = session.damage
        if tally.tool_calls or self._window == Window():
            tally.sessions = 1
        advance(log.size)
        return tally

    def _home_of(self, log: Source) -> Home:
        first, *others = self._homes
        return next((home for home in others if _is_in(log, home)), first)

    def _roots(self, home: Home) -> Iterator[Path]:
        home.require()
        # The database may be anywhere, but a patch file has to ask for it.
        for patch in [home.patch, *home.profiles.glob(f"*/{PATCH}")]:
            with suppress(OSError):
                if re.search(rb"(?m)^[^#\n]*dsh-session-persistence-sqlite", patch.read_bytes()):
                    self._skip(Source(patch), f"by its rows, {IN_SQLITE}")
        yield from (path for path in home.path.iterdir() if DATABASE_NAME.fullmatch(path.name))
        if os.path.exists(home.sessions):  # noqa: PTH110 - never raises
            yield home.sessions

    def _skip(self, source: Source, why: str) -> None:
        self.skipped[str(source)] = why


def _is_in(log: Source, home: Home) -> bool:
    return log.path.absolute().is_relative_to(extended(home.sessions))
