"""What several commands tell the user to do next."""

import sys
from collections.abc import Collection, Iterable

from .._audit.summary import local_time
from .._bridge.notes import Fault
from .._contract import REMEDIES
from .._home import Home
from .._policy.rules import MEANINGS
from .._policy.settings import Settings
from .._shell import command
from .._status.advice import Need, covering, dsh_patch_call, install_command, within_reach
from .._status.installed import Installed
from .output import count_of, cut, say, say_command, say_verbatim


def say_how_to_rescue(
    title: str, installed: Installed, needs: Collection[Need], assumed: Settings
) -> None:
    """By `install`, `dsh_patch` or both, as the home shows. `assumed` is for unknown settings."""
    home, sdk = installed.home, installed.sdk_settings

    def wanted(known: Settings | None) -> Settings | None:
        more = covering(needs, known or assumed)
        return more if more != known and within_reach(needs, more) else None

    by_install = wanted(installed.settings if installed.row else None)
    by_patch = wanted(sdk)
    if bool(sdk) != bool(installed.row):
        by_install, by_patch = (None, by_patch) if sdk else (by_install, None)
    if by_install or by_patch:
        say()
        if not sdk and not installed.row and home.trail.is_dir():
            say("This trail's home shows no settings. If it is a copy, add to those of its source.")
        say(title)
    if by_patch:
        say_verbatim(f"{dsh_patch_call(by_patch)}  # in a program that uses DSH's SDK")
    if by_install:
        say_command(install_command(home, installed.settings, by_install))


def mention_unexplained(installed: Installed, count: int, assumed: Settings) -> None:
    title = (
        f"{count_of(count, 'call')} asked for a wider mode without a usable reason. If the reason "
        "is blank or missing, the rule unexplained-request runs such a call confined, with less "
        "than it asked for. To turn it on:"
    )
    if count:
        say_how_to_rescue(title, installed, [Need("unexplained-request", False, None)], assumed)


def explain(reasons: Iterable[str]) -> None:
    if known := [reason for reason in MEANINGS if reason in reasons]:
        say()
    for reason in known:
        say(f"{reason}: {MEANINGS[reason]}.", hang="  ")


def describe_fault(fault: Fault) -> str:
    after = "It has worked since." if fault.recovered else REMEDIES.get(fault.code, "")
    return f"Last fault, {local_time(fault.time)} [{cut(fault.code)}]: {fault.cause}. {after}"


def name_the_other_home(home: Home, err: bool) -> None:
    if home.other:
        say(err=err)
        say(f"This was for {home.path}. DSH Desktop has its own home. For that one, run:", err=err)
        say_command(command(*sys.argv[1:], home=Home.named(home.other)), err=err)
