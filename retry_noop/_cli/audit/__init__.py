"""`audit`."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

import click

from ..._errors import UserError
from ..._health.advice import Advice, advise
from ..._health.diagnose import diagnose
from ..._home import Home, is_home
from ..._logs.window import Window
from ..._trail.reader import TrailReader
from .. import options
from ..output import count_of, say
from ..status import name_the_other_home, say_advice, show_diagnosis
from . import views
from .fail_on import WORDS, FailOn
from .selection import KINDS, Entry, Selection, select
from .summary import GROUPINGS, Summary, grouped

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
@options.since_option
@options.until_option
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
    help="Exit with 1 on such an outcome; with fault, also if retry-noop was absent or broken.",
)
@options.json_option
@options.homes_option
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
    homes = options.homes_named([*named, *paths])
    for home in homes:
        _refuse_a_wrong_path(home)
    readers = {home: TrailReader(home.trail) for home in homes}
    selection = Selection(
        options.window_of(since, until), session, tuple(map(str.lower, tool)), outcome
    )
    listed = _LISTED if last is None else last
    check = FailOn(fail_on, listed)
    entries = select(readers, selection)
    if fail_on:
        entries = check.watch(entries)

    diagnoses = {
        home: diagnose(home, selection.window, is_gate="fault" in fail_on) for home in homes
    }
    advised: dict[Home, list[Advice]] = {}
    if by:
        groups = grouped(_last(entries, last), by)
        is_empty = not groups
        views.show_groups(by, groups, diagnoses.values(), as_json)
    elif as_json:
        views.show_decisions_as_json(_last(entries, last), homes, calls)
    else:
        summary = Summary(entries, listed)
        views.show_summary(summary, check, len(homes) > 1, calls)
        is_empty = not summary.outcomes
        advised = {home: advise(diagnoses[home], needs) for home, needs in summary.needs.items()}
    if not as_json and is_empty:
        say(_why_nothing(readers.values(), is_filtered=selection != Selection() or last == 0))

    for home, diagnosis in diagnoses.items():
        # A retry has no outcome while it runs, but it has its access already.
        for start in filter(selection.admits, readers[home].running):
            check.judge(start, home)
        check.judge_health(diagnosis)

        reader, advice = readers[home], advised.get(home, [])
        # A window may leave out the present.
        is_all_known = selection.window == Window() and not (reader.unreadable or reader.skipped)
        if by in (None, "home"):
            views.show_state(
                diagnosis, advice, may_say_healthy=is_all_known and not (by or as_json)
            )
        if "fault" in fail_on and diagnosis.standing and not diagnosis.failing:
            say("The run had no fault. What follows is only about DSH's next start here.")
        show_diagnosis(diagnosis, advice)
        if "fault" in fail_on and {one.status for one in diagnosis.failing} == {"ended"}:
            say("That fault is over, but it fell within the run, and so it counts.")
        _show_what_was_not_read(reader, f"{home.path}: " if len(homes) > 1 else "")
    _show_verdicts(check, names_home=len(homes) > 1)
    for home, advice in advised.items():
        say_advice(diagnoses[home].setup, advice, "To rescue the calls that the settings left out")
    name_the_other_home(homes[0])

    for home in homes:
        if unknown := check.cannot_judge(readers[home], diagnoses[home], selection.window.since):
            raise UserError(f"--fail-on cannot judge what is not there to read: {unknown[0]}")
    if fail_on and not check.found:
        say("Passed: --fail-on found nothing.")
    sys.exit(1 if check.found else 0)


def _refuse_a_wrong_path(home: Home) -> None:
    home.require()
    options.refuse_a_folder_of_homes(home)
    is_neither = home.is_named and not home.is_only_a_trail and not is_home(home.path)
    if is_neither and any(home.path.iterdir()):
        raise UserError(f"{home.path} is neither a DSH home nor an audit trail")


def _last(entries: Iterable[Entry], count: int | None) -> Iterable[Entry]:
    return entries if count is None else deque(entries, maxlen=count)


def _why_nothing(readers: Iterable[TrailReader], is_filtered: bool) -> str:
    if is_filtered:
        return "No decision matches these filters."
    has_more = any(reader.unreadable or reader.skipped or reader.running for reader in readers)
    return "No decision can be read." if has_more else "The audit trail is empty."


def _show_what_was_not_read(reader: TrailReader, where: str) -> None:
    if reader.running:
        calls = count_of(len(reader.running), "call")
        say(f"{where}Still running, and so not counted: {calls}.")
    if reader.unreadable:
        lines = count_of(reader.unreadable, "unreadable line")
        say(f"{where}Skipped {lines}: torn, over 1 MB, foreign, or of a newer format.")
    for path, why in reader.skipped.items():
        say(f"Skipped {path}: {why}.")


def _show_verdicts(check: FailOn, names_home: bool) -> None:
    for home, found in check.found.items():
        counts = ", ".join(f"{count:,} {word}" for word, count in found.items())
        where = f" in {home.path}" if names_home else "."
        say(f"--fail-on found {counts}{where}")
