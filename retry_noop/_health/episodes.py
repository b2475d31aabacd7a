"""When each fault that a load has noted came to an end."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from .._logs.window import Window
from .notes import Fault, Load
from .setup import Setup

OF_ONE_DSH = ("host-changed", "tool-not-rescued")
"""Another DSH that works says nothing of these."""


@dataclass(frozen=True)
class Episode:
    fault: Fault
    load: Load | None = None
    """The one that noted it. Missed calls have none."""
    ended: datetime | None = None
    """When evidence showed that it was over."""
    is_gone: bool = False
    """The DSH or the build that had it no longer exists."""

    @property
    def while_it_cost_calls(self) -> Window:
        end_of_load = self.load.span.until if self.load else self.fault.time
        return Window(self.fault.time, self.fault.ended or end_of_load)

    def explains(self, tool: str, when: Window) -> bool:
        """Whether it is why a call at that time was not rescued."""
        is_affected = self.fault.tool in (None, tool)
        # A killed DSH may have gone on losing calls after the last sign of it.
        end_of_load = self.load.ended if self.load else None
        began = self.fault.maybe_since or self.fault.time
        lasted = Window(began, self.fault.ended or end_of_load or self.ended)
        return is_affected and lasted.overlaps(when)


def noted_episodes(setup: Setup) -> Iterator[Episode]:
    for load in setup.loads:
        # It gets no call, so its faults cost none.
        if setup.is_overridden(load):
            continue
        for fault in load.faults:
            ended = fault.ended or _start_of_next_load(fault, load, setup)
            yield Episode(fault, load, ended, not ended and _is_gone(fault, load, setup))


def _start_of_next_load(fault: Fault, load: Load, setup: Setup) -> datetime | None:
    """When the next load began. If that one has a fault too, its own note says so."""
    end = load.span.until
    if end is None:
        return None
    for later in setup.loads:
        if later is load or not later.config or later.time < end:
            continue
        # A second mount in a DSH that was then killed ran beside this one, not after it.
        if not load.ended and later.process == load.process:
            continue
        if fault.code not in OF_ONE_DSH or later.command == load.command:
            return later.time
    return None


def _is_gone(fault: Fault, load: Load, setup: Setup) -> bool:
    if fault.code not in OF_ONE_DSH or load.is_running or setup.is_copy:
        return False
    row = setup.own_row
    if row and not load.is_sdk and load.config.get("build") != row.config.get("build"):
        return True
    # Where its Python is missing too, the home is being judged on another machine.
    is_same_machine = os.path.exists(str(load.config.get("python")))  # noqa: PTH110 - never raises
    return is_same_machine and load.program is not None and not load.program.exists()
