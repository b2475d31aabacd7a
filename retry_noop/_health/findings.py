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
    unchecked: Sequence[str]
    """The evidence that cannot be read, or is gone, in words."""

    @property
    def standing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "standing"]

    @property
    def failing(self) -> list[Finding]:
        """Those that fail the gate."""
        return [finding for finding in self.findings if finding.fails_gate]

    @property
    def fault_code(self) -> str | None:
        """The one thing to know of this home, among many."""
        for finding in self.findings:
            if finding.status != "ended" or finding.fails_gate:
                return finding.code
        if self.setup.loads:
            return None
        return "not-installed" if self.setup.is_absent else "not-loaded"

    @property
    def is_loaded(self) -> bool:
        """Whether a DSH has loaded retry-noop since the install last changed."""
        changes = [note.time for note in self.setup.installs if note.is_change]
        loads = self.setup.loads
        return bool(loads) and (not changes or loads[-1].time >= changes[-1])

    @property
    def is_healthy(self) -> bool:
        is_in_place = bool(self.setup.mounted_by) and not self.setup.is_outdated
        return is_in_place and self.is_loaded and not self.unchecked and not self.fault_code
