"""Sums decisions up."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from .._home import Home
from .._policy.rejections import is_wider
from .._status.advice import Need
from .._trail.record import Record
from .selection import Entry

Groups = dict[str | None, Counter[str]]
"""For each group, its decisions by outcome."""


def local_time(moment: datetime, form: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return time.strftime(form, time.localtime(moment.timestamp()))
    except (OSError, OverflowError, ValueError):
        return moment.replace(tzinfo=UTC).strftime(form)  # Windows knows no time before 1970.


_days: dict[float, str] = {}


def _local_day(moment: datetime) -> str:
    """Slow to work out, but in every time zone a day begins on a quarter of an hour."""
    if (quarter := moment.timestamp() // 900) not in _days:
        _days[quarter] = local_time(moment, "%Y-%m-%d")
    return _days[quarter]


GROUPINGS: dict[str, Callable[[Record], str | None]] = {
    "session": lambda record: record.session_id,
    "day": lambda record: _local_day(record.time),
    "rule": lambda record: record.rule,
    "tool": lambda record: record.tool,
    "reason": lambda record: record.reason,
}


def grouped(entries: Iterable[Entry], by: str) -> Groups:
    """Days come in their order, other groups largest first."""
    name_of = GROUPINGS[by]
    groups = _nested(Counter((name_of(record), record.outcome) for record, _, _ in entries))
    return dict(sorted(groups.items(), key=lambda day: day[0] or "")) if by == "day" else groups


class Summary:
    def __init__(self, entries: Iterable[Entry], keep: int) -> None:
        self.latest: deque[Entry] = deque(maxlen=keep)
        self.sessions: set[str | None] = set()
        self.needs: dict[Home, set[Need]] = {}
        """What it would have taken to rescue the calls that the settings declined."""
        self.unexplained: Counter[Home] = Counter()
        """The declined calls that look like cases of `unexplained-request`."""
        self.refusing_narrower: set[Home] = set()
        self.reasons: Counter[str] = Counter()
        rules: Counter[tuple[str | None, str]] = Counter()
        tools: Counter[tuple[str | None, str]] = Counter()
        for entry in entries:
            record, _, home = entry
            self.latest.append(entry)
            self.sessions.add(record.session_id)
            rules[record.rule, record.outcome] += 1
            tools[record.tool, record.outcome] += 1
            if record.reason:
                self._see_reason(record, record.reason, home)
        self.by_rule, self.by_tool = _nested(rules), _nested(tools)
        self.outcomes: Counter[str] = sum(self.by_rule.values(), Counter())

    def _see_reason(self, record: Record, reason: str, home: Home) -> None:
        self.reasons[reason] += 1
        if record.rule and reason in ("rule-off", "tool-off"):
            self.needs.setdefault(home, set()).add(Need(record.rule, record.narrower, record.tool))
            if (record.rule, reason) == ("narrower-mode", "rule-off"):
                self.refusing_narrower.add(home)
        elif reason == "may-widen" and is_wider(record.requested_mode, record.session_mode):
            self.unexplained[home] += 1


def _nested(counts: Counter[tuple[str | None, str]]) -> Groups:
    groups: Groups = {}
    for (name, outcome), count in counts.items():
        groups.setdefault(name, Counter())[outcome] = count
    return dict(sorted(groups.items(), key=lambda group: -group[1].total()))
