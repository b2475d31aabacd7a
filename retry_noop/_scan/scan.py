"""Sums up many sessions."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from .._diagnosis.advice import Need
from .._diagnosis.state import State
from .._home import PATCH, Home
from .._logs.events import as_datetime, parse_event
from .._logs.find import DATABASE_NAME, IN_SQLITE, Log, find_logs
from .._logs.lines import LogError, Source, read_lines
from .._logs.paths import extended
from .._logs.session import Session
from .._logs.tally import Tally
from .._window import Window

Advance = Callable[[int], object] | None


class Scan:
    """Reads the paths, or else the homes' sessions. A log in no home counts with the first."""

    def __init__(self, homes: Sequence[Home], paths: Sequence[Path], window: Window) -> None:
        self._homes = homes
        self._window = window
        self.skipped: dict[str, str] = {}
        """Files not read at all, and why."""
        self.damaged: dict[str, str] = {}
        """Logs read in part, and why."""
        self.logs = find_logs(paths or [p for home in homes for p in self._roots(home)], self._skip)
        self.size = sum(log.source.size for log in self.logs)

    def read(
        self, state: State, advance: Advance = None, since: datetime | None = None
    ) -> tuple[State, Tally]:
        """The home's tally, and its state with what the logs add to that.

        `since` is when the plugin should have been working from, if not from its last load.
        """
        home, since = state.home, (state.mounted_by and since) or state.covering_since
        tally = Tally()
        for log in (log for log in self.logs if self._home_of(log) == home):
            # A log from elsewhere says nothing of this home's plugin.
            covered_since = since.timestamp() * 1000 if since and _is_in(log, home) else math.inf
            tally.add(
                self._read(log, Session(log, state.chosen, self._window, covered_since), advance)
            )
        if tally.missed:
            state = state.having_missed(tally.missed, as_datetime(tally.last_missed))
        return state, tally

    def _home_of(self, log: Log) -> Home:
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
        if home.sessions.exists():
            yield home.sessions

    def _skip(self, source: Source, why: str) -> None:
        self.skipped[str(source)] = why

    def _read(self, log: Log, session: Session, advance: Advance) -> Tally:
        try:
            for number, line in enumerate(read_lines(log.source, advance), start=1):
                try:
                    session.see(parse_event(line))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    # An unfinished last line is how any log looks while it is being written.
                    if line.endswith(b"\n") and line.strip():
                        self.damaged.setdefault(
                            str(log.source), f"line {number} is not a DSH event"
                        )
        except LogError as error:
            self.damaged[str(log.source)] = str(error)
        tally = session.tally
        tally.sessions = int(tally.tool_calls > 0 or self._window == Window())
        return tally


def _is_in(log: Log, home: Home) -> bool:
    return log.source.path.absolute().is_relative_to(extended(home.sessions))


def needs_of(tally: Tally) -> set[Need]:
    return {Need(d.rule, d.narrower, tool) for tool, _, d in tally.rejections if d.rule}
