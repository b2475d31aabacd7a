"""`doctor`."""

import sys

import click

from .._diagnosis.reader import read_state
from .._diagnosis.state import State
from .._doctor import Check, Trial, check_install, is_on, run_trial, standings
from .._home import Home
from .options import dsh_option, home_option, json_option
from .output import say, say_command, say_json, say_verbatim, wrapped
from .status import describe_fault, name_the_other_home

_INDENT = " " * 15
_COLOURS = {"rescued": "green", "fixed by this DSH": "green", "off": "yellow", "not rescued": "red"}


@click.command()
@dsh_option
@json_option
@home_option
def doctor(home: Home, dsh: str | None, as_json: bool) -> None:
    """Check the install, then prove your settings on your own DSH.

    The proof runs in a scratch home, with a scripted model. The exit status is 1 if a check fails.
    """
    state, checks = read_state(home), []

    def show(check: Check) -> None:
        checks.append(check)
        _show_check(check, err=as_json)

    for check in check_install(state):
        show(check)
    trial = run_trial(state, dsh, lambda step: say(step, _INDENT, err=as_json))
    for check in trial.checks:
        show(check)
    is_ok = all(check.ok for check in checks)
    _show_json(state, trial, checks, is_ok) if as_json else _show_rules(state, trial)
    name_the_other_home(home, err=as_json)
    sys.exit(0 if is_ok else 1)


def _show_check(check: Check, err: bool) -> None:
    mark = "ok" if check.ok else "FAIL"
    text = wrapped(check.detail, f"{mark:<5}{check.name:<10}", _INDENT).removeprefix(mark)
    click.echo(click.style(mark, fg="green" if check.ok else "red") + text, err=err)
    if check.remedy:
        (say_command if check.command else say_verbatim)(check.remedy, _INDENT, err=err)


def _show_rules(state: State, trial: Trial) -> None:
    if trial.proofs:
        say()
    for standing in standings(state, trial):
        status = click.style(standing.status, fg=_COLOURS[standing.status])
        click.echo(f"{standing.rule:<21}{status}{'; if you want it:' if standing.command else ''}")
        if standing.command:
            say_command(standing.command)
    if state.past_fault:
        say()
        say(describe_fault(state.past_fault))


def _show_json(state: State, trial: Trial, checks: list[Check], is_ok: bool) -> None:
    proof = [
        {
            "rule": proof.rule,
            "without_plugin": proof.without_plugin,
            "with_plugin": proof.with_plugin,
            "enabled": is_on(state, proof.rule),
            "dsh_said": proof.read_without,
        }
        for proof in trial.proofs
    ]
    say_json(
        {
            "ok": is_ok,
            "home": state.home.path,
            "installed": state.row is not None,
            "mounted_by": state.mounted_by,
            "settings": state.settings,
            "dsh": trial.program and trial.program._asdict(),
            "checks": checks,
            "proof": proof,
            "rules": list(standings(state, trial)),
            "last_fault": state.fault or state.past_fault,
        }
    )
