"""A tool call and its result, as frozen values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

MODE = "sandbox_permissions"
REASON = "justification"
FIELDS = (MODE, REASON)


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: str
    arguments: Mapping[str, Any]
    call_id: str | None = None
    session_id: str | None = None
    session_mode: str | None = None
    """The session's standing sandbox mode, if the host knows it."""
    reissued: bool = False
    """The loop guard: the listener sets it on a corrected call, and never retries such a call."""

    @property
    def carries_escalation(self) -> bool:
        return MODE in self.arguments or REASON in self.arguments

    def corrected(self) -> Self:
        """A copy without the escalation fields, marked as reissued."""
        arguments = {name: value for name, value in self.arguments.items() if name not in FIELDS}
        return replace(self, arguments=arguments, reissued=True)


@dataclass(frozen=True)
class PossiblyUnconfinedCall(ToolCall):
    """A call whose tool does not offer the fields, though its session has a sandbox.

    Either the tool has a backend of its own that confines nothing, as WSL and SSH plugins give
    `bash`, or another plugin has only hidden the fields. Only its own answer shows which.
    """

    has_answered: bool = True
    """False while the error to judge is only the one that we expect."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    value: Any = None
    error: str | None = None
    """The whole error message, or None if the call succeeded."""
    dispatched: bool = True
    """False if a gate or guard stopped the call before it reached the tool."""
