"""`doctor`."""

import sys
from collections.abc import Sequence

import click

from .._health import doctor as checking
from .._health.diagnose import diagnose
from .._health.doctor import Check, Trial
from .._health.findings import Diagnosis
from .._health.own_worker import lay_own_worker, try_own_worker
from .._health.setup import read_setup
from .._home import Home
from .._install.row import Worker
from .._policy.settings import as_config
from .options import dsh_option, home_option, json_option
from .output import echo, say, say_json, say_verbatim, wrapped
from .status import describe, name_the_other_home, show_what_was_not_checked

_INDENT = " " * 15
_COLOURS = {"rescued": "green", "not rescued": "red", "fixed by this DSH": "green", "off": "yellow"}
_SCOPE = "The proof ran in a scratch home, without your other plugins."


@click.command()
@dsh_option
@json_option
@home_option
def doctor(home: Home, dsh: str | None, as_json: bool) -> None:
    """Check the install, then prove your settings on your own DSH.

    The proof runs in a scratch home, with a scripted model and without your other plugins. The
    exit status is 1 if a check fails.
    """
    diagnosis = diagnose(home, tried=try_own_worker(read_setup(home)))
    checks = list(checking.check_install(diagnosis))
    for check in checks:
        _show_check(check)
    worker = lay_own_worker(diagnosis.setup)
    trial = checking.run_trial(diagnosis, worker, dsh, lambda step: say(step, _INDENT))
    for check in [*checking.check_worker(diagnosis, worker, trial), *trial.checks]:
        _show_check(check)
        checks.append(check)

    if as_json:
        _show_json(diagnosis, trial, checks)
    else:
        _show_rules(diagnosis, trial)
        _show_faults_that_fail_no_check(diagnosis)
    show_what_was_not_checked(diagnosis)
    name_the_other_home(home)
    say()
    say(_verdict(diagnosis, worker, trial, checks))
    sys.exit(0 if all(check.ok for check in checks) else 1)


def _show_check(check: Check) -> None:
    mark = "ok" if check.ok else "FAIL"
    text = wrapped(check.detail, f"{mark:<5}{check.name:<10}", _INDENT)
    _echo_with_colour(text, mark, "green" if check.ok else "red")
    if check.remedy:
        say(check.remedy, _INDENT)
    if check.command:
        say_verbatim(check.command)


def _show_rules(diagnosis: Diagnosis, trial: Trial) -> None:
    found = list(checking.standings(diagnosis, trial))
    if found:
        say()
    for status, colour in _COLOURS.items():
        if rules := [standing.rule for standing in found if standing.status == status]:
            text = wrapped(", ".join(rules), f"{status}: ", "  ")
            _echo_with_colour(text, status, colour)
    if line := checking.command_for_rules_off(diagnosis, found):
        say("To turn on the rules that most people want:")
        say_verbatim(line)


def _show_faults_that_fail_no_check(diagnosis: Diagnosis) -> None:
    for finding in diagnosis.findings:
        if finding.status != "standing":
            say()
            say(describe(finding, diagnosis.setup.home))


def _verdict(diagnosis: Diagnosis, worker: Worker, trial: Trial, checks: Sequence[Check]) -> str:
    failed = list(dict.fromkeys(check.name for check in checks if not check.ok))
    setup = diagnosis.setup
    if failed == ["dsh"]:
        return "Not proved: the install looks right, but no DSH could be tried."
    if failed:
        verdict = f"Not healthy. Failed: {', '.join(failed)}."
    elif any(finding.status == "mended" for finding in diagnosis.findings):
        verdict = "Mended, but not yet proved in your own home: start DSH again."
    elif checking.reach_of_a_model(setup, trial):
        verdict = "It works at full access only."
    elif setup.worker not in (None, worker):
        verdict = "It works with this command's worker. That of this home was not tried."
    elif checking.needs_no_rule_that_is_on(diagnosis, trial):
        verdict = "Healthy, but this DSH needs none of the rules that are on, so they cure nothing."
    elif diagnosis.unchecked:
        verdict = "The install works, but some of what DSH has left could not be checked."
    elif trial.program and trial.program.origin == "bundled":
        verdict = "Healthy on the bundled DSH. Yours was not tried."
    else:
        verdict = "Healthy."
    return f"{verdict} {_SCOPE}" if any(check.name == "proof" for check in checks) else verdict


def _echo_with_colour(text: str, first_words: str, colour: str) -> None:
    echo(click.style(first_words, fg=colour) + text.removeprefix(first_words))


def _as_json(check: Check) -> dict[str, object]:
    return {
        "name": check.name,
        "ok": check.ok,
        "detail": check.detail,
        "remedy": f"{check.remedy} Run: {check.command}" if check.command else check.remedy,
        "command": check.command,
    }


def _show_json(diagnosis: Diagnosis, trial: Trial, checks: Sequence[Check]) -> None:
    setup = diagnosis.setup
    proofs = [
        {
            "rule": proof.rule,
            "without_plugin": proof.without_plugin,
            "with_plugin": proof.with_plugin,
            "enabled": checking.is_on(setup, proof.rule),
            "dsh_said": proof.read_without,
        }
        for proof in trial.proofs
    ]
    has_settings = setup.mounted_by or setup.row_settings
    say_json(
        {
            "ok": all(check.ok for check in checks),
            "home": setup.home.path,
            "installed": setup.row is not None,
            "mounted_by": setup.mounted_by,
            "settings": as_config(setup.settings) if has_settings else None,
            "dsh": trial.program._asdict() if trial.program else None,
            "checks": [_as_json(check) for check in checks],
            "proof": proofs,
            "rules": [standing._asdict() for standing in checking.standings(diagnosis, trial)],
            "last_fault": diagnosis.findings[0].as_json() if diagnosis.findings else None,
        }
    )
