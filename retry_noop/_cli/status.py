"""How every command words a diagnosis, and the advice."""

import sys
from collections.abc import Iterable, Sequence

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
    for words in diagnosis.unchecked:
        say(f"Not checked: {words}")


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
