"""`audit`."""

import sys
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

import click

from .._audit.selection import KINDS, Entry, Selection, is_any_of, select
from .._audit.summary import GROUPINGS, Summary, grouped
from .._home import Home
from .._status.health import known_fault
from .._status.installed import Installed
from .._trail.reader import TrailReader
from . import audit_views as views
from .advice import describe_fault, name_the_other_home
from .options import homes_option, json_option, since_option, until_option, window_of
from .output import count_of, say, say_verbatim


def _kinds(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> tuple[str, ...]:
    choice = click.Choice(KINDS, case_sensitive=False)
    names = (name.strip() for names in given for name in names.split(","))
    return tuple(choice.convert(name, option, context) for name in names)


@click.command()
@since_option
@until_option
@click.option("--session", multiple=True, metavar="ID", help="A session's id, or any part of it.")
@click.option("--tool", multiple=True, metavar="NAME", help="Only this tool's calls.")
@click.option(
    "--outcome", multiple=True, metavar="A,B", callback=_kinds, help=f"From: {', '.join(KINDS)}."
)
@click.option(
    "--last",
    type=click.IntRange(0, 10_000),
    metavar="N",
    help="Only the last N decisions.  [default: 10 in the list, all otherwise]",
)
@click.option("--calls", is_flag=True, help="Show each command or path, from DSH's session log.")
@click.option(
    "--by", type=click.Choice(list(GROUPINGS), case_sensitive=False), help="Count by outcome."
)
@click.option(
    "--fail-on",
    multiple=True,
    metavar="A,B",
    callback=_kinds,
    help="Exit with 1 if a selected decision has such an outcome.",
)
@json_option
@homes_option
def audit(
    homes: list[Home],
    since: Sequence[datetime],
    until: Sequence[datetime],
    session: tuple[str, ...],
    tool: tuple[str, ...],
    outcome: tuple[str, ...],
    last: int | None,
    calls: bool,
    by: str | None,
    fail_on: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show what was rescued, what was not, and why.

    A filter that is repeated means "any of". `narrower` is a call that ran with more access than
    it asked for: --outcome narrower --calls lists those.
    """
    if by and calls:
        raise click.UsageError("--by counts decisions and --calls lists them; give one of the two")
    for home in homes:
        home.require()
    readers = {home: TrailReader(home.trail) for home in homes}
    selection = Selection(window_of(since, until), session, tuple(map(str.lower, tool)), outcome)
    failures: Counter[str] = Counter()
    entries = select(readers, selection)
    entries = _counting(entries, fail_on, failures) if fail_on else entries

    is_empty = False
    if by:
        groups = grouped(_last(entries, last), by)
        (views.show_groups_as_json if as_json else views.show_groups)(by, groups)
        is_empty = not groups
    elif as_json:
        views.show_decisions_as_json(_last(entries, last), homes, calls)
    else:
        summary = Summary(entries, 10 if last is None else last)
        views.show_summary(summary, homes, calls)
        is_empty = not summary.outcomes
    if is_empty and not as_json:
        views.show_nothing(readers, is_filtered=selection != Selection() or last == 0)

    # A retry has no outcome while it runs, but it has its access already.
    for start in (start for reader in readers.values() for start in reader.running):
        if selection.admits(start) and is_any_of(start, fail_on):
            failures["narrower"] += 1
    for note in _notes(readers, failures):
        say_verbatim(note, "", err=True) if as_json else say(note)
    name_the_other_home(homes[0], err=as_json)
    sys.exit(1 if failures else 0)


def _last(entries: Iterable[Entry], count: int | None) -> Iterable[Entry]:
    return entries if count is None else deque(entries, maxlen=count)


def _counting(
    entries: Iterable[Entry], kinds: Collection[str], found: Counter[str]
) -> Iterator[Entry]:
    for entry in entries:
        if is_any_of(entry[0], kinds):
            found[entry[0].outcome if entry[0].outcome in kinds else "narrower"] += 1
        yield entry


def _notes(readers: Mapping[Home, TrailReader], failures: Counter[str]) -> Iterator[str]:
    for home, reader in readers.items():
        where = f"{home.path}: " if len(readers) > 1 else ""
        if fault := known_fault(home, Installed(home).row):
            yield where + describe_fault(fault)
        if reader.running:
            calls = count_of(len(reader.running), "call")
            yield f"{where}Still running, and so not counted: {calls}."
        if reader.unreadable:
            lines = count_of(reader.unreadable, "unreadable line")
            yield f"{where}Skipped {lines}: torn, foreign, or of a newer format."
        yield from (f"Skipped {path}: {why}." for path, why in reader.skipped.items())
    if failures:
        yield f"--fail-on found {', '.join(f'{n:,} {kind}' for kind, n in failures.items())}."
