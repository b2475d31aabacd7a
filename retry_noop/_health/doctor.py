"""Shows the diagnosis check by check, then proves the install on the user's own DSH."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from .._errors import UserError
from .._install.modules import SHIPPED
from .._install.probe import WorkerError, probe_worker
from .._install.row import Row, Worker
from .._install.worker import copy_worker, in_data_folder
from .._policy.advice import Need, with_all
from .._policy.rules import ALL_RULES, RULES, Rule
from .._policy.settings import DEFAULT_TOOLS, Settings
from .._shell import command
from .advice import advise, install_command, remedy_for
from .episodes import noted_episodes
from .findings import Diagnosis, Finding
from .notes import Fault, exposed_paths
from .probes import fault_now, missing_file_of, unwritable_trail
from .running import describe_pids, loaded_by
from .setup import Setup, is_same
from .trial.dsh import DshError
from .trial.programs import Program, found_dshs, named_dsh
from .trial.proof import PROVABLE_TOOLS, PluginError, Proof, prove

_REPORT = "Upgrade retry-noop; if that does not help, report the output of `doctor --json`."
_CHECK_FAILED_BY = {
    "row-broken": "installed",
    "bad-settings": "settings",
    "calls-missed": "running",
    "modules-missing": "modules",
    "worker-missing": "worker",
    "worker-exited": "worker",
    "worker-hung": "worker",
    "worker-garbled": "worker",
    "trail-unwritable": "trail",
}
"""Any other fault fails the check `host`."""


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None
    command: str | None = None
    """The one that carries out the remedy."""
    in_short: str | None = None
    """The detail for a screen, where it differs from that for a bug report."""


class Standing(NamedTuple):
    """What becomes of one rule's calls, with these settings on this DSH."""

    rule: Rule
    status: Literal["rescued", "off", "fixed by this DSH", "not rescued"]
    command: str | None = None
    """The command that turns the rule on."""


class Trial(NamedTuple):
    checks: list[Check]
    program: Program | None = None
    proofs: tuple[Proof, ...] = ()


def try_the_worker(setup: Setup) -> Iterator[Fault]:
    if not setup.mounted_by or setup.is_copy or setup.is_outdated:
        return
    try:
        if why := probe_worker(_worker_to_try(setup), setup.home.trail):
            yield unwritable_trail(why)
    except WorkerError as error:
        yield fault_now(error.code, str(error))


def _row_to_try(diagnosis: Diagnosis) -> Row:
    """The real install if it is whole, and else this package: a relay needs its own worker."""
    setup = diagnosis.setup
    row, worker = setup.own_row, _worker_to_try(setup)
    if row and row.worker == worker and not diagnosis.standing:
        return Row.of(row.entry, worker, setup.settings)
    return Row.of(SHIPPED, in_data_folder(setup.home, copy_worker), setup.settings)


def _worker_to_try(setup: Setup) -> Worker:
    """The row's, if it is there and may be run. A copied home does not choose what is run."""
    worker = setup.own_row.worker if setup.own_row else None
    if worker and not missing_file_of(worker) and not exposed_paths(setup.home.trail) & {*worker}:
        return worker
    return in_data_folder(setup.home, copy_worker)


def check_install(diagnosis: Diagnosis) -> Iterator[Check]:
    """A fault that stands takes the place of its check."""
    failed = [_failed_by(finding) for finding in diagnosis.standing]
    for check in _describe_setup(diagnosis):
        if all(check.name != one.name for one in failed):
            yield check
    yield from failed


def run_trial(diagnosis: Diagnosis, named: str | None, on_step: Callable[[str], object]) -> Trial:
    setup = diagnosis.setup
    try:
        dsh = named_dsh(named) if named else _find_dsh(setup)
    except UserError as error:
        return Trial([Check("dsh", False, str(error), "Name yours with --dsh PATH.")])
    rules = [rule for rule in RULES if rule in ALL_RULES or rule in setup.settings.rules]
    row = _row_to_try(diagnosis)
    try:
        proofs = prove(dsh.command, rules, row, _tool_to_prove(setup), on_step)
    except PluginError as error:
        detail = f"DSH fails only with retry-noop: {error}"
        return Trial([Check("proof", False, detail, f"Uninstall for now. {_REPORT}")], dsh)
    except DshError as error:
        detail = f"it fails without retry-noop too: {error}"
        remedy = "Repair or reinstall DSH, or name another with --dsh PATH."
        return Trial([Check("dsh", False, detail, remedy)], dsh)
    checks = [_check_dsh(setup, dsh, proofs)]
    proof = _check_proofs(setup, proofs)
    # A success with some other install would say nothing of this home's.
    if not proof.ok or _is_whole(diagnosis):
        checks.append(proof)
    return Trial(checks, dsh, tuple(proofs))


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
    name = _CHECK_FAILED_BY.get(finding.code, "host")
    return Check(name, False, f"{finding.cause} [{finding.code}]", *finding.remedy)


def _describe_setup(diagnosis: Diagnosis) -> Iterator[Check]:
    setup = diagnosis.setup
    yield _check_row(setup)
    if not setup.mounted_by:
        return
    yield _check_settings(diagnosis)
    if row := setup.own_row:
        yield _check_running(setup)
        if setup.is_outdated:
            detail = "the relay is older than this package, or of another build"
            yield _needs_install(setup, "modules", detail)
        else:
            yield Check(
                "modules", True, f"in {row.entry.parent}", in_short="the relay is whole and current"
            )
    if not setup.is_copy and not setup.is_outdated:
        yield Check("worker", True, "starts and answers")
        yield Check("trail", True, f"{setup.home.trail} is writable", in_short="can be written")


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
    if _tool_to_prove(diagnosis.setup) in chosen.tools:
        return Check("settings", True, str(chosen), in_short=_in_short(chosen))
    line = _command_for(diagnosis, [Need(chosen.rules[0], tool=tool) for tool in DEFAULT_TOOLS])
    detail = f"none of DSH's tools {', '.join(PROVABLE_TOOLS)} is covered; {chosen}"
    return Check("settings", False, detail, "Add them.", line)


def _in_short(settings: Settings) -> str:
    rules = ", ".join(with_all(settings.rules, ()))
    tools = "default" if settings.tools == DEFAULT_TOOLS else ", ".join(settings.tools)
    return f"rules: {rules}; tools: {tools}"


def _check_running(setup: Setup) -> Check:
    current, behind = loaded_by(setup.home, setup.row)
    if behind:
        detail = f"{describe_pids(behind)} runs an earlier install"
        return Check("running", False, detail, "Restart it.")
    if current:
        return Check("running", True, f"loaded by {describe_pids(current)}")
    return Check("running", True, "DSH will load it at its next start")


def _tool_to_prove(setup: Setup) -> str:
    listed = (tool for tool in PROVABLE_TOOLS if tool in setup.settings.tools)
    return next(listed, PROVABLE_TOOLS[0])


def _find_dsh(setup: Setup) -> Program:
    faulty = [one.load for one in noted_episodes(setup.loads) if one.load and not one.ended]
    likeliest_first = reversed([*setup.loads, *faulty])
    # A note names a program to run, so it counts only where it was written.
    written_here = (load for load in likeliest_first if is_same(load.trail, setup.home.trail))
    noted = [load.program for load in written_here if load.program]

    is_foreign = setup.is_copy or (setup.row is not None and setup.own_row is None)
    for dsh in found_dshs(setup.home, noted):
        if not (is_foreign and dsh.origin == "home"):
            return dsh
    raise UserError("there is no dsh on the PATH, and none has loaded retry-noop in this home")


def _check_dsh(setup: Setup, dsh: Program, proofs: list[Proof]) -> Check:
    in_short = f"{dsh} runs a task; it is {dsh.description}"
    check = Check("dsh", True, f"{in_short}; {_what_it_needs(proofs)}", in_short=in_short)
    if dsh.origin == "bundled":
        check = check._replace(remedy="To prove your own, name it with --dsh PATH.")
    if setup.home.is_desktop and dsh.origin in ("path", "bundled"):
        check = check._replace(
            remedy="DSH Desktop has another DSH inside it, which was not proved."
        )
    # Its path is long, and lies inside some package.
    if dsh.origin in ("bundled", "loaded", "home"):
        check = check._replace(in_short=dsh.description)
    return check


def _what_it_needs(proofs: list[Proof]) -> str:
    needed = ", ".join(proof.rule for proof in proofs if proof.without_plugin != "accepted")
    return f"the rules that this DSH still needs: {needed or 'none of those tried'}"


def _check_proofs(setup: Setup, proofs: list[Proof]) -> Check:
    failed = [proof for proof in proofs if proof.rule in setup.settings.rules and not proof.holds]
    if not failed:
        in_short = "in a scratch home, every test call that your rules cover ran"
        return Check("proof", True, _what_it_needs(proofs), in_short=in_short)

    if _tool_to_prove(setup) not in setup.settings.tools:
        return Check("proof", False, "the settings leave DSH's tools out", "Add them.")
    if reworded := [proof for proof in failed if proof.without_plugin == "reworded"]:
        words = json.dumps(reworded[0].read_without[:300], ensure_ascii=False)
        return Check("proof", False, f"this DSH has changed its wording: {words}", _REPORT)

    detail = f"not rescued: {', '.join(proof.rule for proof in failed)}"
    if cause := failed[0].cause:
        detail += f" ({cause})"
    # The scratch home has no other plugin, so only the worker's faults have another remedy.
    fault = failed[0].fault
    if fault and fault.code.startswith("worker-"):
        return Check("proof", False, detail, *remedy_for(fault.code, setup))
    return Check("proof", False, detail, _REPORT)
