"""`audit`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import click

from .._advice import install_command
from .._audit.reader import TrailReader
from .._audit.record import OUTCOMES, Record
from .._audit.summary import Selection, Summary
from .._errors import UserError
from .._install.home import Home
from .._install.status import last_fault
from .options import home_option, json_option, moment
from .output import (
    count_of,
    cut,
    describe_fault,
    local_time,
    printable,
    say,
    say_json,
    say_table,
    say_verbatim,
)


@click.command()
@click.option("--since", type=moment, metavar="WHEN", help="2026-12-25, 2026-12-25T14:30, 2h, 7d.")
@click.option("--until", type=moment, metavar="WHEN", help="Only decisions before this.")
@click.option("--session", metavar="ID", help="A session's id, or any part of it.")
@click.option("--tool", metavar="NAME", help="Only this tool's calls.")
@click.option("--outcome", type=click.Choice(OUTCOMES, case_sensitive=False))
@click.option("--last", type=click.IntRange(0, 10_000), default=10, help="Decisions to list (10).")
@json_option
@home_option
def audit(home: Home, as_json: bool, last: int, **filters: Any) -> None:
    """Show what was rescued, what was not, and why."""
    home.require()
    reader, selection = TrailReader(home.trail), Selection(**filters)
    decisions = filter(selection.admits, reader)
    if as_json:
        for record in decisions:
            say_json(record)
    elif (summary := Summary(decisions, last)).outcomes:
        _show(summary, home)
    elif selection != Selection():
        say("No decision matches these filters.")
    else:
        say("No decision can be read." if reader.unreadable else "The audit trail is empty.")
        _show_install(home)
    notes = [describe_fault(fault)] if (fault := last_fault(home)) else []
    if reader.unreadable:
        lines = count_of(reader.unreadable, "unreadable line")
        notes.append(f"Skipped {lines}: torn, foreign, or of a newer format.")
    for note in notes:
        click.echo(printable(note), err=True) if as_json else say(note)


def _show(summary: Summary, home: Home) -> None:
    counts = ", ".join(f"{summary.outcomes[name]:,} {name}" for name in OUTCOMES)
    say(f"{count_of(summary.outcomes.total(), 'decision')}: {counts}")
    say_table(["rule", *OUTCOMES], _by_outcome(summary.by_rule))
    say_table(["tool", *OUTCOMES], _by_outcome(summary.by_tool))
    if summary.latest:
        headings = ["latest", "session", "tool", "outcome", "rule or reason"]
        say_table(headings, map(_decision, summary.latest))
    installed, _ = home.settings()
    wanted = summary.needs.added_to(installed)
    if summary.needs.rules and (wanted != installed or home.row() is None):
        say()
        say("Some calls were declined because a rule or a tool is off. To rescue such calls:")
        say_verbatim(install_command(wanted, home.named))


def _by_outcome(groups: dict[str, Counter[str]]) -> Iterable[list[str | int]]:
    for name, counts in sorted(groups.items(), key=lambda group: -group[1].total()):
        yield [name, *(counts[outcome] for outcome in OUTCOMES)]


def _decision(record: Record) -> list[str]:
    session = (record.session_id or "-").removeprefix("session-")[:8]
    time = local_time(record.time)
    return [time, session, cut(record.tool, 16), record.outcome, record.reason or record.rule or ""]


def _show_install(home: Home) -> None:
    try:
        row = home.patch.row()
    except UserError as error:
        say(str(error))
        return
    if row:
        but = f", but {row.hindrance}" if row.hindrance else ""
        say(f"The plugin is installed in {home.patch.path}{but}")
    else:
        say(f"The plugin is not installed in {home.path}. To install it:")
        say_verbatim(install_command(home.settings()[0], home.named))
