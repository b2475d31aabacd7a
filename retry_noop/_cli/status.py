"""How every command words a diagnosis, and the advice."""

import sys
from collections.abc import Iterable

from .._health.advice import Advice, install_command
from .._health.findings import Diagnosis, Finding
from .._health.setup import Setup
from .._home import Home
from .._policy.rules import MEANINGS, NAMED_ONLY
from .._shell import command
from .output import Notes, cut, local_time, say, say_command


def show_diagnosis(diagnosis: Diagnosis, notes: Notes, advice: Advice | None = None) -> None:
    """A command that the advice will end with is not printed twice."""
    setup = diagnosis.setup
    printed = {advice.command if advice else None}

    def offer(line: str | None) -> None:
        if line and line not in printed:
            printed.add(line)
            notes.command(line)

    for finding in diagnosis.findings:
        notes.text(describe(finding, setup.home))
        offer(finding.remedy.command)
    if diagnosis.standing and setup.is_copy and setup.row:
        notes.text("If that home has moved here, install retry-noop in it again:")
        offer(command("install", home=setup.home))
    if setup.is_outdated:
        notes.text(
            f"The relay in {setup.home.path} is older than this package, or of another build. "
            "Install retry-noop again."
        )
        offer(install_command(setup))
    if error := diagnosis.unread:
        notes.text(f"Skipped {error.filename}: {error.strerror}.")


def show_absence(diagnosis: Diagnosis, notes: Notes, advice: Advice | None = None) -> None:
    setup = diagnosis.setup
    if not setup.is_absent:
        return
    has_command = any(finding.remedy.command for finding in diagnosis.findings)
    if has_command or (advice and advice.command):
        notes.text(f"retry-noop is not installed in {setup.home.path}")
    else:
        notes.text(f"retry-noop is not installed in {setup.home.path}. To install it:")
        notes.command(install_command(setup))


def describe(finding: Finding, home: Home) -> str:
    titles = {
        "standing": f"retry-noop is not working in {home.path}. Fault",
        "mended": f"Mended, but not yet proved, in {home.path}. Fault",
        "ended": f"Last fault in {home.path}",
    }
    title = f"{titles[finding.status]}, {local_time(finding.time)} [{cut(finding.code)}]"
    return f"{title}: {finding.cause}. {finding.remedy.text}"


def say_advice(setup: Setup, advice: Advice, title: str) -> None:
    """It ends with the command, if there is one."""
    if advice.refuses_narrower:
        say()
        say(
            "Calls that asked for less than the session has stay rejected: narrower-mode is off "
            f"in {setup.home.path}"
        )
    if not advice.command:
        return
    say()
    for rule in advice.rules:
        if rule in NAMED_ONLY:
            say(f"The rule {rule} {NAMED_ONLY[rule]}.")
    if not advice.rules and not advice.tools and setup.mounted_by:
        title = "To renew the install"
    if setup.mounted_by == "dsh_patch":
        title += f", give this to DSH's SDK in the program that uses {setup.home.path}"
    elif setup.is_copy:
        title += f", run this where {setup.home.path} was written"
    say(f"{title}:")
    say_command(advice.command)


def explain(reasons: Iterable[str]) -> None:
    if known := [reason for reason in MEANINGS if reason in reasons]:
        say()
    for reason in known:
        say(f"{reason}: {MEANINGS[reason]}.", hang="  ")


def name_the_other_home(home: Home, err: bool) -> None:
    if home.other:
        say(err=err)
        say(f"This was for {home.path}. DSH Desktop has its own home. For that one, run:", err=err)
        say_command(command(*sys.argv[1:], home=Home.named(home.other)), err=err)
