"""Sums decisions up."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from datetime import datetime

from ..._home import Home
from ..._policy.advice import Need
from ..._trail.record import Record, need_of
from ..output import local_time
from .selection import Entry, is_any_of

Groups = dict[str | None, Counter[str]]
"""For each group, its decisions by outcome."""


_days: dict[float, str] = {}


def _local_day(moment: datetime) -> str:
    """Slow to work out, but in every time zone a day begins on a quarter of an hour."""
    if (quarter := moment.timestamp() // 900) not in _days:
        _days[quarter] = local_time(moment, "%Y-%m-%d")
    return _days[quarter]


GROUPINGS: dict[str, Callable[[Record, Home], str | None]] = {
    "session": lambda record, _: record.session_id,
    "day": lambda record, _: _local_day(record.time),
    "rule": lambda record, _: record.rule,
    "tool": lambda record, _: record.tool,
    "reason": lambda record, _: record.reason,
    "home": lambda _, home: str(home.path),
}


def grouped(entries: Iterable[Entry], by: str) -> Groups:
    """Days come in their order, other groups largest first."""
    name_of = GROUPINGS[by]
    groups = _nested(
        Counter((name_of(record, home), record.outcome) for record, _, home in entries)
    )
    return dict(sorted(groups.items(), key=lambda day: day[0] or "")) if by == "day" else groups


class Summary:
    def __init__(self, entries: Iterable[Entry], keep: int) -> None:
        self.latest: deque[Entry] = deque(maxlen=keep)
        self.sessions: set[str | None] = set()
        self.needs: dict[Home, set[Need]] = {}
        """What it would have taken to rescue the calls that the settings declined."""
        self.narrower = 0
        """The calls that ran, or may have, with more access than they asked for."""
        self.reasons: Counter[str] = Counter()
        rules: Counter[tuple[str | None, str]] = Counter()
        tools: Counter[tuple[str | None, str]] = Counter()
        for entry in entries:
            record, _, home = entry
            self.latest.append(entry)
            self.sessions.add(record.session_id)
            rules[record.rule, record.outcome] += 1
            tools[record.tool, record.outcome] += 1
            self.narrower += record.narrower and is_any_of(record, ("narrower",))
            if record.reason:
                self.reasons[record.reason] += 1
                if need := need_of(record):
                    self.needs.setdefault(home, set()).add(need)
        self.by_rule, self.by_tool = _nested(rules), _nested(tools)
        self.outcomes: Counter[str] = sum(self.by_rule.values(), Counter())


def _nested(counts: Counter[tuple[str | None, str]]) -> Groups:
    groups: Groups = {}
    for (name, outcome), count in counts.items():
        groups.setdefault(name, Counter())[outcome] = count
    return dict(sorted(groups.items(), key=lambda group: -group[1].total()))
