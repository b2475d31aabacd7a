"""Sums up many sessions."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .._health.advice import needs_of_the_next_call
from .._health.setup import Setup
from .._home import PATCH, Home
from .._policy.advice import Need
from .find import DATABASE_NAME, IN_SQLITE, Log, find_logs
from .lines import Source
from .paths import extended
from .session import Advance, Session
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
        self.size = sum(log.source.size for log in self.logs)

    def read(self, setup: Setup, advance: Advance = None) -> Tally:
        """One home's logs, judged by its settings."""
        total = Tally()
        for log in self.logs:
            if self._home_of(log) != setup.home:
                continue
            session = Session(log, setup.chosen, self._window)
            session.read(advance)
            if session.damage:
                self.damaged[str(log.source)] = session.damage
            tally = session.tally
            if tally.tool_calls or self._window == Window():
                tally.sessions = 1
            total.add(tally)
        return total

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
        if os.path.exists(home.sessions):  # noqa: PTH110 - never raises
            yield home.sessions

    def _skip(self, source: Source, why: str) -> None:
        self.skipped[str(source)] = why


def needs_of(tally: Tally, setup: Setup) -> set[Need]:
    needs = {
        Need(decision.rule, decision.narrower, tool)
        for tool, _, decision in tally.rejections
        if decision.rule
    }
    return needs | needs_of_the_next_call(setup) if tally.has_fields else needs


def _is_in(log: Log, home: Home) -> bool:
    return log.source.path.absolute().is_relative_to(extended(home.sessions))
