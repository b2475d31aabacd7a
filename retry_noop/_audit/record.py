"""One line of the audit trail."""

import os
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from .._calls import MODE, ToolCall
from .._rules import Verdict

Outcome = Literal["started", "rescued", "failed", "declined", "interrupted"]
OUTCOMES: tuple[Outcome, ...] = ("rescued", "failed", "declined", "interrupted")

_MAX_ID = 128
_MAX_MODE = 40


class Record(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A decision about one call. A retry has two, with one `id`: `started`, then how it ended."""

    v: Literal[1] = 1
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    id: str
    outcome: Outcome
    reason: str | None
    session_id: str | None
    call_id: str | None
    tool: str
    rule: str | None
    narrower: bool
    requested_mode: str | None
    session_mode: str | None


def opened(call: ToolCall, verdict: Verdict, refusal: str | None) -> Record:
    requested = call.arguments.get(MODE)
    if not isinstance(requested, str | None):
        requested = "<not a string>"
    return Record(
        time=datetime.now(UTC),
        id=os.urandom(8).hex(),
        outcome="declined" if refusal else "started",
        reason=refusal,
        session_id=call.session_id and _cut(call.session_id, _MAX_ID),
        call_id=call.call_id and _cut(call.call_id, _MAX_ID),
        tool=_cut(call.tool, _MAX_ID),
        rule=verdict.rule,
        narrower=verdict.narrower,
        requested_mode=requested and _cut(requested, _MAX_MODE),
        session_mode=verdict.session_mode and _cut(verdict.session_mode, _MAX_MODE),
    )


def ended(start: Record, outcome: Outcome, reason: str | None) -> Record:
    return msgspec.structs.replace(start, time=datetime.now(UTC), outcome=outcome, reason=reason)


def _cut(text: str, limit: int) -> str:
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    # Strict JSON readers refuse half a surrogate pair, and a model can send one.
    return text.encode(errors="replace").decode()
