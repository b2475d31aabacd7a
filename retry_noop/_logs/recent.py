"""Two questions about a home's latest sessions. A log that has not changed since is not opened."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from .._home import Home
from .._policy.settings import Settings
from .._window import Window
from .events import as_datetime, parse_event, time_in
from .find import LOG_NAME, find_logs
from .lines import LogError, Source, read_lines
from .paths import extended
from .session import Session
from .tally import RejectedCall

# A file's clock is coarser than DSH's: on FAT, by this much.
_COARSE_MS = 2000
_MAY_BE_A_REJECTION = re.compile(rb"Error: (sandbox[ _]|invalid (arguments|escalation|justif))")


def rejected_calls(
    home: Home, window: Window, is_wanted: Callable[[RejectedCall], bool]
) -> list[RejectedCall]:
    since, _ = window.milliseconds()
    changed = (Path(path) for path, changed_at in _log_files(home) if changed_at >= since)
    paths = [path for path in changed if _may_hold_a_rejection(path, since)]
    found = []
    for log in find_logs(paths, _ignore):
        session = Session(log, Settings(), window, is_wanted)
        session.read()
        found += session.tally.wanted
    return found


def latest_turn(home: Home, window: Window) -> Window | None:
    """From its start to the end of its last call."""
    since, _ = window.milliseconds()
    latest: tuple[int, int] | None = None
    for path, changed_at in sorted(_log_files(home), key=lambda log: log[1], reverse=True):
        if changed_at < (latest[0] if latest else since):
            break
        for log in find_logs([Path(path)], _ignore):
            session = Session(log, Settings(), window)
            session.read()
            latest = max(filter(None, [latest, session.tally.last_turn]), default=None)
    return Window(*map(as_datetime, latest)) if latest else None


def _log_files(home: Home) -> Iterator[tuple[str, float]]:
    """Each log, and a time after which nothing was written to it."""
    for workspace in _entries(str(extended(home.sessions))):
        for session in _entries(workspace.path):
            for file in _entries(session.path):
                if LOG_NAME.fullmatch(file.name) and file.is_file():
                    with suppress(OSError):
                        # Not the listing's own, which Windows leaves stale while a file is open.
                        changed_at = os.stat(file.path).st_mtime * 1000  # noqa: PTH116 - faster
                        yield file.path, changed_at + _COARSE_MS


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _may_hold_a_rejection(path: Path, since: float) -> bool:
    """Many times faster than following the session, which a healthy home never needs."""
    with suppress(LogError), closing(read_lines(Source(path))) as lines:
        for line in lines:
            if b"Error: " in line and _MAY_BE_A_REJECTION.search(line) and _time_of(line) >= since:
                return True
    return False


def _time_of(line: bytes) -> float:
    try:
        return time_in(parse_event(line)) or float("inf")
    except (ValueError, AttributeError, RecursionError):
        return 0


def _ignore(_source: Source, _why: str) -> None:
    """`scan` is the command that names the logs which cannot be read."""
