"""How the plugin is mounted in a home, and why it is not working."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, Self

from .._contract import FAULT_FILE, REMEDIES
from .._evidence import notes
from .._evidence.notes import Fault, Load
from .._home import Home
from .._install.row import MEND_SETTINGS, Row
from .._policy.settings import Settings
from .._window import Window

Mounter = Literal["install", "dsh_patch"]

_REMEDIES = REMEDIES | {
    "row-broken": 'Mend that, and run "retry-noop install" again.',
    "bad-settings": MEND_SETTINGS,
    "calls-missed": 'Restart DSH. If it goes on, run "retry-noop doctor".',
    "not-installed": 'Run "retry-noop install" before DSH starts, or pass dsh_patch().',
    "not-loaded": "Install it before DSH starts, in the home that DSH uses.",
}


@dataclass(frozen=True)
class State:
    home: Home
    row: Row | None = None
    mounted_by: Mounter | None = None
    settings: Settings | None = None
    """None if the home does not show them. The default stands in for each bad one."""
    loads: tuple[Load, ...] = ()
    """Oldest first."""
    fault: Fault | None = None
    """Why it is not working, if it is mounted and does not."""
    past_fault: Fault | None = None
    """The last one, if the plugin has worked since."""
    is_copy: bool = False
    """Its files were written somewhere else."""
    is_outdated: bool = False
    """The installed relay is not this package's."""

    @property
    def chosen(self) -> Settings:
        return self.settings or Settings()

    @property
    def spans(self) -> list[Window]:
        """When it was loaded. Nobody knows when a killed DSH ended."""
        spans = [Window(load.time, load.ended) for load in self.loads]
        # The relays before 0.3 remove their note as they end, which only its folder's time shows.
        earlier = notes.changed_at(self.home.trail / notes.RUNNING_FOLDER)
        return [Window(None, earlier), *spans] if earlier else spans

    @property
    def covering_since(self) -> datetime | None:
        """From when on no call that these settings cover should have been rejected."""
        times = [span.since or span.until for span in self.spans if span.since or not self.row]
        if self.mounted_by == "install" and not self.is_copy:
            times.append(notes.changed_at(self.home.patch))
        # The fault file last changed as the plugin recovered.
        recovered = notes.changed_at(self.home.trail / FAULT_FILE)
        return max(filter(None, [*times, recovered])) if self.mounted_by and any(times) else None

    def having_missed(self, calls: int, last: datetime) -> Self:
        """With what only DSH's logs show: it rejected calls that the settings cover."""
        ended = self.spans[-1].until if self.spans else None
        if self.mounted_by == "dsh_patch" and ended and ended < last and not self.row:
            return replace(self, mounted_by=None)  # That was another program, with no dsh_patch.
        cause = f"since it was mounted, DSH has rejected calls that its settings cover: {calls:,}"
        return replace(self, fault=self.fault or Fault(last, "calls-missed", cause))


def remedy_for(fault: Fault) -> str:
    return _REMEDIES.get(fault.code, "")


def fault_now(code: str, cause: str) -> Fault:
    return Fault(datetime.now(UTC), code, cause)
