"""Finds the rejections in DSH's logs that retry-noop should have rescued, and never saw."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from .._logs.recent import RecentLogs
from .._logs.tally import RejectedCall
from .._logs.window import Window
from .._policy.decision import decide
from .._policy.settings import Settings, settings_in
from .._trail.reader import TrailReader
from .._trail.record import id_as_recorded
from .episodes import Episode
from .notes import Fault, is_past
from .setup import Setup

# A record is written a moment after DSH's rejection, and by another process's clock.
_MARGIN = timedelta(seconds=1)


def missed_episodes(
    setup: Setup, logs: RecentLogs, window: Window, noted: Sequence[Episode]
) -> Iterator[Episode]:
    """At most two: the calls that no later evidence has made up for, and the others."""
    in_force = _InForce(setup)

    def is_unexplained(rejected: RejectedCall) -> bool:
        if any(episode.explains(rejected.call.tool, rejected.when) for episode in noted):
            return False
        return in_force.covers(rejected)

    rejected = logs.rejected_calls(window, is_unexplained)
    if not rejected:
        return
    trail = _Decisions(setup, rejected)
    latest_load = setup.loads[-1].time if setup.loads else None
    standing, ended = [], []
    for one in rejected:
        if trail.has_one_for(one):
            continue
        fresh_starts = [latest_load, trail.last_rescues.get(_ids_of(one)[0])]
        if any(time and time > one.began for time in fresh_starts):
            ended.append(one)
        else:
            standing.append(one)
    if ended:
        fault = _fault(ended)
        if latest_load is None or latest_load <= fault.time:
            fault = replace(fault, ended=fault.time)  # A rescue in its session has ended it.
        yield Episode(fault, ended=fault.time)
    if standing:
        yield Episode(_fault(standing))


class _InForce:
    """The settings that should have rescued a call at any one time."""

    def __init__(self, setup: Setup) -> None:
        self._loads = [(load.span, settings_in(load.config)) for load in setup.loads]
        self._changes = [
            (note.time, None if note.config is None else settings_in(note.config))
            for note in setup.notes
        ]

    def covers(self, rejected: RejectedCall) -> bool:
        for settings in filter(None, self._at(rejected.began)):
            decision = decide(rejected.call, rejected.error, settings)
            if decision and not decision.refusal:
                return True
        return False

    def _at(self, time: datetime) -> Sequence[Settings | None]:
        if loaded := [settings for span, settings in self._loads if span.holds(time)]:
            return loaded
        earlier = [settings for changed, settings in self._changes if changed <= time]
        # Only the gate asks about the time before the first note: a job may not run DSH then.
        return earlier[-1:] or [settings for _, settings in self._changes[:1]]


class _Decisions:
    """What the trail holds of these calls and their sessions."""

    def __init__(self, setup: Setup, rejected: Sequence[RejectedCall]) -> None:
        self.last_rescues: dict[str | None, datetime] = {}
        self._times: dict[tuple[str | None, str | None], list[datetime]] = {
            _ids_of(one): [] for one in rejected
        }
        sessions = {session for session, _ in self._times}
        for record in TrailReader(setup.home.trail).records():
            if record.session_id not in sessions:
                continue
            if record.outcome == "rescued" and is_past(record.time):
                self.last_rescues[record.session_id] = record.time
            self._times.get((record.session_id, record.call_id), []).append(record.time)
        for times in self._times.values():
            times.sort()

    def has_one_for(self, rejected: RejectedCall) -> bool:
        """Gateways repeat call ids, so a record also has to be from the time of the call."""
        times = self._times[_ids_of(rejected)]
        first = bisect_left(times, rejected.began - _MARGIN)
        return first < len(times) and times[first] <= rejected.answered + _MARGIN


def _ids_of(rejected: RejectedCall) -> tuple[str | None, str | None]:
    return id_as_recorded(rejected.call.session_id), id_as_recorded(rejected.call.call_id)


def _fault(calls: Sequence[RejectedCall]) -> Fault:
    cause = f"DSH has rejected calls that the settings cover, and nothing saw them: {len(calls):,}"
    return Fault(max(call.began for call in calls), "calls-missed", cause)
