"""The one diagnosis.

Evidence says whether retry-noop did work. It is the notes, the trail and DSH's logs, and holds for
any copy of a home. Probes say whether DSH's next start will work. Only evidence fails the CI gate.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from .._home import Home
from .._install.row import worker_in
from .._logs.recent import RecentLogs
from .._logs.window import Window
from .._trail.reader import TrailReader
from .advice import remedy_for
from .episodes import Episode, noted_episodes
from .findings import Diagnosis, Finding, Remedy, Status
from .missed import missed_episodes
from .notes import Fault, end_of_the_present, is_past
from .probes import fault_now, missing_file_of, past_exposures, probe
from .setup import Setup, read_setup

_ALL_TIME = Window()
_SIGNS_OF_NO_RELAY = ("calls-missed", "not-installed", "not-loaded")
_MENDED_BY_A_MOVE = (
    "worker-exposed",
    "worker-python-exposed",
    "worker-copy-exposed",
    "worker-hidden",
)
_CAUSES_OF_NO_RELAY = ("row-broken", "modules-missing")


def diagnose(
    home: Home, window: Window = _ALL_TIME, *, is_gate: bool = False, tried: Iterable[Fault] = ()
) -> Diagnosis:
    """The gate alone needs proof that retry-noop was there.

    `tried` is what a real start of the worker has shown, for a command that makes one.
    """
    setup = read_setup(home)
    logs = RecentLogs(home, setup.has_true_file_times, checks_every_line=is_gate)
    until = min(filter(None, [window.until, end_of_the_present()]))
    # With no window, the question is how things have stood since the latest load.
    since = setup.loads[-1].time if window == _ALL_TIME and setup.loads else window.since
    dropped_until = TrailReader(home.trail).dropped_until()
    records_gone = name_if_gone(f"records in {home.trail}", dropped_until, since)
    notes_gone = name_if_gone(f"notes of loads in {home.trail}", setup.pruned_until, since)

    episodes = noted_episodes(setup.loads, window.until)
    if setup.notes:
        # A person may well run DSH before the install. A CI job may not.
        first = since if is_gate and since else setup.notes[0].time
        starts = [first, since, dropped_until, setup.pruned_until]
        judged = Window(max(filter(is_past, filter(None, starts)), default=None), until)
        episodes += missed_episodes(setup, logs, judged, list(episodes))

    probed = [*probe(setup), *tried]
    findings = [_standing(fault, setup, fails_gate=False) for fault in probed]
    for episode in sorted(episodes, key=lambda one: one.fault.time, reverse=True):
        findings.append(_of_evidence(episode, setup, window, probed))
    # After the evidence, since a load that was refused knows the better remedy.
    findings += [_standing(fault, setup, fails_gate=False) for fault in past_exposures(setup)]
    # Missed calls say more than the absence behind them, and a pruned note is no absence.
    has_missed = any(not one.load and not one.ended for one in episodes)
    if is_gate and not has_missed and not notes_gone:
        absences = _absences(setup, logs, Window(window.since, until))
        findings += [_standing(fault, setup, fails_gate=True) for fault in absences]

    unread = setup.unread | logs.unread
    unchecked = [f"{path} cannot be read ({why})" for path, why in unread.items()]
    return Diagnosis(setup, _one_for_each_cause(findings), [*unchecked, *records_gone, *notes_gone])


def name_if_gone(what: str, until: datetime | None, since: datetime | None) -> list[str]:
    """Nothing if all that is gone lies before the time that was asked about."""
    if until is None or not is_past(until) or (since and until <= since):
        return []
    whole_from = (until + timedelta(seconds=1)).astimezone().strftime("%Y-%m-%dT%H:%M:%S")
    return [f"the oldest {what} are gone, and the rest reach back only to --since {whole_from}"]


def _absences(setup: Setup, logs: RecentLogs, window: Window) -> Iterator[Fault]:
    """To the gate, an empty trail is no proof that retry-noop was there while DSH ran."""

    def was_there(when: Window) -> bool:
        return any(load.span.overlaps(when) for load in setup.loads)

    if was_there(window):
        turn = logs.latest_turn(window)
        if turn and turn.since and not was_there(turn):
            yield Fault(turn.since, "not-loaded", "DSH ran its latest turn without retry-noop")
    elif setup.is_absent:
        yield fault_now("not-installed", "no DSH has loaded it, and it is not installed")
    elif setup.loads:
        yield fault_now("not-loaded", "no DSH has loaded it in that time")
    else:
        cause = "no DSH has loaded it, so it was installed only after DSH ran, if at all"
        yield fault_now("not-loaded", cause)


def _standing(fault: Fault, setup: Setup, fails_gate: bool, is_sdk: bool = False) -> Finding:
    name = fault.remedy or fault.code
    if name == "calls-missed" and setup.mounted_by != "install":
        name = "not-installed"  # No restart brings a row back.
    remedy = remedy_for(name, setup, is_sdk)
    return Finding(fault.code, fault.cause, fault.time, "standing", remedy, fails_gate, fault.tool)


def _of_evidence(
    episode: Episode, setup: Setup, window: Window, probed: Sequence[Fault]
) -> Finding:
    fault, load = episode.fault, episode.load
    is_sdk = load is not None and load.is_sdk
    finding = _standing(fault, setup, fails_gate=True, is_sdk=is_sdk)
    finding = replace(finding, cause=_cause(episode, setup))

    if episode.ended:
        is_in_window = window != _ALL_TIME and episode.while_it_cost_calls.overlaps(window)
        # A new load does not try a call, so it proves less than a rescue does.
        how = "It has worked since." if fault.ended else "DSH has loaded retry-noop again since."
        return replace(finding, status="ended", remedy=Remedy(how), fails_gate=is_in_window)
    later_installs = [note for note in setup.installs if note.time >= fault.time]
    if later_installs and later_installs[-1].config is None and not (setup.row or is_sdk):
        return replace(finding, status="ended", remedy=Remedy("It has been uninstalled since."))
    if setup.mounted_by and not setup.is_copy and not probed and _is_mended(episode, setup):
        return replace(finding, status="mended", remedy=Remedy("Start DSH again, to prove it."))
    return finding


def _cause(episode: Episode, setup: Setup) -> str:
    fault, load = episode.fault, episode.load
    running = {one.pid for one in setup.loads if one.is_running}
    if load and load.is_running and len(running) > 1:
        return f"{fault.cause}, in the DSH with pid {load.pid}"
    if load and load.program and fault.code in ("host-changed", "tool-not-rescued"):
        return f"{fault.cause}, in {load.program}"
    return fault.cause


def _is_mended(episode: Episode, setup: Setup) -> bool:
    """For a home whose probes have all passed."""
    fault, load = episode.fault, episode.load
    later_installs = [note for note in setup.installs if note.time > fault.time]
    if not load:
        return bool(setup.own_row) and any(note.is_change for note in later_installs)
    if fault.code == "trail-unwritable":
        # A running load tries its trail every second. A disk that has failed may pass a probe.
        return not load.is_running and not fault.remedy
    if not fault.code.startswith("worker-"):
        return fault.code == "bad-settings"

    worker_then = worker_in(load.config)
    worker_now = setup.row.worker if setup.row and not load.is_sdk else worker_then
    if fault.remedy in _MENDED_BY_A_MOVE:
        return worker_now != worker_then
    if fault.code == "worker-missing" and fault.remedy in (None, "worker-python-gone"):
        return worker_now is not None and not missing_file_of(worker_now)
    # No probe shows the rest, but `install` has started the worker.
    return bool(later_installs) and not load.is_sdk


def _one_for_each_cause(findings: Sequence[Finding]) -> list[Finding]:
    """The first that is most pressing stands for the others. Of those that are over, only one."""
    causes = (one.code for one in findings if one.code in _CAUSES_OF_NO_RELAY)
    why_no_relay = next(causes, "unknown")
    ranks: list[Status] = ["standing", "mended", "ended"]

    by_cause: dict[tuple[str, str | None], Finding] = {}
    for finding in sorted(findings, key=lambda one: ranks.index(one.status)):
        code = why_no_relay if finding.code in _SIGNS_OF_NO_RELAY else finding.code
        cause = "worker" if code.startswith("worker-") else code, finding.tool
        shown = by_cause.setdefault(cause, finding)
        if finding.fails_gate:
            by_cause[cause] = replace(shown, fails_gate=True)

    current = [one for one in by_cause.values() if one.status != "ended" or one.fails_gate]
    return current or list(by_cause.values())[:1]
