"""`scan`."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import click

from .._bridge.notes import Fault
from .._errors import UserError
from .._home import Home
from .._scan.scan import Scan
from .._scan.tally import Tally
from .._status.advice import covering, install_command, within_reach
from .._status.health import known_fault
from .._status.installed import Installed
from .advice import (
    describe_fault,
    explain,
    mention_unexplained,
    name_the_other_home,
    say_how_to_rescue,
)
from .options import homes_option, json_option, since_option, until_option, window_of
from .output import count_of, cut, say, say_command, say_json, say_table, say_verbatim

_HEADINGS = {
    "by_rule": "rescued by rule",
    "not_rescuable": "left to DSH",
    "by_tool": "tool",
    "by_model": "model",
}
_WORST_SESSIONS = 5


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@since_option
@until_option
@json_option
@homes_option
def scan(
    paths: tuple[Path, ...],
    homes: list[Home],
    since: Sequence[datetime],
    until: Sequence[datetime],
    as_json: bool,
) -> None:
    """Count the rejections in DSH's session logs: do you need this?

    Reads the logs, folders or exported ZIP files named, or else the DSH home's sessions. It changes
    nothing.
    """
    installs = {home: Installed(home) for home in homes}
    found = Scan(homes, paths, window_of(since, until))
    with _progress(found.size) as advance:
        tallies = {home: found.read(home, installs[home].chosen, advance) for home in homes}
    total = Tally.of(tallies.values())
    faults = {
        home: fault
        for home in homes
        if (fault := known_fault(home, installs[home].row)) and not fault.recovered
    }
    if as_json:
        commands = (_command(installs[home], tallies[home]) for home in homes)
        _show_json(found, total, "; ".join(filter(None, commands)) or None, faults)
    else:
        _show(found, total)
        for home in homes if found.logs else ():
            _advise(installs[home], tallies[home], is_alone=len(homes) == 1)
    for home, fault in faults.items():
        note = f"The plugin in {home.path} is not working. {describe_fault(fault)}"
        say_verbatim(note, "", err=True) if as_json else say(note)
    if not paths:
        name_the_other_home(homes[0], err=as_json)
    elif not found.logs:
        raise UserError("no session log could be read at the paths named")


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


def _command(installed: Installed, tally: Tally) -> str | None:
    needs, now = tally.needs(), installed.chosen
    if not within_reach(needs, now):
        return None
    return install_command(installed.home, installed.settings, covering(needs, now))


def _show_json(
    found: Scan, tally: Tally, command: str | None, faults: Mapping[Home, Fault]
) -> None:
    report = {
        "sessions": tally.sessions,
        "tool_calls": tally.tool_calls,
        "rejected_calls": tally.rejections.total(),
        **tally.breakdowns(),
        "longest_run": tally.longest_run,
        "install_command": command,
        "skipped": [{"path": path, "cause": why} for path, why in found.skipped.items()],
        "damaged": [{"path": path, "cause": why} for path, why in found.damaged.items()],
    }
    say_json(
        {**report, "faults": {str(h.path): f for h, f in faults.items()}} if faults else report
    )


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
    if found.logs and (found.skipped or found.damaged):
        say()
    for path, why in found.skipped.items():
        say(f"Skipped {path}: {why}.")
    for path, why in found.damaged.items():
        say(f"Read only part of {path}: {why}.")


def _advise(installed: Installed, tally: Tally, is_alone: bool) -> None:
    needs, now = tally.needs(), installed.chosen
    command = _command(installed, tally)
    if command and installed.sdk_settings:
        say_how_to_rescue("To rescue such calls:", installed, needs, now)
    elif command:
        is_covered = installed.is_on and covering(needs, now) == now
        say()
        say(
            "The install in this home already covers these calls:"
            if is_covered
            else "To rescue such calls:"
        )
        say_command(command)
    elif is_alone:
        say()
        chosen = " with narrower-mode off, as you have it" if needs else ""
        say(f"The calls that were read hold nothing that retry-noop would have rescued{chosen}.")
    mention_unexplained(installed, tally.unexplained(), now)
