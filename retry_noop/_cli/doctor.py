"""`doctor`."""

import sys

import click

from .._diagnosis.diagnose import diagnose
from .._diagnosis.findings import Diagnosis
from .._doctor import Check, Trial, check_install, is_on, run_trial, standings
from .._home import Home
from .options import dsh_option, home_option, json_option
from .output import say, say_command, say_json, wrapped
from .status import describe, name_the_other_home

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
    diagnosis = diagnose(home, starts_worker=True)
    checks = list(check_install(diagnosis))
    for check in checks:
        _show_check(check, err=as_json)
    trial = run_trial(diagnosis, dsh, lambda step: say(step, _INDENT, err=as_json))
    for check in trial.checks:
        _show_check(check, err=as_json)
    checks += trial.checks

    is_ok = all(check.ok for check in checks)
    if as_json:
        _show_json(diagnosis, trial, checks, is_ok)
    else:
        _show_rules(diagnosis, trial)
    name_the_other_home(home, err=as_json)
    sys.exit(0 if is_ok else 1)


def _show_check(check: Check, err: bool) -> None:
    mark = "ok" if check.ok else "FAIL"
    text = wrapped(check.detail, f"{mark:<5}{check.name:<10}", _INDENT).removeprefix(mark)
    click.echo(click.style(mark, fg="green" if check.ok else "red") + text, err=err)
    if check.remedy:
        say(check.remedy, _INDENT, err=err)
    if check.command:
        say_command(check.command, err=err)


def _show_rules(diagnosis: Diagnosis, trial: Trial) -> None:
    if trial.proofs:
        say()
    for standing in standings(diagnosis, trial):
        status = click.style(standing.status, fg=_COLOURS[standing.status])
        click.echo(f"{standing.rule:<21}{status}{'; if you want it:' if standing.command else ''}")
        if standing.command:
            say_command(standing.command)
    for finding in diagnosis.findings:
        if finding.status != "standing":
            say()
            say(describe(finding, diagnosis.setup.home))


def _as_json(check: Check) -> dict[str, object]:
    remedy = f"{check.remedy} Run: {check.command}" if check.command else check.remedy
    return check._replace(remedy=remedy)._asdict()


def _show_json(diagnosis: Diagnosis, trial: Trial, checks: list[Check], is_ok: bool) -> None:
    setup = diagnosis.setup
    proof = [
        {
            "rule": proof.rule,
            "without_plugin": proof.without_plugin,
            "with_plugin": proof.with_plugin,
            "enabled": is_on(setup, proof.rule),
            "dsh_said": proof.read_without,
        }
        for proof in trial.proofs
    ]
    say_json(
        {
            "ok": is_ok,
            "home": setup.home.path,
            "installed": setup.row is not None,
            "mounted_by": setup.mounted_by,
            "settings": setup.settings,
            "dsh": trial.program and trial.program._asdict(),
            "checks": list(map(_as_json, checks)),
            "proof": proof,
            "rules": [standing._asdict() for standing in standings(diagnosis, trial)],
            "last_fault": diagnosis.findings[0].as_json() if diagnosis.findings else None,
        }
    )
