"""Finds the rejections in DSH's logs that retry-noop should have rescued, and never saw."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from .._logs.recent import RecentLogs
from .._logs.tally import RejectedCall
from .._logs.window import Window
from .._policy.decision import decide
from .._policy.settings import Settings, settings_in
from .._trail.reader import TrailReader
from .._trail.record import id_as_recorded
from .episodes import Episode
from .notes import Fault, Install, Load
from .setup import Setup

# A record is written a moment after DSH's rejection, and by another process's clock.
_MARGIN = timedelta(seconds=1)


def missed_episodes(
    setup: Setup, logs: RecentLogs, window: Window, noted: Sequence[Episode], is_gate: bool
) -> Iterator[Episode]:
    """At most two: the calls that no later evidence has made up for, and the others."""
    in_force = _InForce(setup, is_one_job=is_gate and window.since is not None)
    since = _first_time_that_matters(setup, window)
    if since is None:
        return

    def is_unexplained(rejected: RejectedCall) -> bool:
        if any(episode.explains(rejected.call.tool, rejected.when) for episode in noted):
            return False
        return in_force.covers(rejected)

    rejected = logs.rejected_calls(Window(since, window.until), is_unexplained)
    if not rejected:
        return
    missed, last_rescues = _without_decisions(rejected, setup)

    latest_load = _start_of_latest_load(setup)
    standing: list[RejectedCall] = []
    ended: list[RejectedCall] = []
    for call in missed:
        fresh_starts = [latest_load, last_rescues.get(id_as_recorded(call.call.session_id))]
        is_over = any(time and time > call.began for time in fresh_starts)
        (ended if is_over else standing).append(call)
    if ended:
        fault = _fault(ended)
        if latest_load is None or latest_load <= fault.time:
            fault = replace(fault, ended=fault.time)  # A rescue in its session has ended it.
        yield Episode(fault, ended=fault.time)
    if standing:
        yield Episode(_fault(standing))


class _InForce:
    """The settings that should have rescued a call at any one time."""

    def __init__(self, setup: Setup, is_one_job: bool) -> None:
        self._is_one_job = is_one_job
        self._loads = [(load.span, _settings(load.config)) for load in setup.loads]
        # A load shows the row as it was, also after an edit by hand.
        of_the_row = [note for note in setup.notes if isinstance(note, Install) or note.is_of_row]
        self._changes = [(note.time, _settings(note.config)) for note in of_the_row]
        self._mounts = [note for note in setup.notes if note.config]

    def covers(self, rejected: RejectedCall) -> bool:
        for settings in filter(None, self._at(rejected.began)):
            decision = decide(rejected.call, rejected.error, settings)
            if decision and not decision.refusal:
                return True
        return False

    def _at(self, time: datetime) -> list[Settings | None]:
        if loaded := [settings for span, settings in self._loads if span.holds(time)]:
            return loaded
        installed = [settings for changed, settings in self._changes if changed <= time]
        if installed and installed[-1]:
            return installed[-1:]
        return [self._expected_of_a_job(time)] if self._is_one_job else []

    def _expected_of_a_job(self, time: datetime) -> Settings | None:
        """A person may run DSH before the install, or without `dsh_patch`. A CI job may not."""
        earlier = [note for note in self._mounts if note.time <= time]
        if not earlier:
            return _settings(self._mounts[0].config)
        latest = earlier[-1]
        return _settings(latest.config) if isinstance(latest, Load) and latest.is_sdk else None


def _first_time_that_matters(setup: Setup, window: Window) -> datetime | None:
    """What was missed before the latest load is over, and matters only to a window."""
    oldest = next((note.time for note in setup.notes if note.config), None)
    if oldest is None:
        return None
    if window != Window():
        return window.since or oldest
    return _start_of_latest_load(setup) or oldest


def _start_of_latest_load(setup: Setup) -> datetime | None:
    return max((load.time for load in setup.loads if load.config), default=None)


def _without_decisions(
    rejected: list[RejectedCall], setup: Setup
) -> tuple[list[RejectedCall], dict[str | None, datetime]]:
    """The calls of which the trail says nothing, and the last rescue in each of their sessions."""
    by_ids: dict[tuple[str | None, str | None], list[RejectedCall]] = {}
    for one in rejected:
        ids = id_as_recorded(one.call.session_id), id_as_recorded(one.call.call_id)
        by_ids.setdefault(ids, []).append(one)
    sessions = {session for session, _ in by_ids}

    last_rescues: dict[str | None, datetime] = {}
    decided: set[int] = set()
    for record in TrailReader(setup.home.trail).records():
        if record.outcome == "rescued" and record.session_id in sessions:
            last_rescues[record.session_id] = record.time
        # Gateways repeat call ids, so a record also has to be from the time of the call.
        for one in by_ids.get((record.session_id, record.call_id), ()):
            if one.began - _MARGIN <= record.time <= one.answered + _MARGIN:
                decided.add(id(one))
    return [one for one in rejected if id(one) not in decided], last_rescues


def _fault(calls: Sequence[RejectedCall]) -> Fault:
    cause = f"DSH has rejected calls that the settings cover, and nothing saw them: {len(calls):,}"
    return Fault(max(call.began for call in calls), "calls-missed", cause)


def _settings(config: dict[str, Any] | None) -> Settings | None:
    return settings_in(config) if config else None
