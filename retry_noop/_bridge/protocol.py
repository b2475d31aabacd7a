"""The JSON lines on the pipe. Each request gets one reply, with the same `id`.

Modules that an earlier release installed go on speaking to the upgraded worker, so fields may be
added here but never changed.
"""

from typing import Any, Literal

from msgspec import Struct

PROTOCOL = 1


class Start(Struct):
    """The worker's one argument."""

    protocol: int
    trail: str
    settings: dict[str, Any]


class Judge(Struct, tag="judge"):
    """A call that carried the fields has failed."""

    id: int
    tool: str
    call_id: str | None
    session_id: str | None
    session_mode: str | None
    fields: dict[str, Any]
    """Stand-ins that DSH would judge as it did the real fields. No justification text crosses."""
    error: str


class Result(Struct, tag="result"):
    """The reissued call has ended."""

    id: int
    error: str | None
    dispatched: bool


class Cancel(Struct, tag="cancel"):
    """The turn was cancelled before the reissued call could end."""

    id: int


class Report(Struct, tag="report"):
    """Asks whether the trail can be written, and what it holds for a session."""

    id: int
    session_id: str | None = None


class Reply(Struct, omit_defaults=True):
    id: int
    action: Literal["reissue", "keep-first", "keep-retry", "show"]
    text: str | None = None
    recorded: bool = False
    fault: str | None = None
    """Why the trail could not be written."""


Request = Judge | Result | Cancel | Report
