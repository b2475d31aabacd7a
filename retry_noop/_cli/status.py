"""How every command words a home's state, and the advice."""

import sys
from collections.abc import Callable, Iterable, Iterator

from .._audit.summary import local_time
from .._diagnosis.advice import Advice
from .._diagnosis.state import State, remedy_for
from .._evidence.notes import Fault
from .._home import Home
from .._policy.rules import MEANINGS, NAMED_ONLY
from .._shell import command
from .output import cut, say, say_command, say_verbatim


def notes_on(state: State, fault: Fault | None) -> Iterator[str]:
    if fault:
        yield f"The plugin in {state.home.path} is not working. {describe_fault(fault)}"
        if state.is_copy and state.row:
            yield f"If that home has moved here, run: {command('install', home=state.home)}"
    elif state.past_fault:
        yield describe_fault(state.past_fault)
    if state.is_outdated:
        yield (
            f"The relay installed in {state.home.path} is older than this package, or of "
            'another build. Run "retry-noop install" again.'
        )


def describe_fault(fault: Fault) -> str:
    title = "Last fault" if fault.recovered else "Fault"
    after = "It has worked since." if fault.recovered else remedy_for(fault)
    return f"{title}, {local_time(fault.time)} [{cut(fault.code)}]: {fault.cause}. {after}"


def noter(as_json: bool) -> Callable[[str], None]:
    """Beside JSON, a note goes to stderr."""
    return (lambda note: say_verbatim(note, "", err=True)) if as_json else say


def say_advice(state: State, advice: Advice, title: str) -> None:
    """It ends with the command, if there is one."""
    if advice.refuses_narrower:
        say()
        say("Calls that asked for less than the session has stay rejected: narrower-mode is off.")
    if not advice.command:
        return
    say()
    for rule in (rule for rule in advice.rules if rule in NAMED_ONLY):
        say(f"The rule {rule} {NAMED_ONLY[rule]}.")
    if not advice.rules and not advice.tools and state.mounted_by:
        title = "To renew the install"
    if state.mounted_by == "dsh_patch":
        title += ", give this to DSH's SDK in your program"
    elif state.is_copy:
        title += f", run this where {state.home.path} was written"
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
