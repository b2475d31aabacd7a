"""What a diagnosis holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from .setup import Setup

Status = Literal["standing", "mended", "ended"]
"""`mended` means that the cause is gone, but no DSH has shown since that retry-noop works."""


class Remedy(NamedTuple):
    text: str
    command: str | None = None


@dataclass(frozen=True)
class Finding:
    code: str
    cause: str
    time: datetime
    status: Status
    remedy: Remedy
    """For a fault that has ended, how it did."""
    fails_gate: bool
    tool: str | None = None

    def as_json(self) -> dict[str, object]:
        recovered = self.status == "ended"
        return {"time": self.time, "code": self.code, "cause": self.cause, "recovered": recovered}


@dataclass(frozen=True)
class Diagnosis:
    setup: Setup
    findings: Sequence[Finding]
    """What is worth showing, the most pressing first."""
    unread: OSError | None = None
    """Why a part of the evidence could not be read."""

    @property
    def standing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "standing"]

    @property
    def fails_gate(self) -> bool:
        return any(finding.fails_gate for finding in self.findings)
