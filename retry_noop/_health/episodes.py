"""How long each fault that a load has noted lasted."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from .._logs.window import Window
from .notes import Fault, Load


class Episode(NamedTuple):
    fault: Fault
    load: Load | None = None
    """The one that noted it. Missed calls have none."""
    ended: datetime | None = None
    """When evidence showed that it was over."""

    @property
    def while_it_cost_calls(self) -> Window:
        end_of_load = self.load.span.until if self.load else self.fault.time
        return Window(self.fault.time, self.fault.ended or end_of_load)

    def explains(self, tool: str, when: Window) -> bool:
        """Whether it is why a call at that time was not rescued."""
        # A killed DSH may have gone on losing calls after the last sign of it.
        end_of_load = self.load.ended if self.load else None
        lasted = Window(self.fault.time, self.fault.ended or end_of_load or self.ended)
        return self.fault.tool in (None, tool) and lasted.overlaps(when)


def noted_episodes(loads: Sequence[Load], until: datetime | None = None) -> list[Episode]:
    """A fault stands until its load works again, or has ended and a later load has no fault."""
    faultless = [load for load in loads if all(fault.ended for fault in load.faults)]
    return [
        Episode(fault, load, fault.ended or _start_of_next(load, faultless))
        for load in loads
        for fault in load.faults
        if until is None or fault.time < until
    ]


def _start_of_next(load: Load, others: Sequence[Load]) -> datetime | None:
    end = load.span.until
    # A second mount in a DSH that was then killed ran beside the first, not after it.
    starts = (other.time for other in others if load.ended or other.process != load.process)
    return next((start for start in starts if end and start >= end), None)
