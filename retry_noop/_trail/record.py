"""One line of the audit trail."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from .._policy.advice import Need
from .._policy.calls import MODE, ToolCall
from .._policy.decision import Decision
from .._policy.rules import Reason
from .writers import new_id

Outcome = Literal["started", "rescued", "failed", "declined", "interrupted", "accepted"]
OUTCOMES: tuple[Outcome, ...] = ("rescued", "failed", "declined", "interrupted", "accepted")

_MAX_ID = 128
_MAX_MODE = 40


class Record(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A decision about one call. A retry has two, with one `id`: `started`, then how it ended."""

    v: Literal[1] = 1
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    id: str
    outcome: Outcome
    reason: str | None
    """Text, like `rule`, so that the names of a later release can be read."""
    session_id: str | None
    call_id: str | None
    tool: str
    rule: str | None
    narrower: bool
    requested_mode: str | None
    session_mode: str | None


def opened(call: ToolCall, decision: Decision) -> Record:
    call_id, tool, requested_mode = as_recorded(call)
    return Record(
        time=datetime.now(UTC),
        id=new_id(),
        outcome="declined" if decision.refusal else "started",
        reason=decision.refusal,
        session_id=id_as_recorded(call.session_id),
        call_id=call_id,
        tool=tool,
        rule=decision.rule,
        narrower=decision.narrower,
        requested_mode=requested_mode,
        session_mode=decision.session_mode and _cut(decision.session_mode, _MAX_MODE),
    )


def as_recorded(call: ToolCall) -> tuple[str | None, str, str | None]:
    """The call's id, tool and requested mode."""
    requested = call.arguments.get(MODE)
    if not isinstance(requested, str | None):
        requested = "<not a string>"
    call_id = id_as_recorded(call.call_id)
    return call_id, _cut(call.tool, _MAX_ID), requested and _cut(requested, _MAX_MODE)


def id_as_recorded(text: str | None) -> str | None:
    return text and _cut(text, _MAX_ID)


def ended(start: Record, outcome: Outcome, reason: Reason | None) -> Record:
    return msgspec.structs.replace(start, time=datetime.now(UTC), outcome=outcome, reason=reason)


def need_of(record: Record) -> Need | None:
    """What would have rescued a call that the settings left out."""
    if record.rule and record.reason in ("rule-off", "tool-off", "may-widen"):
        return Need(record.rule, record.narrower, record.tool)
    return None


def _cut(text: str, limit: int) -> str:
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    # Strict JSON readers refuse half a surrogate pair, and a model can send one.
    return text.encode(errors="replace").decode()
