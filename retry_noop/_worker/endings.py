"""The records for a call that has ended with no retry of ours."""

from collections.abc import Iterator
from dataclasses import replace

from .._policy import decision as policy
from .._policy.calls import ToolCall
from .._policy.decision import Decision
from .._policy.settings import Settings
from .._trail.record import Record, ended, opened
from .protocol import Ending


def records_of(ending: Ending, settings: Settings) -> Iterator[Record]:
    call, first = ending.call, ending.first
    rejection = policy.decide(call, first.error, settings) if first else None
    if first and not rejection:
        yield from _not_rejected(ending, first.error)
    elif not ending.corrected:
        # Another fix may have run the call after its rejection, or in place of the tool.
        accepted = _let_through(call, None, corrected=False) if ending.error is None else None
        yield from [accepted] if accepted else _declined(ending, rejection)
    elif decision := rejection or policy.case_of(call):
        yield from _declined(ending, decision)
        if ending.overruled and not decision.refusal:
            yield _ended_by_a_wrapper(ending, decision)
        elif ending.overruled and ending.error is None and decision.narrower:
            # We declined it, and a wrapper has run the corrected call all the same.
            yield ended(opened(call, decision), "accepted", None)
        elif not decision.refusal and _was_stopped_before_the_retry(ending):
            yield ended(opened(call, decision), "interrupted", "cancelled")


def _was_stopped_before_the_retry(ending: Ending) -> bool:
    """The rejection stood, though the relay had no reason to decline."""
    return ending.first is not None and ending.error == ending.first.error and not ending.bar


def _not_rejected(ending: Ending, error: str | None) -> Iterator[Record]:
    """The tool got the fields, and did not answer with a rejection that we know."""
    record = _let_through(ending.call, error, ending.corrected)
    # After a failed check, only a success tells us what the tool did.
    has_failed_a_check = ending.bar == "host-changed"
    if has_failed_a_check and (error is not None or not record):
        yield from _declined(ending, policy.case_of(ending.call))
    elif record:
        yield record


def _let_through(call: ToolCall, error: str | None, corrected: bool) -> Record | None:
    decision = policy.decide_reworded(call, error) or policy.decide_accepted(call, error)
    if corrected:
        decision = decision or policy.decide_unseen(call, error)
    if not decision:
        return None
    record = opened(call, decision)
    if decision.refusal:
        return record
    return ended(record, "accepted", None if error is None else "tool-error")


def _declined(ending: Ending, decision: Decision | None) -> Iterator[Record]:
    if decision and ending.bar:
        yield opened(ending.call, replace(decision, refusal=decision.refusal or ending.bar))


def _ended_by_a_wrapper(ending: Ending, decision: Decision) -> Record:
    # A wrapper that runs the call in place of the tool may do so with no sandbox.
    if ending.error is None and not ending.reached:
        decision = replace(decision, session_mode=None)
    start = opened(ending.call, decision)
    if ending.error is None:
        return ended(start, "rescued", None)
    if ending.cancelled:
        return ended(start, "interrupted", "cancelled")
    if not ending.reached:
        return ended(start, "failed", "denied")
    return ended(start, "failed", "tool-error")
