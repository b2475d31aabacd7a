"""What `audit` prints."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache

import click
import msgspec

from ..._health.advice import Advice, install_command
from ..._health.findings import Diagnosis
from ..._home import Home
from ..._trail.record import OUTCOMES
from .. import output
from ..output import count_of, cut, local_time, say, say_json, say_verbatim
from ..status import explain
from .fail_on import FailOn
from .selection import Entry
from .summary import Groups, Summary

_Health = dict[str | None, tuple[str | None, datetime | None]]
"""By home: its fault, and when it was last loaded."""

_MIN_SESSION_ID = 8
_MAX_SUMMARY = 1000
_BAR = 12
_COLOURS = {
    "rescued": "green",
    "failed": "red",
    "declined": "yellow",
    "interrupted": "magenta",
    "accepted": "cyan",
}


def show_decisions_as_json(entries: Iterable[Entry], homes: Sequence[Home], calls: bool) -> None:
    summary_of = _summaries() if calls else None
    for entry in entries:
        if len(homes) == 1 and not calls:
            output.say_record(entry[0])
            continue
        values = msgspec.structs.asdict(entry[0])
        if len(homes) > 1:
            values["home"] = str(entry[2].path)
        if summary_of:
            values["summary"] = summary_of(entry)
        say_json(values)


def show_groups(by: str, groups: Groups, diagnoses: Iterable[Diagnosis], as_json: bool) -> None:
    health: _Health = {}
    for diagnosis in diagnoses if by == "home" else ():
        name, loads = str(diagnosis.setup.home.path), diagnosis.setup.loads
        health[name] = diagnosis.fault_code, loads[-1].time if loads else None
        # A home with no decision may be the very one that is broken.
        groups.setdefault(name, Counter())
    if not as_json:
        _show_groups_as_table(by, groups, health)
        return
    for group, counts in groups.items():
        line: dict[str, object] = {by: group, **{outcome: counts[outcome] for outcome in OUTCOMES}}
        if health:
            line["fault"], line["last_loaded"] = health[group]
        say_json(line)


def _show_groups_as_table(by: str, groups: Groups, health: _Health) -> None:
    if not groups:
        return
    head, *lines = _group_table(by, groups, health)
    if sys.stdout.isatty() and not health:
        largest = max(counts.total() for counts in groups.values())
        bars = (_bar(counts, largest) for counts in groups.values())
        lines = [f"{line}  {bar}" for line, bar in zip(lines, bars, strict=True)]
    click.echo("\n".join([head, *lines]))
    if by == "reason":
        explain(list(filter(None, groups)))


def show_summary(summary: Summary, check: FailOn, with_home: bool, calls: bool) -> None:
    if not summary.outcomes:
        return
    counts = ", ".join(f"{summary.outcomes[name]:,} {name}" for name in _shown([summary.outcomes]))
    say(f"{count_of(summary.outcomes.total(), 'decision')}: {counts}")
    if summary.narrower:
        whose = "its session has" if summary.narrower == 1 else "their sessions have"
        some = count_of(summary.narrower, "call")
        ran = "ran, or may have," if summary.outcomes["interrupted"] else "ran"
        say(f"{some} asked for a tighter sandbox than {whose}, and {ran} in the session's own.")
    for by, groups in [("rule", summary.by_rule), ("tool", summary.by_tool)]:
        click.echo("\n".join(["", *_group_table(by, groups, {})]))
    if check.offenders:
        _show_list("offenders", check.offenders, summary, with_home, calls)
    # A command may hold a secret, and the output of --fail-on goes into a job's log.
    elif summary.latest and not (calls and check.words):
        _show_list("latest", summary.latest, summary, with_home, calls)
    explain(summary.reasons)
    say()


def show_state(diagnosis: Diagnosis, advice: Sequence[Advice], may_say_healthy: bool) -> None:
    """For a home that has no fault to show, or no install."""
    setup = diagnosis.setup
    if setup.is_absent:
        say(f"retry-noop is not installed in {setup.home.path}")
        has_remedy = any(finding.remedy.command for finding in diagnosis.findings)
        if not has_remedy and not any(one.command for one in advice):
            say("To install it:")
            say_verbatim(install_command(setup))
    elif diagnosis.is_healthy and may_say_healthy:
        when = local_time(setup.loads[-1].time)
        say(f"Healthy. DSH last loaded retry-noop at {when}, in {setup.home.path}")
    elif setup.own_row and not diagnosis.is_loaded and not diagnosis.findings:
        say(f"retry-noop is installed in {setup.home.patch}, but no DSH has loaded it yet.")


def _show_list(
    title: str, entries: Sequence[Entry], summary: Summary, with_home: bool, calls: bool
) -> None:
    sessions = _short_ids(summary.sessions)
    headings = [title, "session", "tool", "outcome", "rule or reason"]
    if with_home:
        headings.append("home")
    rows = (
        [
            local_time(record.time),
            sessions[record.session_id],
            cut(record.tool, 16),
            record.outcome,
            cut(record.reason or record.rule or ""),
            str(home.path),
        ][: len(headings)]
        for record, _, home in entries
    )
    if not calls:
        output.say_table(headings, rows)
        return
    head, *lines = output.table(headings, rows)
    click.echo(f"\n{head}")
    for line, text in zip(lines, map(_summaries(), entries), strict=True):
        click.echo(line)
        unknown = "  (not in the session's log, or not to be told from another call)"
        say_verbatim(unknown if text is None else f"> {cut(text, _MAX_SUMMARY)}")


def _summaries() -> Callable[[Entry], str | None]:
    from ..._logs.subjects import Subjects  # Slow, and only --calls needs it.

    def name_damage(log: str, why: str) -> None:
        say(f"Could not read all of {log}: {why}.")

    subjects_in = cache(lambda home: Subjects(home, name_damage))
    return lambda entry: subjects_in(entry[2]).summary(entry[0], entry[1])


def _group_table(by: str, groups: Groups, health: _Health) -> list[str]:
    outcomes = _shown(groups.values())
    labels = _labels(by, groups)
    rows = []
    for name, counts in groups.items():
        row: list[str | int] = [labels[name], *(counts[outcome] for outcome in outcomes)]
        if health:
            fault, last_loaded = health[name]
            row += [cut(fault or "-"), local_time(last_loaded) if last_loaded else "never"]
        rows.append(row)
    more_headings = ["fault", "last loaded"] if health else []
    return output.table([by, *outcomes, *more_headings], rows)


def _labels(by: str, groups: Groups) -> dict[str | None, str]:
    if by == "session":
        return _short_ids(groups)
    if by == "home":
        return {name: str(name) for name in groups}
    return {name: cut(name or f"(no {by})") for name in groups}


def _shown(counts: Iterable[Mapping[str, int]]) -> list[str]:
    """Most DSH releases accept no narrower request, and a table has no room to spare."""
    has_accepted = any(some["accepted"] for some in counts)
    return [outcome for outcome in OUTCOMES if outcome != "accepted" or has_accepted]


def _bar(counts: Mapping[str, int], largest: int) -> str:
    lengths = {outcome: -(-counts[outcome] * _BAR // largest) for outcome in OUTCOMES}
    return "".join(click.style("█" * n, fg=_COLOURS[name]) for name, n in lengths.items() if n)


def _short_ids(sessions: Collection[str | None]) -> dict[str | None, str]:
    """As much of each as tells it from the others."""
    bare = {name: name.removeprefix("session-") for name in sessions if name}
    if len(set(bare.values())) < len(bare):
        bare = {name: name for name in bare}
    length = _MIN_SESSION_ID
    while len({name[:length] for name in bare.values()}) < len(bare):
        length += 1
    return {name: bare[name][:length] if name else "-" for name in sessions}
