"""How every command words a diagnosis, and the advice."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from .._health.advice import Advice, install_command
from .._health.findings import Diagnosis, Finding
from .._health.setup import Setup
from .._home import Home
from .._policy.rules import MEANINGS, NAMED_ONLY
from .._shell import command
from .output import cut, local_time, say, say_verbatim


def show_diagnosis(diagnosis: Diagnosis, advice: Iterable[Advice] = ()) -> None:
    """A command that the advice will end with is not printed twice."""
    setup = diagnosis.setup
    printed = {one.command for one in advice}

    def offer(line: str | None) -> None:
        if line and line not in printed:
            printed.add(line)
            say_verbatim(line)

    for finding in diagnosis.findings:
        say(describe(finding, setup.home))
        offer(finding.remedy.command)
    if diagnosis.standing and setup.is_copy and setup.row:
        say("If that home has moved here, install retry-noop in it again:")
        offer(command("install", home=setup.home))
    if setup.is_outdated:
        say(
            f"The install in {setup.home.path} is older than this package, or of another build. "
            "Install retry-noop again."
        )
        offer(install_command(setup))
    show_what_was_not_checked(diagnosis)


def show_what_was_not_checked(diagnosis: Diagnosis) -> None:
    for path, why in diagnosis.unread.items():
        say(f"Not checked: {path} cannot be read ({why}).")
    for words in what_is_gone(diagnosis):
        say(f"Not checked: {words}.")


def what_is_gone(diagnosis: Diagnosis, with_notes: bool = True) -> Iterator[str]:
    trail = diagnosis.setup.home.trail
    gone = {"records": diagnosis.records_gone_until}
    if with_notes:
        gone["notes of loads"] = diagnosis.notes_gone_until
    for what, until in gone.items():
        if until:
            when = local_time(until, "%Y-%m-%d %H:%M:%S")
            yield f"the {what} in {trail} up to {when} are gone, since the oldest are dropped"


def show_health(diagnosis: Diagnosis) -> None:
    """For a home with nothing else to say of it."""
    setup = diagnosis.setup
    if diagnosis.is_healthy:
        when = local_time(setup.loads[-1].time)
        say(f"Healthy. DSH last loaded retry-noop at {when}, in {setup.home.path}")
    elif setup.own_row and not diagnosis.is_loaded and not diagnosis.findings:
        say(f"No DSH has loaded this install yet. Start DSH with the home {setup.home.path}")


def show_absence(diagnosis: Diagnosis, advice: Iterable[Advice] = ()) -> None:
    setup = diagnosis.setup
    if not setup.is_absent:
        return
    has_command = any(finding.remedy.command for finding in diagnosis.findings)
    if has_command or any(one.command for one in advice):
        say(f"retry-noop is not installed in {setup.home.path}")
    else:
        say(f"retry-noop is not installed in {setup.home.path}. To install it:")
        say_verbatim(install_command(setup))


def describe(finding: Finding, home: Home) -> str:
    titles = {
        "standing": f"retry-noop is not working in {home.path}. Fault",
        "mended": f"Mended, but not yet proved, in {home.path}. Fault",
        "ended": f"Last fault in {home.path}",
    }
    title = f"{titles[finding.status]}, {local_time(finding.time)} [{cut(finding.code)}]"
    return f"{title}: {finding.cause}. {finding.remedy.text}"


def say_advice(setup: Setup, advice: Sequence[Advice], title: str) -> None:
    """It ends with the commands, if there are any."""
    if any(one.gap.refuses_narrower for one in advice):
        say()
        say(
            "Calls that asked for less than the session has stay rejected: narrower-mode is off "
            f"in {setup.home.path}"
        )
    for one in advice:
        if one.command:
            say()
            for rule in sorted(NAMED_ONLY.keys() & one.gap.rules):
                say(f"The rule {rule} {NAMED_ONLY[rule]}.")
            say(f"{_title_of(one, setup, title)}:")
            say_verbatim(one.command)


def _title_of(advice: Advice, setup: Setup, title: str) -> str:
    if advice.is_for_dsh_patch:
        return f"{title}, give this to DSH's SDK in the program that uses {setup.home.path}"
    if not advice.gap.is_open and setup.mounted_by == "install":
        title = "To renew the install"
    return f"{title}, run this where {setup.home.path} was written" if setup.is_copy else title


def explain(reasons: Iterable[str]) -> None:
    if known := [reason for reason in MEANINGS if reason in reasons]:
        say()
    for reason in known:
        say(f"{reason}: {MEANINGS[reason]}.", hang="  ")


def name_the_other_home(home: Home) -> None:
    if home.other:
        say()
        say(f"This was for {home.path}. DSH Desktop has its own home. For that one, run:")
        say_verbatim(command(*sys.argv[1:], home=Home.named(home.other)))
