"""`scan`."""

import sys
from pathlib import Path

import click

from .._advice import install_command
from .._install.home import Home
from .._scan.scan import Scan
from .._scan.tally import Tally
from .options import home_option, json_option
from .output import count_of, say, say_json, say_table, say_verbatim

_HEADINGS = {
    "by_rule": "rescued by rule",
    "not_rescuable": "left to DSH",
    "by_tool": "tool",
    "by_model": "model",
}


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@json_option
@home_option
def scan(paths: tuple[Path, ...], home: Home, as_json: bool) -> None:
    """Count the rejections in DSH's session logs: do you need this?

    Reads the logs or folders named, or else the DSH home's sessions. It changes nothing.
    """
    if not paths:
        home.require()
        paths = (home.sessions,) if home.sessions.exists() else ()
    found = Scan(paths)
    tally = _run(found)
    needs, (installed, _) = tally.needs(), home.settings()
    wanted = needs.added_to(installed)
    command = install_command(wanted, home.named) if needs.rules else None
    if as_json:
        _show_json(found, tally, command)
        return
    _show(found, tally)
    say()
    if not tally.sessions:
        say("No session log was read. If yours are elsewhere, name their folder.")
    elif command is None:
        say("These logs hold nothing that retry-noop would have rescued.")
    elif (row := home.row()) and not row.hindrance and wanted == installed:
        say("The install in this home already covers these calls:")
        say_verbatim(command)
    else:
        say("To rescue such calls:")
        say_verbatim(command)


def _run(found: Scan) -> Tally:
    if not sys.stderr.isatty():
        return found.run()
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Reading logs", total=sum(log.size for log in found.logs))
        return found.run(lambda size: progress.advance(task, size))


def _show_json(found: Scan, tally: Tally, command: str | None) -> None:
    say_json(
        {
            "sessions": tally.sessions,
            "tool_calls": tally.tool_calls,
            "rejected_calls": tally.rejections.total(),
            **tally.breakdowns(),
            "longest_run": tally.longest_run,
            "install_command": command,
            "skipped": [{"path": path, "cause": why} for path, why in found.skipped.items()],
            "damaged": [{"path": path, "cause": why} for path, why in found.damaged.items()],
        }
    )


def _show(found: Scan, tally: Tally) -> None:
    rejected = tally.rejections.total()
    say(f"{count_of(tally.tool_calls, 'tool call')} in {count_of(tally.sessions, 'session')}.")
    if rejected:
        say(f"Rejected over sandbox_permissions or justification: {rejected:,}")
        say(f"Longest run of rejections: {tally.longest_run:,}")
    for name, counts in tally.breakdowns().items():
        if counts:
            say_table([_HEADINGS[name], "calls"], counts.items())
    if found.skipped or found.damaged:
        say()
    for path, why in found.skipped.items():
        say(f"Skipped {path}: {why}.")
    for path, why in found.damaged.items():
        say(f"Read only part of {path}: {why}.")
