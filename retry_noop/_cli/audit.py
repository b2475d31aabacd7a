"""`audit`."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import click

from .._audit.fail_on import WORDS, FailOn
from .._audit.selection import KINDS, Entry, Selection, select
from .._audit.summary import GROUPINGS, Summary, grouped
from .._diagnosis.advice import Need, advise
from .._diagnosis.reader import read_state
from .._diagnosis.state import State
from .._errors import UserError
from .._evidence.notes import Fault
from .._home import Home, is_home
from .._trail.reader import TrailReader
from .._window import Window
from . import audit_views as views
from .options import (
    homes_named,
    homes_option,
    json_option,
    refuse_a_folder_of_homes,
    since_option,
    until_option,
    window_of,
)
from .output import count_of
from .status import name_the_other_home, noter, notes_on, say_advice

_LISTED = 10


def _any_of(words: Sequence[str]) -> Callable[..., tuple[str, ...]]:
    def convert(
        context: click.Context, option: click.Parameter, given: Sequence[str]
    ) -> tuple[str, ...]:
        choice = click.Choice(words, case_sensitive=False)
        names = (name.strip() for names in given for name in names.split(","))
        return tuple(choice.convert(name, option, context) for name in names)

    return convert


@click.command()
@click.argument("paths", nargs=-1, metavar="[HOME]...")
@since_option
@until_option
@click.option("--session", multiple=True, metavar="ID", help="A session's id, or any part of it.")
@click.option("--tool", multiple=True, metavar="NAME", help="Only this tool's calls.")
@click.option(
    "--outcome",
    multiple=True,
    metavar="A,B",
    callback=_any_of(KINDS),
    help=f"From: {', '.join(KINDS)}.",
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
    callback=_any_of(WORDS),
    help="Exit with 1 on such an outcome; with fault, also if the plugin was absent or broken.",
)
@json_option
@homes_option
def audit(
    paths: tuple[str, ...],
    named: tuple[str, ...],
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
    homes = homes_named([*named, *paths])
    for home in homes:
        _refuse_a_wrong_path(home)
    readers = {home: TrailReader(home.trail) for home in homes}
    selection = Selection(window_of(since, until), session, tuple(map(str.lower, tool)), outcome)
    listed = _LISTED if last is None else last
    check, entries = FailOn(fail_on, listed), select(readers, selection)
    entries = check.watch(entries) if fail_on else entries

    needs: dict[Home, set[Need]] = {}
    is_empty = False
    if by:
        groups = grouped(_last(entries, last), by)
        (views.show_groups_as_json if as_json else views.show_groups)(by, groups)
        is_empty = not groups
    elif as_json:
        views.show_decisions_as_json(_last(entries, last), homes, calls)
    else:
        summary = Summary(entries, listed)
        views.show_summary(summary, check.offenders, len(homes) > 1, calls)
        is_empty, needs = not summary.outcomes, summary.needs

    states = list(map(read_state, homes))
    if is_empty and not as_json:
        views.show_nothing(readers.values(), states, selection != Selection() or last == 0)
    note = noter(as_json)
    for state in states:
        reader, where = readers[state.home], f"{state.home.path}: " * (len(homes) > 1)
        # A retry has no outcome while it runs, but it has its access already.
        for start in filter(selection.admits, reader.running):
            check.judge(start)
        fault = _fault_found(check, state, selection.window) if "fault" in fail_on else state.fault
        for text in [*notes_on(state, fault), *_notes(reader, where)]:
            note(text)
    if check.found:
        note(f"--fail-on found {', '.join(f'{n:,} {word}' for word, n in check.found.items())}.")
    for state in (state for state in states if state.home in needs):
        say_advice(
            state,
            advise(state, needs[state.home]),
            "To rescue the calls that the settings left out",
        )
    name_the_other_home(homes[0], err=as_json)
    sys.exit(1 if check.found else 0)


def _fault_found(check: FailOn, state: State, window: Window) -> Fault | None:
    """A plugin that is dead says nothing, so this asks DSH's logs too, as `scan` does."""
    from .._logs.events import as_datetime
    from .._scan.scan import Scan

    state, tally = Scan([state.home], (), window).read(state, since=window.since)
    return check.fault_of(
        state, window, as_datetime(tally.last_active) if tally.last_active else None
    )


def _refuse_a_wrong_path(home: Home) -> None:
    home.require()
    refuse_a_folder_of_homes(home)
    is_neither = home.is_named and not home.is_only_a_trail and not is_home(home.path)
    if is_neither and any(home.path.iterdir()):
        raise UserError(f"{home.path} is neither a DSH home nor an audit trail")


def _last(entries: Iterable[Entry], count: int | None) -> Iterable[Entry]:
    return entries if count is None else deque(entries, maxlen=count)


def _notes(reader: TrailReader, where: str) -> Iterator[str]:
    if reader.running:
        yield f"{where}Still running, and so not counted: {count_of(len(reader.running), 'call')}."
    if reader.unreadable:
        lines = count_of(reader.unreadable, "unreadable line")
        yield f"{where}Skipped {lines}: torn, foreign, or of a newer format."
    yield from (f"Skipped {path}: {why}." for path, why in reader.skipped.items())
