"""Sums up many sessions."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from .logs import Log, LogError, find_logs, read_lines
from .session import Session
from .tally import Tally


class Scan:
    def __init__(self, paths: Iterable[Path]) -> None:
        self.skipped: dict[Path, str] = {}
        """Files not read at all, and why."""
        self.damaged: dict[Path, str] = {}
        """Logs read in part, and why."""
        self.logs = find_logs(paths, self.skipped.__setitem__)

    def run(self, advance: Callable[[int], object] | None = None) -> Tally:
        tally = Tally()
        for log in self.logs:
            tally.add(self._read(log, advance))
        return tally

    def _read(self, log: Log, advance: Callable[[int], object] | None) -> Tally:
        session = Session(log)
        try:
            for number, line in enumerate(read_lines(log.path, advance), start=1):
                try:
                    session.see(json.loads(line))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    # An unfinished last line is how any log looks while it is being written.
                    if line.endswith(b"\n") and line.strip():
                        self.damaged.setdefault(log.path, f"line {number} is not a DSH event")
        except LogError as error:
            self.damaged[log.path] = str(error)
        return session.tally
