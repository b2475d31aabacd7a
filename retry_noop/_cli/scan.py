"""`scan`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import click

from .._contract import TRAIL_FOLDER
from .._diagnosis.advice import Advice, advise
from .._diagnosis.reader import read_state
from .._diagnosis.running import describe_pids, loaded_by
from .._diagnosis.state import State
from .._errors import UserError
from .._logs.tally import Tally
from .._scan.scan import Scan, needs_of
from .options import (
    homes_named,
    homes_option,
    json_option,
    refuse_a_folder_of_homes,
    since_option,
    until_option,
    window_of,
)
from .output import count_of, cut, say, say_json, say_table
from .status import explain, name_the_other_home, noter, notes_on, say_advice

_HEADINGS = {
    "by_rule": "rule that would rescue",
    "not_rescuable": "left to DSH",
    "by_tool": "tool",
    "by_model": "model",
}
_WORST_SESSIONS = 5
_VERDICTS = {
    "nothing-to-rescue": (
        "The calls that were read hold nothing that retry-noop would have rescued."
    ),
    "covered": "The plugin in {home} already covers these calls.",
}


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--fix", is_flag=True, help="Run the install command that it advises.")
@since_option
@until_option
@json_option
@homes_option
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
    # A home that has the plugin is judged by its own settings, however it is named.
    has_own_settings = bool(paths) and all((path / TRAIL_FOLDER).is_dir() for path in paths)
    homes = homes_named(named or [str(path) for path in paths if has_own_settings])
    for home in homes:
        refuse_a_folder_of_homes(home)
    found = Scan(homes, paths, window_of(since, until))
    with _progress(found.size) as advance:
        results = [found.read(read_state(home), advance) for home in homes]
    total = Tally.of(tally for _, tally in results)
    advised = [(state, advise(state, needs_of(tally))) for state, tally in results]
    _show_json(found, total, advised) if as_json else _show(found, total)
    for state, advice in advised:
        for note in notes_on(state, state.fault):
            noter(as_json)(note)
        if not as_json:
            _conclude(state, advice, has_read=bool(found.logs))
    if paths and not found.logs:
        raise UserError("no session log could be read at the paths named")
    if fix:
        _fix(advised, noter(as_json))
    if not paths:
        name_the_other_home(homes[0], err=as_json)


def _conclude(state: State, advice: Advice, has_read: bool) -> None:
    if has_read and advice.verdict in _VERDICTS:
        say()
        say(_VERDICTS[advice.verdict].format(home=state.home.path))
    if state.row and not state.is_copy and (behind := loaded_by(state.home, state.row)[1]):
        say(f"Restart {describe_pids(behind)}: it still runs an earlier install.")
    say_advice(state, advice, "To rescue such calls")


def _fix(advised: Sequence[tuple[State, Advice]], tell: Callable[[str], None]) -> None:
    from .install import install_and_tell

    left = []
    for state, advice in advised:
        if advice.options is not None:
            tell("")
            state = install_and_tell(state.home, advice.options, tell)
        elif not advice.command:
            tell(f"Nothing was changed in {state.home.path}")
        if state.fault or (advice.command and advice.options is None):
            left.append(str(state.home.path))
    if left:
        raise UserError(f"--fix cannot do all that is needed for {', '.join(left)}; see above")


@contextmanager
def _progress(size: int) -> Iterator[Callable[[int], object] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Reading logs", total=size)
        yield lambda size: progress.advance(task, size)


def _show_json(found: Scan, tally: Tally, advised: Sequence[tuple[State, Advice]]) -> None:
    commands = dict.fromkeys(advice.command for _, advice in advised if advice.command)
    report = {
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
    faults = {str(state.home.path): state.fault for state, _ in advised if state.fault}
    say_json({**report, "faults": faults} if faults else report)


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
    if refused := tally.refused_escalations:
        say()
        say(
            f"Real escalations that you or the approval policy `never` refused: {refused:,}. "
            "No rule will retry them."
        )
    if found.logs and (found.skipped or found.damaged):
        say()
    for path, why in found.skipped.items():
        say(f"Skipped {path}: {why}.")
    for path, why in found.damaged.items():
        say(f"Read only part of {path}: {why}.")
