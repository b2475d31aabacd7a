"""Shows the diagnosis check by check, then proves the install on the user's own DSH."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .._errors import UserError
from .._install.modules import SHIPPED, is_intact
from .._install.reach import Reach, within_reach
from .._install.row import Row, Worker
from .._install.worker import own_entry
from .._policy.advice import Need, with_all
from .._policy.rules import ALL_RULES, RULES, Rule
from .._policy.settings import DEFAULT_TOOLS, Settings
from .._shell import command
from .advice import advise, install_command, remedy_for
from .findings import Diagnosis, Finding, Remedy
from .home_notes import DshNote
from .own_worker import where_it_ran
from .probes import is_unconfined, past_exposures
from .running import describe_pids, loaded_by
from .setup import Setup
from .trial.dsh import DshError
from .trial.programs import FoundDsh, found_dshs, named_dsh
from .trial.proof import PluginError, Proof, prove

_REPORT = "Upgrade retry-noop; if that does not help, report the output of `doctor --json`."
_NO_DSH = "Name yours with --dsh PATH, or start it once so that it can be found."
_CHECK_FAILED_BY = {
    "row-broken": "installed",
    "bad-settings": "settings",
    "calls-missed": "running",
    "host-changed": "host",
    "tool-not-rescued": "host",
}
"""Any other fault fails the check that its code begins with."""


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None
    command: str | None = None
    """The one that carries out the remedy."""


class Standing(NamedTuple):
    """What becomes of one rule's calls, with these settings on this DSH."""

    rule: Rule
    status: Literal["rescued", "off", "fixed by this DSH", "not rescued"]
    command: str | None = None
    """The command that turns the rule on."""


class Trial(NamedTuple):
    checks: list[Check]
    program: FoundDsh | None = None
    proofs: tuple[Proof, ...] = ()

    @property
    def note(self) -> DshNote:
        return self.proofs[0].note if self.proofs else DshNote()


def check_install(diagnosis: Diagnosis) -> Iterator[Check]:
    """A fault that stands takes the place of its check."""
    failed = [_failed_by(finding) for finding in diagnosis.standing]
    for check in _describe_setup(diagnosis):
        if all(check.name != one.name for one in failed):
            yield check
    yield from failed


def run_trial(
    diagnosis: Diagnosis, worker: Worker, named: str | None, on_step: Callable[[str], object]
) -> Trial:
    setup = diagnosis.setup
    try:
        dsh = named_dsh(named) if named else _find_dsh(setup)
    except UserError as error:
        return Trial([Check("dsh", False, str(error), _NO_DSH)])
    rules = [rule for rule in RULES if rule in ALL_RULES or rule in setup.settings.rules]
    row = Row.of(_relay_to_try(setup), worker, Settings(setup.settings.rules, "write"))
    row.config["own_entry"] = own_entry()
    try:
        proofs = prove(dsh.command, rules, row, on_step)
    except PluginError as error:
        detail = f"DSH fails only with retry-noop: {error}"
        return Trial([Check("proof", False, detail, f"Uninstall for now. {_REPORT}")], dsh)
    except DshError as error:
        detail = f"it fails without retry-noop too: {error}"
        remedy = "Repair or reinstall DSH, or name another with --dsh PATH."
        return Trial([Check("dsh", False, detail, remedy)], dsh)
    checks = [_check_dsh(setup, dsh, proofs), *_check_proofs(diagnosis, proofs)]
    return Trial(checks, dsh, tuple(proofs))


def check_worker(diagnosis: Diagnosis, worker: Worker, trial: Trial) -> Iterator[Check]:
    """After the trial, since only a DSH shows whether it confines the worker."""
    setup = diagnosis.setup
    has_failed = any(_failed_by(finding).name == "worker" for finding in diagnosis.standing)
    if has_failed or not setup.mounted_by or setup.is_copy or setup.is_outdated:
        return
    where = where_it_ran(setup, trial.note.ran_confined)
    is_own = setup.worker in (None, worker)
    detail = f"starts and answers. {where}"
    if not is_own:
        other = " with ".join(setup.worker or ())
        detail = f"this command's own {detail} This home uses {other}, which was not tried."

    if exposure := next(past_exposures(setup, trial.note.is_worker_confined), None):
        yield _needs_install(setup, "worker", f"{exposure.cause} [{exposure.code}]. {where}")
    elif reach := reach_of_a_model(setup, trial):
        remedy = remedy_for(reach.remedy, setup, setup.mounted_by == "dsh_patch")
        yield Check("worker", True, f"{detail} But {reach.cause}.", *remedy)
    else:
        yield Check("worker", True, detail)


def reach_of_a_model(setup: Setup, trial: Trial) -> Reach | None:
    if setup.worker and not setup.is_copy and is_unconfined(setup, trial.note.is_worker_confined):
        return within_reach(setup.worker)
    return None


def _relay_to_try(setup: Setup) -> Path:
    row = setup.own_row
    return row.entry if row and not setup.is_outdated and is_intact(row.entry) else SHIPPED


def needs_no_rule_that_is_on(diagnosis: Diagnosis, trial: Trial) -> bool:
    of_rules_on = [proof for proof in trial.proofs if is_on(diagnosis.setup, proof.rule)]
    return bool(of_rules_on) and all(proof.without_plugin == "accepted" for proof in of_rules_on)


def _is_whole(diagnosis: Diagnosis) -> bool:
    setup = diagnosis.setup
    is_here = setup.own_row is not None or (setup.mounted_by == "dsh_patch" and not setup.is_copy)
    return is_here and not setup.is_outdated and not diagnosis.standing


def is_on(setup: Setup, rule: Rule) -> bool:
    return bool(setup.mounted_by) and rule in setup.settings.rules


def standings(diagnosis: Diagnosis, trial: Trial) -> Iterator[Standing]:
    if not trial.proofs:
        return
    proofs = {proof.rule: proof for proof in trial.proofs}
    for rule in RULES:
        proof = proofs.get(rule)
        if proof and proof.holds and proof.without_plugin == "accepted":
            yield Standing(rule, "fixed by this DSH")
        elif is_on(diagnosis.setup, rule):
            # The proof has a home of its own, which may work where this one does not.
            works = proof and proof.holds and _is_whole(diagnosis)
            yield Standing(rule, "rescued" if works else "not rescued")
        else:
            yield Standing(rule, "off", _command_for(diagnosis, [Need(rule)]))


def command_for_rules_off(diagnosis: Diagnosis, found: Iterable[Standing]) -> str | None:
    """It leaves out the rules that only a choice of the user's turns on, or has turned off."""
    usual = set(ALL_RULES)
    if diagnosis.setup.mounted_by:
        usual.remove("narrower-mode")
    if not any(standing.status == "off" and standing.rule in usual for standing in found):
        return None
    return _command_for(diagnosis, [Need(rule) for rule in usual])


def _command_for(diagnosis: Diagnosis, needs: list[Need]) -> str | None:
    """For the mount whose settings are checked."""
    is_dsh_patch = diagnosis.setup.mounted_by == "dsh_patch"
    advised = (one for one in advise(diagnosis, needs) if one.is_for_dsh_patch == is_dsh_patch)
    return next(advised).command


def _failed_by(finding: Finding) -> Check:
    name = _CHECK_FAILED_BY.get(finding.code, finding.code.split("-")[0])
    return Check(name, False, f"{finding.cause} [{finding.code}]", *finding.remedy)


def _describe_setup(diagnosis: Diagnosis) -> Iterator[Check]:
    setup = diagnosis.setup
    yield _check_row(setup)
    if not setup.mounted_by:
        return
    yield _check_settings(diagnosis)
    if setup.own_row:
        yield _check_running(setup)
        if setup.is_outdated:
            detail = "the relay is older than this package, or of another build"
            yield _needs_install(setup, "modules", detail)
        else:
            yield Check("modules", True, "the relay is whole and current")
    if not setup.is_copy and not setup.is_outdated:
        yield Check("trail", True, "can be written")


def _needs_install(setup: Setup, name: str, detail: str) -> Check:
    line = command("install", home=setup.home) if setup.is_copy else install_command(setup)
    return Check(name, False, detail, "Install retry-noop here.", line)


def _check_row(setup: Setup) -> Check:
    home = setup.home
    if setup.own_row:
        unused = "" if home.profiles.is_dir() else ", but no DSH has run in this home yet"
        return Check("installed", True, f"in {home.patch}{unused}")
    if setup.row:
        detail = f"the row in {home.patch} is a copy from another home"
        return _needs_install(setup, "installed", detail)
    if setup.mounted_by == "dsh_patch":
        return Check("installed", True, "no row is needed: this home only uses dsh_patch")
    return _needs_install(setup, "installed", f"not installed: there is no row in {home.patch}")


def _check_settings(diagnosis: Diagnosis) -> Check:
    chosen = diagnosis.setup.settings
    tools = "default" if chosen.tools == DEFAULT_TOOLS else ", ".join(chosen.tools)
    detail = f"rules: {', '.join(with_all(chosen.rules))}; tools: {tools}"
    if set(chosen.tools) & set(DEFAULT_TOOLS):
        return Check("settings", True, detail)
    line = _command_for(diagnosis, [Need(chosen.rules[0], tool=tool) for tool in DEFAULT_TOOLS])
    return Check("settings", False, f"none of DSH's tools is covered; {detail}", "Add them.", line)


def _check_running(setup: Setup) -> Check:
    current, behind = loaded_by(setup.home, setup.row)
    if behind:
        detail = f"{describe_pids(behind)} runs an earlier install"
        return Check("running", False, detail, "Restart it.")
    if current:
        return Check("running", True, f"loaded by {describe_pids(current)}")
    return Check("running", True, "DSH will load it at its next start")


def _find_dsh(setup: Setup) -> FoundDsh:
    is_foreign = setup.is_copy or (setup.row is not None and setup.own_row is None)
    for dsh in found_dshs(setup.home):
        if not (is_foreign and dsh.origin == "home"):
            return dsh
    raise UserError("there is no dsh on the PATH, and none has loaded retry-noop in this home")


def _check_dsh(setup: Setup, dsh: FoundDsh, proofs: list[Proof]) -> Check:
    # Any other's path is long, and lies inside some package.
    is_users_own = dsh.origin in ("named", "path")
    which = f"{dsh} runs a task; it is {dsh.description}" if is_users_own else dsh.description
    needed = [proof.rule for proof in proofs if proof.without_plugin != "accepted"]
    detail = f"{which}. It still needs: {', '.join(needed) or 'none of the rules that were tried'}"
    if setup.home.is_desktop and dsh.origin in ("path", "bundled"):
        return Check("dsh", True, detail, "DSH Desktop has another DSH, which was not proved.")
    if dsh.origin == "bundled":
        return Check("dsh", True, detail, "To prove your own, name it with --dsh PATH.")
    return Check("dsh", True, detail)


def _check_proofs(diagnosis: Diagnosis, proofs: list[Proof]) -> Iterator[Check]:
    rules = diagnosis.setup.settings.rules
    failed = [proof for proof in proofs if proof.rule in rules and not proof.holds]
    if reworded := [proof for proof in failed if proof.without_plugin == "reworded"]:
        words = json.dumps(reworded[0].read_without[:300], ensure_ascii=False)
        yield Check("proof", False, f"this DSH has changed its wording: {words}", _REPORT)
    elif failed:
        cause = f" ({failed[0].cause})" if failed[0].cause else ""
        detail = f"not rescued: {', '.join(proof.rule for proof in failed)}{cause}"
        yield Check("proof", False, detail, *_remedy_for_proof(failed[0], diagnosis.setup))
    # A success with some other install would say nothing of this home's.
    elif _is_whole(diagnosis):
        yield Check("proof", True, "in a scratch home, every test call that your rules cover ran")


def _remedy_for_proof(proof: Proof, setup: Setup) -> Remedy:
    # The proof has none of the user's plugins, which the remedies of the other faults blame.
    if proof.fault and proof.fault.code.startswith(("worker-", "trail-")):
        name = proof.fault.remedy or proof.fault.code
        return remedy_for(name, setup, setup.mounted_by == "dsh_patch")
    return Remedy(_REPORT)
