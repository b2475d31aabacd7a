"""Was the plugin there while DSH ran? An empty trail means nothing unless it was."""

from datetime import UTC, datetime

from .._bridge.notes import RUNNING_FOLDER, Fault, changed_at
from .._logs.find import newest_session_start
from .._status.state import State, fault_now
from .._window import Window


def absence(state: State, window: Window, has_decisions: bool) -> Fault | None:
    home = state.home
    if not state.mounted_by and not state.is_copy:
        return fault_now("not-installed", f"the plugin is not installed in {home.path}")
    spans = _spans(state)
    if not has_decisions and not any(window.overlaps(start, end or start) for start, end in spans):
        when = " in that time" if spans else ", so it was installed only after DSH ran, if at all"
        return fault_now("not-loaded", f"no DSH has loaded the plugin{when}")
    # Nobody knows when a killed DSH ended.
    if not spans or not max(spans, key=lambda span: span[0])[1]:
        return None
    last_end, began = max(end for _, end in spans if end), newest_session_start(home.sessions)
    if began and began > last_end and window.holds(began):
        return Fault(began, "not-loaded", "DSH ran its latest session without the plugin")
    return None


def _spans(state: State) -> list[tuple[datetime, datetime | None]]:
    now = datetime.now(UTC)
    spans = [
        (load.time, now if not state.is_copy and load.is_alive() else load.ended)
        for load in state.loads
    ]
    # The relays before 0.3 remove their note as they end, which only its folder's time shows.
    if earlier := changed_at(state.home.trail / RUNNING_FOLDER):
        spans.append((earlier, earlier))
    return spans
