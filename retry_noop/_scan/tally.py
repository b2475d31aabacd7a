"""Counts of tool calls and of their rejections."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from .._advice import Needs
from .._rules import Verdict


class Rejection(NamedTuple):
    tool: str
    model: str
    verdict: Verdict


@dataclass
class Tally:
    sessions: int = 0
    tool_calls: int = 0
    longest_run: int = 0
    rejections: Counter[Rejection] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.sessions += other.sessions
        self.tool_calls += other.tool_calls
        self.longest_run = max(self.longest_run, other.longest_run)
        self.rejections.update(other.rejections)

    def breakdowns(self) -> dict[str, dict[str, int]]:
        """`by_rule` holds what a rule would rescue, and `not_rescuable` the rest."""
        names = ("by_rule", "not_rescuable", "by_tool", "by_model")
        counts: dict[str, Counter[str]] = {name: Counter() for name in names}
        for (tool, model, verdict), count in self.rejections.items():
            for name, key in zip(names, (verdict.rule, verdict.refusal, tool, model), strict=True):
                if key is not None:
                    counts[name][key] += count
        return {name: dict(counter.most_common()) for name, counter in counts.items()}

    def needs(self) -> Needs:
        needs = Needs()
        for tool, _, verdict in self.rejections:
            if verdict.rule:
                needs.add(verdict.rule, verdict.narrower, tool)
        return needs
