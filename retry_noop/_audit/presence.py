"""Was the plugin there while DSH ran? An empty trail means nothing unless it was."""

from datetime import datetime

from .._diagnosis.state import State, fault_now
from .._evidence.notes import Fault
from .._window import Window


def absence(
    state: State, window: Window, has_decisions: bool, last_turn: datetime | None
) -> Fault | None:
    if not state.mounted_by and not state.is_copy:
        return fault_now("not-installed", f"the plugin is not installed in {state.home.path}")
    spans = state.spans
    if not has_decisions and not any(span.overlaps(window) for span in spans):
        when = " in that time" if spans else ", so it was installed only after DSH ran, if at all"
        return fault_now("not-loaded", f"no DSH has loaded the plugin{when}")
    if spans and last_turn and not any(span.holds(last_turn) for span in spans):
        return Fault(last_turn, "not-loaded", "DSH ran its latest turn without the plugin")
    return None
