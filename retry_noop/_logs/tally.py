"""Counts of tool calls and of their rejections."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from .._policy.advice import Need
from .._policy.calls import ToolCall
from .._policy.decision import Decision, decide
from .._policy.rejections import is_refused_escalation, is_unanswered_escalation
from .._policy.settings import Settings
from .events import as_datetime
from .session import EndOfInheritance, LoggedCall, Session
from .window import Window

_ANY_SETTINGS = Settings()
"""Which rule a rejection needs does not depend on the settings."""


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


IsWanted = Callable[[RejectedCall], bool] | None


@dataclass
class Tally:
    sessions: int = 0
    tool_calls: int = 0
    longest_run: int = 0
    rejections_in_a_row: int = 0
    refused_escalations: int = 0
    has_fields: bool = False
    """Whether any call carried the fields, rejected or not."""
    last_turn: tuple[int, int] | None = None
    """Its start, and the end of its last call. Times are in milliseconds."""
    wanted: list[RejectedCall] = field(default_factory=list)
    """The rejected calls that the reader has asked to keep."""
    rejections: Counter[Rejection] = field(default_factory=Counter)
    by_session: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of_session(cls, session: Session, window: Window, is_wanted: IsWanted = None) -> "Tally":
        """What the session did itself. A fork's copied calls count with its parent."""
        tally = cls()
        since, until = window.milliseconds()
        has_forked = False
        for item in session.read():
            if isinstance(item, LoggedCall):
                if since <= item.began < until:
                    tally._count(item, session, is_wanted)
            elif isinstance(item, EndOfInheritance):
                tally, has_forked = cls(), True
            elif since <= item.time < until:
                tally.last_turn = item.time, item.time
        return cls() if session.header.is_seeded and not has_forked else tally

    def _count(self, call: LoggedCall, session: Session, is_wanted: IsWanted) -> None:
        self.tool_calls += 1
        if not self.has_fields and call.may_carry_fields:
            self.has_fields = session.as_tool_call(call).carries_escalation
        ended = call.ended or call.began
        self.last_turn = (self.last_turn[0] if self.last_turn else call.began), ended
        # A program that ran does not end a run of rejections: the calls inside it decide.
        if call.has_inner_calls:
            return
        if call.error is None:
            self.rejections_in_a_row = 0
            return

        made = session.as_tool_call(call)
        is_refused = is_refused_escalation(call.error) or is_unanswered_escalation(call.error)
        self.refused_escalations += made.carries_escalation and is_refused
        decision = decide(made, call.error, _ANY_SETTINGS)
        self.rejections_in_a_row = self.rejections_in_a_row + 1 if decision else 0
        if not decision:
            return
        self.longest_run = max(self.longest_run, self.rejections_in_a_row)
        self.rejections[Rejection(made.tool, session.model, decision)] += 1
        self.by_session[session.header.session_id] += 1
        if is_wanted:
            rejected = RejectedCall(made, call.error, as_datetime(call.began), as_datetime(ended))
            if is_wanted(rejected):
                self.wanted.append(rejected)

    def needs(self) -> set[Need]:
        return {
            Need(decision.rule, decision.narrower, tool)
            for tool, _, decision in self.rejections
            if decision.rule
        }

    @classmethod
    def of(cls, parts: Iterable["Tally"]) -> "Tally":
        total = cls()
        for part in parts:
            total.sessions += part.sessions
            total.tool_calls += part.tool_calls
            total.longest_run = max(total.longest_run, part.longest_run)
            total.refused_escalations += part.refused_escalations
            total.has_fields = total.has_fields or part.has_fields
            total.rejections.update(part.rejections)
            total.by_session.update(part.by_session)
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
