"""The one diagnosis.

Evidence says whether retry-noop did work. It is the notes, the trail and DSH's logs, and holds for
any copy of a home. Probes say whether DSH's next start will work. Only evidence fails the CI gate.
"""

from collections.abc import Iterable
from dataclasses import replace

from .._home import Home
from .._logs.recent import RecentLogs
from .._logs.window import Window
from .episodes import OF_ONE_DSH, Episode, noted_episodes
from .findings import Diagnosis, Finding, Remedy, Status
from .missed import missed_episodes
from .mounting import with_the_mount_in_need
from .notes import Fault
from .presence import absence
from .probes import has_passed, probe
from .remedies import remedy_for
from .setup import Setup, read_setup


def diagnose(
    home: Home,
    window: Window = Window(),  # noqa: B008 - it is immutable
    *,
    is_gate: bool = False,
    starts_worker: bool = False,
) -> Diagnosis:
    """The gate alone needs proof that retry-noop was there.

    `starts_worker` is for a command with time to spare.
    """
    setup = read_setup(home)
    logs = RecentLogs(home, trusts_file_times=setup.has_true_file_times, checks_every_line=is_gate)
    setup = with_the_mount_in_need(setup, logs, window)
    noted = [one for one in noted_episodes(setup) if _began_in_time(one.fault, window)]
    missed = list(missed_episodes(setup, logs, window, noted, is_gate))

    # Only a real start of the worker shows whether a fault of the worker or the trail is mended.
    is_in_doubt = any(not one.ended and one.fault.code not in OF_ONE_DSH for one in noted)
    failed_probes = probe(setup, starts_worker or is_in_doubt)

    findings = [_of_evidence(one, setup, window, failed_probes) for one in [*noted, *missed]]
    findings += [_standing(fault, setup, fails_gate=False) for fault in failed_probes]
    if is_gate and (fault := absence(setup, logs, window)):
        findings.append(_standing(fault, setup, fails_gate=True))
    return Diagnosis(
        setup,
        _worth_showing(findings),
        setup.notes_error
        or next((OSError(0, why, path) for path, why in logs.unread.items()), None),
    )


def _began_in_time(fault: Fault, window: Window) -> bool:
    return window.until is None or fault.time < window.until


def _standing(fault: Fault, setup: Setup, fails_gate: bool) -> Finding:
    remedy = remedy_for(fault.code, setup)
    return Finding(fault.code, fault.cause, fault.time, "standing", remedy, fails_gate, fault.tool)


def _of_evidence(
    episode: Episode, setup: Setup, window: Window, failed_probes: list[Fault]
) -> Finding:
    finding = replace(
        _standing(episode.fault, setup, fails_gate=True), cause=_cause(episode, setup)
    )

    if episode.ended or episode.is_gone:
        words = _how_it_ended(episode)
        is_in_window = window != Window() and episode.while_it_cost_calls.overlaps(window)
        return replace(finding, status="ended", remedy=Remedy(words), fails_gate=is_in_window)
    if _was_uninstalled(episode, setup):
        return replace(finding, status="ended", remedy=Remedy("It has been uninstalled since."))
    if _is_mended(episode, setup, failed_probes):
        return replace(finding, status="mended", remedy=Remedy("Start DSH again, to prove it."))
    return replace(finding, remedy=_remedy(episode, setup, failed_probes))


def _cause(episode: Episode, setup: Setup) -> str:
    fault, load = episode.fault, episode.load
    if not load:
        return fault.cause
    if load.is_running and any(one.is_running and one.pid != load.pid for one in setup.loads):
        return f"{fault.cause}, in the DSH with pid {load.pid}"
    if fault.code in OF_ONE_DSH and load.program:
        return f"{fault.cause}, in {load.program}"
    return fault.cause


def _how_it_ended(episode: Episode) -> str:
    if episode.is_gone:
        return "That DSH or that install is gone."
    # A new load does not try a call, so it proves less than a rescue does.
    return (
        "It has worked since." if episode.fault.ended else "DSH has loaded retry-noop again since."
    )


def _was_uninstalled(episode: Episode, setup: Setup) -> bool:
    if episode.load and episode.load.is_sdk:
        return False
    last = setup.installs[-1] if setup.installs else None
    if setup.mounted_by or not last or last.config is not None:
        return False
    # An earlier release noted no uninstall, but it cleared every other kind of fault.
    if last.trail is None and episode.fault.code not in OF_ONE_DSH:
        return False
    return last.time >= episode.fault.time


def _is_mended(episode: Episode, setup: Setup, failed_probes: list[Fault]) -> bool:
    if episode.load:
        return has_passed(episode.fault, episode.load, setup, failed_probes)
    # Calls were missed, and `install` has put something right since.
    if failed_probes or not setup.own_row or not setup.installs:
        return False
    return setup.installs[-1].time > episode.fault.time


def _remedy(episode: Episode, setup: Setup, failed_probes: list[Fault]) -> Remedy:
    code, load = episode.fault.code, episode.load
    if not load:
        # No restart brings a row back, or mends it.
        if setup.is_absent:
            return remedy_for("not-installed", setup)
        return remedy_for(failed_probes[0].code if failed_probes else code, setup)

    remedy = remedy_for(episode.fault.remedy or code, setup, load.is_sdk)
    is_another_dsh_in_use = setup.loads[-1].command != load.command
    if code in OF_ONE_DSH and is_another_dsh_in_use and not load.is_running:
        hint = f"If you no longer run that DSH, delete {load.file}"
        return remedy._replace(text=f"{remedy.text} {hint}")
    return remedy


def _worth_showing(findings: Iterable[Finding]) -> list[Finding]:
    """One of each kind. Of those that have ended and fail no gate, only the last."""
    ranks: list[Status] = ["standing", "mended", "ended"]
    by_urgency = sorted(
        findings,
        key=lambda one: (ranks.index(one.status), not one.fails_gate, -one.time.timestamp()),
    )
    kinds: dict[tuple[str, str | None], Finding] = {}
    for finding in by_urgency:
        kind = finding.code, finding.tool
        shown = kinds.setdefault(kind, finding)
        if finding.fails_gate:
            kinds[kind] = replace(shown, fails_gate=True)

    current = [one for one in kinds.values() if one.status != "ended" or one.fails_gate]
    return current or list(kinds.values())[:1]
