"""The records for a call that has ended with no retry of ours."""

from collections.abc import Iterator
from dataclasses import replace

from .._policy.calls import ToolCall
from .._policy.decision import Decision, case_of, decide, decide_accepted, decide_unseen
from .._policy.settings import Settings
from .._protocol import Ending
from .._trail.record import Record, ended, opened


def records_of(ending: Ending, settings: Settings) -> Iterator[Record]:
    call, first = ending.call, ending.first
    rejection = decide(call, first.error, settings) if first else None
    if first and not rejection:
        yield from _let_through(call, first.error, ending.corrected)
    elif not ending.corrected:
        # Another fix may have run the call after its rejection, or in place of the tool.
        accepted = list(_let_through(call, None, False)) if ending.error is None else []
        yield from accepted or _declined(ending, rejection)
    elif decision := rejection or case_of(call):
        yield from _declined(ending, decision)
        if ending.overruled and not decision.refusal:
            yield _ended_by_a_wrapper(ending, opened(call, decision))


def _let_through(call: ToolCall, error: str | None, corrected: bool) -> Iterator[Record]:
    if decision := decide_accepted(call, error) or (corrected and decide_unseen(call, error)):
        record = opened(call, decision)
        accepted = ended(record, "accepted", None if error is None else "tool-error")
        yield record if decision.refusal else accepted


def _declined(ending: Ending, decision: Decision | None) -> Iterator[Record]:
    if decision and ending.bar:
        yield opened(ending.call, replace(decision, refusal=decision.refusal or ending.bar))


def _ended_by_a_wrapper(ending: Ending, start: Record) -> Record:
    if ending.error is None:
        return ended(start, "rescued", None)
    if not ending.reached:
        return ended(start, "failed", "denied")
    if ending.cancelled:
        return ended(start, "interrupted", "cancelled")
    return ended(start, "failed", "tool-error")
