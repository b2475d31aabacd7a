"""The JSON lines on the pipe. Each request gets one reply, with the same `id`.

A relay only ever talks to the worker of its own build, so these may change freely.
"""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, structs

from .._policy.calls import PossiblyUnconfinedCall, ToolCall
from .._policy.rules import Bar
from .._trail.disk import DiskError
from .._trail.record import Record


class Start(Struct):
    """The worker's one argument."""

    trail: str
    settings: dict[str, Any]
    is_dsh_patch: bool = False
    real_trail: str | None = None
    """For a confined worker, whose sandbox may hide a link on the way to `trail`."""

    @property
    def folder(self) -> Path:
        return Path(self.real_trail or self.trail)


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
    may_be_unconfined: bool = False

    @property
    def call(self) -> ToolCall:
        kind = PossiblyUnconfinedCall if self.may_be_unconfined else ToolCall
        return kind(self.tool, self.fields, self.call_id, self.session_id, self.session_mode)

    def dated(self, record: Record) -> Record:
        """A late record gets the time of its call, by which `audit --calls` finds that call."""
        is_late = self.time and record.time - self.time > timedelta(seconds=0.5)
        return structs.replace(record, time=self.time) if is_late else record


class Forecast(Facts, tag="forecast"):
    """Would a rule cover these fields in this mode?"""


class Judge(Facts, tag="judge"):
    """The call has failed, and can be reissued."""

    error: str
    withheld: bool = False
    """The relay cancelled a request for approval that the first attempt made."""
    is_forecast: bool = False
    """There was no first attempt, and the error is the one that the forecast gave."""
    record_id: str | None = None
    """An earlier worker has recorded this retry's start, and has lost the trail since."""


class Answer(Struct):
    error: str | None


class Ending(Facts, tag="ending"):
    """The call has ended, with no retry of ours."""

    corrected: bool
    """The gates saw it without the fields."""
    error: str | None
    """How the wrappers ended it."""
    overruled: bool
    """That was their own doing."""
    reached: bool = True
    """It came through the wrappers."""
    first: Answer | None = None
    """The tool's, if it was given the fields."""
    bar: Bar | None = None
    cancelled: bool = False


class Result(Struct, tag="result"):
    """The reissued call has ended."""

    id: int
    error: str | None


class Cancel(Struct, tag="cancel"):
    """The turn was cancelled before the reissued call could end, or that call never began."""

    id: int
    bar: Bar | None = None
    """Why it never began, if not for a cancelled turn."""


class Report(Struct, tag="report"):
    """Asks whether the trail can be written, and what it holds for a session."""

    id: int
    session_id: str | None = None


Action = Literal[
    "correct", "leave", "reissue", "keep-first", "no-rejection", "keep-retry", "noted", "show"
]


class ToolFault(Struct):
    why: str
    lasts: bool
    """A later rescue of that tool does not end it."""


class TrailFault(Struct):
    """Why the trail could not be written."""

    why: str
    remedy: str | None = None
    """If it is not that of its code."""

    @classmethod
    def of(cls, error: OSError) -> "TrailFault":
        return cls(str(error), "trail-disk" if isinstance(error, DiskError) else None)


class Reply(Struct, omit_defaults=True):
    id: int
    action: Action
    narrower: bool = False
    rejection: str | None = None
    """What DSH says to them."""
    record_id: str | None = None
    """That of the retry which it allows."""
    text: str | None = None
    advice: str | None = None
    fault: TrailFault | None = None
    tool_fault: ToolFault | None = None
    """The call was declined for a reason that the relay must note as a fault of its tool."""


Request = Forecast | Judge | Ending | Result | Cancel | Report
