"""Counts of tool calls and of their rejections."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from .._policy.calls import ToolCall
from .._policy.decision import Decision
from .window import Window


class Rejection(NamedTuple):
    tool: str
    model: str
    decision: Decision


class RejectedCall(NamedTuple):
    call: ToolCall
    """With the fields as its only arguments."""
    error: str
    began: datetime
    answered: datetime

    @property
    def when(self) -> Window:
        return Window(self.began, self.answered)


@dataclass
class Tally:
    sessions: int = 0
    tool_calls: int = 0
    longest_run: int = 0
    refused_escalations: int = 0
    has_fields: bool = False
    """Whether any call carried the fields, rejected or not."""
    last_turn: tuple[int, int] | None = None
    """Its start, and the end of its last call. Times are in milliseconds."""
    wanted: list[RejectedCall] = field(default_factory=list)
    """The rejected calls that the reader has asked to keep."""
    rejections: Counter[Rejection] = field(default_factory=Counter)
    by_session: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.sessions += other.sessions
        self.tool_calls += other.tool_calls
        self.longest_run = max(self.longest_run, other.longest_run)
        self.refused_escalations += other.refused_escalations
        self.has_fields = self.has_fields or other.has_fields
        self.rejections.update(other.rejections)
        self.by_session.update(other.by_session)

    @classmethod
    def of(cls, parts: Iterable["Tally"]) -> "Tally":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def breakdowns(self) -> dict[str, dict[str, int]]:
        """`by_rule` holds what a rule would rescue, and `not_rescuable` the rest."""
        names = ("by_rule", "not_rescuable", "by_tool", "by_model")
        counts: dict[str, Counter[str]] = {name: Counter() for name in names}
        for (tool, model, decision), count in self.rejections.items():
            keys = (decision.rule, None if decision.rule else decision.refusal, tool, model)
            for name, key in zip(names, keys, strict=True):
                if key is not None:
                    counts[name][key] += count
        counts["by_session"] = self.by_session
        return {name: dict(counter.most_common()) for name, counter in counts.items()}
