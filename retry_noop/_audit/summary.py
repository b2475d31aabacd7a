"""Selects decisions and sums them up."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from .._advice import Needs
from .record import Record


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    session: str | None = None
    """Any part of a session's id, since the table shows only part of it."""
    tool: str | None = None
    outcome: str | None = None

    def admits(self, record: Record) -> bool:
        return (
            (self.since is None or record.time >= self.since)
            and (self.until is None or record.time < self.until)
            and (self.session is None or self.session in (record.session_id or ""))
            and (self.tool is None or self.tool.lower() == record.tool.lower())
            and (self.outcome is None or self.outcome == record.outcome)
        )


class Summary:
    def __init__(self, decisions: Iterable[Record], keep: int) -> None:
        self.latest: deque[Record] = deque(maxlen=keep)
        self.outcomes: Counter[str] = Counter()
        self.by_rule: dict[str, Counter[str]] = {}
        self.by_tool: dict[str, Counter[str]] = {}
        self.needs = Needs()
        """What it would have taken to rescue the calls that the settings declined."""
        kinds: Counter[tuple[str, str | None, str]] = Counter()
        for record in decisions:
            self.latest.append(record)
            kinds[record.outcome, record.rule, record.tool] += 1
            if record.rule and record.reason in ("rule-off", "tool-off"):
                self.needs.add(record.rule, record.narrower, record.tool)
        for (outcome, rule, tool), count in kinds.items():
            self.outcomes[outcome] += count
            self.by_rule.setdefault(rule or "(no rule)", Counter())[outcome] += count
            self.by_tool.setdefault(tool, Counter())[outcome] += count
