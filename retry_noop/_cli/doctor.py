"""`doctor`."""

import sys
from collections.abc import Iterator

import click

from .._bridge.notes import last_fault
from .._doctor import Check, Doctor
from .._home import Home
from .advice import describe_fault, name_the_other_home
from .options import dsh_option, home_option, json_option
from .output import say, say_command, say_json, say_verbatim, wrapped

_INDENT = " " * 15
_COLOURS = {"rescued": "green", "fixed by this DSH": "green", "off": "yellow", "not rescued": "red"}


@click.command()
@dsh_option
@json_option
@home_option
def doctor(home: Home, dsh: str | None, as_json: bool) -> None:
    """Check the install, then prove each rule on your own DSH.

    The proof runs in a scratch home, with a scripted model. The exit status is 1 if a check fails.
    """
    visit, checks = Doctor(home, dsh), []
    for check in _with_progress(visit.examine()):
        checks.append(check)
        if not as_json:
            _show_check(check)
    is_ok = all(check.ok for check in checks)
    _show_json(visit, checks, is_ok) if as_json else _show_rules(visit)
    name_the_other_home(home, err=as_json)
    sys.exit(0 if is_ok else 1)


def _with_progress(checks: Iterator[Check]) -> Iterator[Check]:
    if not sys.stderr.isatty():
        yield from checks
        return
    from rich.console import Console

    console, doing = Console(stderr=True), "Checking the install"
    while True:
        with console.status(doing):
            check = next(checks, None)
        if check is None:
            return
        yield check
        if check.name == "worker":
            doing = "Proving each rule on DSH, without the plugin and with it"


def _show_check(check: Check) -> None:
    mark = "ok" if check.ok else "FAIL"
    text = wrapped(check.detail, f"{mark:<5}{check.name:<10}", _INDENT)
    click.echo(click.style(mark, fg="green" if check.ok else "red") + text.removeprefix(mark))
    if check.remedy:
        (say_command if "Run: " in check.remedy else say_verbatim)(check.remedy, _INDENT)


def _show_rules(visit: Doctor) -> None:
    if standings := visit.standings():
        say()
    for standing in standings:
        status = click.style(standing.status, fg=_COLOURS[standing.status])
        click.echo(f"{standing.rule:<21}{status}{'; if you want it:' if standing.command else ''}")
        if standing.command:
            say_command(standing.command)
    if fault := last_fault(visit.home):
        say()
        say(describe_fault(fault))


def _show_json(visit: Doctor, checks: list[Check], is_ok: bool) -> None:
    proof = [
        {
            "rule": proof.rule,
            "without_plugin": proof.without_plugin,
            "with_plugin": proof.with_plugin,
            "enabled": visit.is_on(proof.rule),
            "dsh_said": proof.read_without,
        }
        for proof in visit.proofs
    ]
    say_json(
        {
            "ok": is_ok,
            "home": visit.home.path,
            "installed": visit.installed.row is not None,
            "settings": visit.installed.row and visit.installed.settings,
            "dsh": visit.program and visit.program._asdict(),
            "checks": checks,
            "proof": proof,
            "rules": visit.standings(),
            "last_fault": last_fault(visit.home),
        }
    )
