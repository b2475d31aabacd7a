"""Two questions about a home's latest sessions. A log that has not changed since is not opened."""

import math
import os
import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from .._home import Home
from .events import as_datetime, parse_json, time_in
from .lines import LogError, file_at, read_blocks
from .paths import as_usual, logs_of
from .session import Session
from .tally import IsWanted, RejectedCall, Tally
from .window import COARSE_SECONDS, Window

_MAY_BE_A_REJECTION = re.compile(
    rb"Error: (sandbox[ _]|invalid (arguments|escalation|justif)|Cannot read properties of null)"
)


class _LogFile(NamedTuple):
    unchanged_since: float
    path: str


class RecentLogs:
    def __init__(self, home: Home, trusts_file_times: bool, checks_every_line: bool) -> None:
        self.unread: dict[str, str] = {}
        """The logs and folders that could not be read whole, and why."""
        self._home = home
        self._trusts_file_times = trusts_file_times
        self._checks_every_line = checks_every_line
        self._last_turns: dict[str, tuple[int, int] | None] = {}

    def rejected_calls(self, window: Window, is_wanted: IsWanted) -> list[RejectedCall]:
        since, _ = window.milliseconds()
        found = []
        for unchanged_since, path in self._files:
            if unchanged_since < since:
                continue
            if self._checks_every_line or _is_worth_following(path, since):
                found += self._follow(path, window, is_wanted).wanted
        return found

    def latest_turn(self, window: Window) -> Window | None:
        """From its start to the end of its last call."""
        since, _ = window.milliseconds()
        latest: tuple[int, int] | None = None
        for unchanged_since, path in sorted(self._files, reverse=True):
            if unchanged_since < (latest[0] if latest else since):
                break
            turn = self._last_turns.get(path) or self._follow(path, window).last_turn
            latest = max(filter(None, [latest, turn]), default=None)
        return Window(*map(as_datetime, latest)) if latest else None

    def _follow(self, path: str, window: Window, is_wanted: IsWanted = None) -> Tally:
        session = Session(file_at(path))
        tally = Tally.of_session(session, window, is_wanted)
        if session.damage:
            self.unread[as_usual(path)] = session.damage
        self._last_turns[path] = tally.last_turn
        return tally

    @cached_property
    def _files(self) -> list[_LogFile]:
        logs = logs_of(self._home, self.unread)
        return [_LogFile(self._unchanged_since(path), path) for _, path in logs]

    def _unchanged_since(self, path: str) -> float:
        if self._trusts_file_times:
            with suppress(OSError):
                # Not the listing's own time, which Windows leaves stale while a file is open.
                return (os.stat(path).st_mtime + COARSE_SECONDS) * 1000  # noqa: PTH116 - faster
        return math.inf


def _is_worth_following(path: str, since: float) -> bool:
    """Many times faster than following the session, which a healthy home never needs."""
    if not path.endswith(".zstd"):
        return True  # Without checksums, only following it shows any damage.
    try:
        for block in filter(_MAY_BE_A_REJECTION.search, read_blocks(file_at(path))):
            for line in filter(_MAY_BE_A_REJECTION.search, block.splitlines()):
                if (time_in(parse_json(line)) or math.inf) >= since:
                    return True
    except (LogError, ValueError, AttributeError, RecursionError):
        return True  # Following it names the damage.
    return False
