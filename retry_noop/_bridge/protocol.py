"""The JSON lines on the pipe. Each request gets one reply, with the same `id`.

Modules that an earlier release installed go on speaking to the upgraded worker, so requests and
fields may be added here but never changed. Protocol 1 has no `forecast`, `decline` or `note`.
"""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct, structs

from .._policy.calls import ToolCall
from .._policy.rules import Bar
from .._trail.record import Record


class Start(Struct):
    """The worker's one argument."""

    protocol: int
    trail: str
    settings: dict[str, Any]


class Facts(Struct, kw_only=True):
    """A call that carried the fields."""

    id: int
    tool: str
    call_id: str | None
    session_id: str | None
    session_mode: str | None
    fields: dict[str, Any]
    """Stand-ins that DSH would judge as it did the real fields. No justification text crosses."""
    time: datetime | None = None

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.tool, self.fields, self.call_id, self.session_id, self.session_mode)

    def dated(self, record: Record) -> Record:
        """A late record gets the time of its call, by which `audit --calls` finds that call."""
        is_late = self.time and record.time - self.time > timedelta(seconds=0.5)
        return structs.replace(record, time=self.time) if is_late else record


class Forecast(Facts, tag="forecast"):
    """Would a rule cover these fields in this mode?"""


class Judge(Facts, tag="judge"):
    """The call has failed, and can be reissued."""

    error: str


class Decline(Facts, tag="decline"):
    """The call has failed, and cannot be reissued."""

    error: str | None
    """None if the modules ended it themselves, after the gates saw it without the fields."""
    reason: Bar


class Note(Facts, tag="note"):
    """A wrapper has answered the corrected call, or run it, with no retry of ours."""

    error: str | None
    cancelled: bool
    first_error: str | None = None
    """What the tool said to the fields, if it got them."""


class Result(Struct, tag="result"):
    """The reissued call has ended."""

    id: int
    error: str | None
    dispatched: bool = True
    """Only under protocol 1 could a gate stop it."""


class Cancel(Struct, tag="cancel"):
    """The turn was cancelled before the reissued call could end, or the mode changed first."""

    id: int
    mode_changed: bool = False


class Report(Struct, tag="report"):
    """Asks whether the trail can be written, and what it holds for a session."""

    id: int
    session_id: str | None = None


class Reply(Struct, omit_defaults=True):
    id: int
    action: Literal["correct", "leave", "reissue", "keep-first", "keep-retry", "noted", "show"]
    widens: bool = False
    """The fields to correct would be a real escalation, if a tool accepted them."""
    text: str | None = None
    advice: str | None = None
    recorded: bool = False
    fault: str | None = None
    """Why the trail could not be written."""


Request = Forecast | Judge | Decline | Note | Result | Cancel | Report
