"""`scan`."""

import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import click

from .._errors import UserError
from .._health.advice import Advice, advise
from .._health.diagnose import diagnose
from .._health.findings import Diagnosis
from .._health.running import describe_pids, loaded_by
from .._home import TRAIL_FOLDER
from .._logs.scan import Scan
from .._logs.tally import Tally
from . import options
from .output import count_of, cut, say, say_json, say_table
from .status import explain, name_the_other_home, say_advice, show_diagnosis

_HEADINGS = {
    "by_rule": "rule that would rescue",
    "not_rescuable": "left to DSH",
    "by_tool": "tool",
    "by_model": "model",
}
_WORST_SESSIONS = 5
_FOR_THESE_CALLS = "To keep such calls from being rejected"
_FOR_LATER_CALLS = (
    "A model that sends these two arguments often goes on to forms of them that DSH rejects. "
    "To have those rescued"
)
_COVERED = "retry-noop in {home} already covers these calls."
_NOTHING_TO_RESCUE = "The calls that were read for {home} hold nothing that still needs a rescue."


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--fix", is_flag=True, help="Run the install command that it advises.")
@options.since_option
@options.until_option
@options.json_option
@options.homes_option
def scan(
    paths: tuple[Path, ...],
    named: tuple[str, ...],
    fix: bool,
    since: Sequence[datetime],
    until: Sequence[datetime],
    as_json: bool,
) -> None:
    """Count the rejections in DSH's session logs: do you need this?

    Reads the logs, folders or exported ZIP files named, or else the DSH home's sessions. Without
    --fix it changes nothing.
    """
    # A home that has retry-noop is judged by its own settings, however it is named.
    has_own_settings = bool(paths) and all((path / TRAIL_FOLDER).is_dir() for path in paths)
    homes = options.homes_named(named or [str(path) for path in paths if has_own_settings])
    for home in homes:
        options.refuse_a_folder_of_homes(home)
    window = options.window_of(since, until)
    found = Scan(homes, paths, window)
    results = []
    with click.progressbar(
        length=found.size,
        label="Reading logs",
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
        update_min_steps=max(found.size // 100, 1),  # To redraw for each log would be slow.
    ) as bar:
        for home in homes:
            diagnosis = diagnose(home, window)
            tally = found.read(home, bar.update)
            advice = advise(diagnosis, tally.needs(), expects_more=tally.has_fields)
            results.append(_Result(diagnosis, tally, advice))
    total = Tally.of(result.tally for result in results)

    if as_json:
        _show_json(found, total, results)
    else:
        _show(found, total)
    for result in results:
        show_diagnosis(result.diagnosis, () if as_json else result.advice)
        if not as_json:
            _conclude(result, has_read=bool(found.logs))
    if paths and not found.logs:
        raise UserError("no session log could be read at the paths named")
    if fix:
        _fix(results)
    if not paths:
        name_the_other_home(homes[0])


class _Result(NamedTuple):
    diagnosis: Diagnosis
    tally: Tally
    advice: list[Advice]


def _conclude(result: _Result, has_read: bool) -> None:
    diagnosis, tally, advice = result
    setup = diagnosis.setup
    has_gap = any(one.gap.is_open or one.gap.refuses_narrower for one in advice)
    lacks_an_install = setup.is_absent and tally.has_fields
    if has_read and not (diagnosis.standing or has_gap or lacks_an_install):
        say()
        say((_COVERED if tally.needs() else _NOTHING_TO_RESCUE).format(home=setup.home.path))
    if has_read and setup.is_absent:
        say()
        say(f"retry-noop is not installed in {setup.home.path}")
    if setup.own_row:
        _, behind = loaded_by(setup.home, setup.row)
        if behind:
            say(f"Restart {describe_pids(behind)}: it still runs an earlier install.")
    say_advice(setup, advice, _FOR_THESE_CALLS if tally.needs() else _FOR_LATER_CALLS)


def _fix(results: Sequence[_Result]) -> None:
    from .install import install_and_tell  # Slow, and only --fix needs it.

    unfinished = []
    for diagnosis, _, advice in results:
        home = diagnosis.setup.home
        for one in advice:
            if one.options is not None:
                say()
                diagnosis = install_and_tell(home, one.options)
        if not any(one.command for one in advice):
            say(f"Nothing was changed in {home.path}")
        is_for_the_user = any(one.command and one.options is None for one in advice)
        if diagnosis.standing or is_for_the_user:
            unfinished.append(str(home.path))
    if unfinished:
        homes = ", ".join(unfinished)
        raise UserError(f"--fix cannot do all that is needed for {homes}; see above")


def _show_json(found: Scan, tally: Tally, results: Sequence[_Result]) -> None:
    commands = dict.fromkeys(
        one.command for result in results for one in result.advice if one.command
    )
    report: dict[str, object] = {
        "sessions": tally.sessions,
        "tool_calls": tally.tool_calls,
        "rejected_calls": tally.rejections.total(),
        **tally.breakdowns(),
        "longest_run": tally.longest_run,
        "refused_escalations": tally.refused_escalations,
        "install_command": "; ".join(commands) or None,
        "skipped": [{"path": path, "cause": why} for path, why in found.skipped.items()],
        "damaged": [{"path": path, "cause": why} for path, why in found.damaged.items()],
    }
    faults = {
        str(diagnosis.setup.home.path): diagnosis.standing[0].as_json()
        for diagnosis, _, _ in results
        if diagnosis.standing
    }
    if faults:
        report["faults"] = faults
    say_json(report)


def _show(found: Scan, tally: Tally) -> None:
    if found.logs:
        say(f"{count_of(tally.tool_calls, 'tool call')} in {count_of(tally.sessions, 'session')}.")
    elif not found.skipped:
        say("No session log was read. If yours are elsewhere, name their folder.")
    if rejected := tally.rejections.total():
        say(f"Rejected over sandbox_permissions or justification: {rejected:,}")
        say(f"Longest run of rejections: {tally.longest_run:,}")
        breakdowns = tally.breakdowns()
        for name, heading in _HEADINGS.items():
            if counts := breakdowns[name]:
                say_table([heading, "calls"], ([cut(key), n] for key, n in counts.items()))
        worst = tally.by_session.most_common(_WORST_SESSIONS)
        say_table(["worst sessions", "calls"], ([cut(key, 128), n] for key, n in worst))
        explain(breakdowns["not_rescuable"])
    elif tally.has_fields:
        say("Calls carried sandbox_permissions or justification, and none was left rejected.")
    if refused := tally.refused_escalations:
        say()
        say(
            "Real escalations that nobody could be asked about, or that you or the approval "
            f"policy `never` refused: {refused:,}. "
            "No rule will retry them."
        )
    if found.logs and (found.skipped or found.damaged):
        say()
    for path, why in found.skipped.items():
        say(f"Skipped {path}: {why}.")
    for path, why in found.damaged.items():
        say(f"Read only part of {path}: {why}.")
