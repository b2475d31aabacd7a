"""A span of time, open at either end."""

import math
from datetime import datetime
from typing import NamedTuple

COARSE_SECONDS = 2
"""A file's clock is coarser than DSH's: on FAT, by this much."""


class Window(NamedTuple):
    since: datetime | None = None
    until: datetime | None = None

    def holds(self, time: datetime) -> bool:
        since, until = self
        return (since is None or time >= since) and (until is None or time < until)

    def overlaps(self, other: "Window") -> bool:
        """To touch is enough, since a span may be a single moment."""
        since, until = self.milliseconds()
        other_since, other_until = other.milliseconds()
        return since <= other_until and other_since <= until

    def milliseconds(self) -> tuple[float, float]:
        """Both ends, as DSH's logs count time."""
        since = self.since.timestamp() if self.since else -math.inf
        until = self.until.timestamp() if self.until else math.inf
        return since * 1000, until * 1000
