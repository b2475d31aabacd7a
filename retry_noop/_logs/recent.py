"""Two questions about a home's latest sessions. A log that has not changed since is not opened."""

import errno
import math
import os
import re
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .._home import Home
from .._policy.settings import Settings
from .events import as_datetime, parse_json, time_in
from .find import LOG_NAME, find_logs
from .lines import LogError, Source, read_lines
from .paths import extended
from .session import Session
from .tally import RejectedCall
from .window import COARSE_SECONDS, Window

_MAY_BE_A_REJECTION = re.compile(rb"Error: (sandbox[ _]|invalid (arguments|escalation|justif))")


class _LogFile(NamedTuple):
    unchanged_since: float
    path: str


class RecentLogs:
    def __init__(self, home: Home, trusts_file_times: bool) -> None:
        self.error: OSError | None = None
        """Why some of the logs could not be looked at."""
        self._folder = str(extended(home.sessions))
        self._trusts_file_times = trusts_file_times

    def rejected_calls(
        self, window: Window, is_wanted: Callable[[RejectedCall], bool]
    ) -> list[RejectedCall]:
        since, _ = window.milliseconds()
        changed = (Path(file.path) for file in self._files if file.unchanged_since >= since)
        paths = [
            path for path in changed if self._can_read(path) and _may_hold_a_rejection(path, since)
        ]
        found = []
        for log in find_logs(paths, _ignore):
            session = Session(log, Settings(), window, is_wanted)
            session.read()
            found += session.tally.wanted
        return found

    def latest_turn(self, window: Window) -> Window | None:
        """From its start to the end of its last call."""
        since, _ = window.milliseconds()
        latest: tuple[int, int] | None = None
        for file in sorted(self._files, reverse=True):
            if file.unchanged_since < (latest[0] if latest else since):
                break
            if not self._can_read(Path(file.path)):
                continue
            for log in find_logs([Path(file.path)], _ignore):
                session = Session(log, Settings(), window)
                session.read()
                latest = max(filter(None, [latest, session.tally.last_turn]), default=None)
        return Window(*map(as_datetime, latest)) if latest else None

    @cached_property
    def _files(self) -> list[_LogFile]:
        files = []
        for workspace in self._entries(self._folder):
            for session in self._entries(workspace.path):
                for file in self._entries(session.path):
                    if LOG_NAME.fullmatch(file.name) and file.is_file():
                        files.append(_LogFile(self._unchanged_since(file.path), file.path))
        return files

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.error = error
            return []

    def _unchanged_since(self, path: str) -> float:
        if self._trusts_file_times:
            with suppress(OSError):
                # Not the listing's own time, which Windows leaves stale while a file is open.
                return (os.stat(path).st_mtime + COARSE_SECONDS) * 1000  # noqa: PTH116 - faster
        return math.inf

    def _can_read(self, path: Path) -> bool:
        if os.access(path, os.R_OK):
            return True
        if os.path.lexists(path):
            self.error = PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return False


def _may_hold_a_rejection(path: Path, since: float) -> bool:
    """Many times faster than following the session, which a healthy home never needs."""
    with suppress(LogError), closing(read_lines(Source(path))) as lines:
        for line in filter(_MAY_BE_A_REJECTION.search, lines):
            if _time_of(line) >= since:
                return True
    return False


def _time_of(line: bytes) -> float:
    try:
        return time_in(parse_json(line)) or math.inf
    except (ValueError, AttributeError, RecursionError):
        return 0


def _ignore(_source: Source, _why: str) -> None:
    """`scan` is the command that names the logs which cannot be read."""
