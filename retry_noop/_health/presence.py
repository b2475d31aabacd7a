"""Was retry-noop there while DSH ran? To the CI gate, an empty trail is no proof."""

from datetime import UTC, datetime

from .._logs.recent import RecentLogs
from .._logs.window import Window
from .._trail.reader import TrailReader
from .notes import Fault
from .setup import Setup


def absence(setup: Setup, logs: RecentLogs, window: Window) -> Fault | None:
    if not _was_there(setup, window):
        now = datetime.now(UTC)
        if setup.is_absent:
            return Fault(now, "not-installed", "no DSH has loaded it, and it is not installed")
        if setup.loads:
            return Fault(now, "not-loaded", "no DSH has loaded it in that time")
        cause = "no DSH has loaded it, so it was installed only after DSH ran, if at all"
        return Fault(now, "not-loaded", cause)

    turn = logs.latest_turn(window)
    if turn and turn.since and not _was_there(setup, turn):
        return Fault(turn.since, "not-loaded", "DSH ran its latest turn without retry-noop")
    return None


def _was_there(setup: Setup, when: Window) -> bool:
    if any(load.span.overlaps(when) for load in setup.loads):
        return True
    records = TrailReader(setup.home.trail).records()
    return any(when.overlaps(Window(record.time, record.time)) for record in records)
