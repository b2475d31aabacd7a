"""Checks an install, then proves it on the user's own DSH."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from ._diagnosis.advice import Need, advise
from ._diagnosis.reader import is_own
from ._diagnosis.running import describe_pids, loaded_by
from ._diagnosis.state import State, remedy_for
from ._errors import UserError
from ._home import is_home
from ._install.modules import SHIPPED
from ._install.probe import probe_worker, protocol_of
from ._install.python import lifespan_warning
from ._install.row import Row
from ._policy.rules import ALL_RULES, RULES, Rule
from ._policy.settings import DEFAULT_TOOLS
from ._shell import command
from ._trial.dsh import DshError
from ._trial.programs import Program, found_dshs, named_dsh
from ._trial.proof import PROVABLE_TOOLS, PluginError, Proof, prove

_REPORT = "Upgrade retry-noop; if that does not help, report the output of `doctor --json`."
_CHECK_OF = {
    "row-broken": "installed",
    "bad-settings": "settings",
    "modules-missing": "modules",
    "worker": "worker",
    "trail-unwritable": "trail",
}
"""Which check a fault fails, by the start of its code."""


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None
    command: str | None = None
    """The one that the remedy ends with."""


class Standing(Struct, frozen=True):
    """What becomes of one rule's calls, with these settings on this DSH."""

    rule: Rule
    status: Literal["rescued", "off", "fixed by this DSH", "not rescued"]
    command: str | None = None
    """The command that turns the rule on."""


class Trial(NamedTuple):
    checks: list[Check]
    program: Program | None = None
    proofs: tuple[Proof, ...] = ()


def check_install(state: State) -> Iterator[Check]:
    """A fault that stands fails its check, whatever can be seen to work just now."""
    fault, seen = state.fault, set()
    failing = fault and next((n for c, n in _CHECK_OF.items() if fault.code.startswith(c)), "host")
    for check in _look(state):
        seen.add(check.name)
        yield _faulted(state, check.name) if check.name == failing else check
    if failing and failing not in seen:
        yield _faulted(state, failing)


def run_trial(state: State, named: str | None, on_step: Callable[[str], object]) -> Trial:
    try:
        dsh = named_dsh(named) if named else _find_dsh(state)
    except UserError as error:
        return Trial([Check("dsh", False, str(error), "Name yours with --dsh PATH.")])
    rules = [rule for rule in RULES if rule in ALL_RULES or rule in state.chosen.rules]
    try:
        proofs = prove(dsh.command, rules, _plugin(state), _provable(state), on_step)
    except PluginError as error:
        remedy = f"Uninstall for now. {_REPORT}"
        return Trial([Check("proof", False, f"with the plugin only: {error}", remedy)], dsh)
    except DshError as error:
        remedy = "Repair or reinstall DSH, or name another with --dsh PATH."
        return Trial(
            [Check("dsh", False, f"it fails without the plugin too: {error}", remedy)], dsh
        )
    runs = Check("dsh", True, f"{dsh} runs a task; it is {dsh.description}", _doubt(state, dsh))
    return Trial([runs, _check_proofs(state, proofs)], dsh, tuple(proofs))


def is_on(state: State, rule: Rule) -> bool:
    return bool(state.mounted_by) and rule in state.chosen.rules


def standings(state: State, trial: Trial) -> Iterator[Standing]:
    proofs = {proof.rule: proof for proof in trial.proofs}
    for rule in RULES if proofs else ():
        proof = proofs.get(rule)
        if proof and proof.holds and proof.without_plugin == "accepted":
            yield Standing(rule, "fixed by this DSH")
        elif is_on(state, rule):
            # The proof has a home of its own, which may work where this one does not.
            works = proof and proof.holds and not state.fault
            yield Standing(rule, "rescued" if works else "not rescued")
        else:
            yield Standing(rule, "off", advise(state, [Need(rule)]).command)


def _look(state: State) -> Iterator[Check]:
    yield _check_row(state)
    if state.mounted_by:
        yield _check_settings(state)
    if (row := state.row) and is_own(row, state.home):
        yield _check_running(state, row)
        if state.is_outdated:
            yield _reinstall(state, "modules", "older than this package, or of another build")
        else:
            yield Check("modules", True, f"in {row.entry.parent}")
    yield from _check_worker(state)


def _faulted(state: State, name: str) -> Check:
    assert state.fault
    detail = f"{state.fault.cause} [{state.fault.code}]"
    if name in ("modules", "worker") and state.row:
        return _reinstall(state, name, detail)
    return Check(name, False, detail, remedy_for(state.fault))


def _reinstall(state: State, name: str, detail: str) -> Check:
    line = command("install", home=state.home)
    return Check(name, False, detail, f"Run: {line}", line)


def _check_row(state: State) -> Check:
    home = state.home
    if state.row and not is_own(state.row, home):
        return _reinstall(
            state, "installed", f"the row in {home.patch} is a copy from another home"
        )
    if state.row:
        unused = "" if home.profiles.is_dir() else ", but no DSH has run in this home yet"
        return Check("installed", True, f"in {home.patch}{unused}")
    if state.mounted_by == "dsh_patch":
        return Check("installed", True, "no row is needed: this home only uses dsh_patch")
    return _reinstall(state, "installed", f"no row in {home.patch}")


def _check_settings(state: State) -> Check:
    if _provable(state) in state.chosen.tools:
        return Check("settings", True, str(state.chosen))
    line = advise(state, [Need(state.chosen.rules[0], tool=tool) for tool in DEFAULT_TOOLS]).command
    detail = f"none of DSH's tools {', '.join(PROVABLE_TOOLS)} is covered; {state.chosen}"
    return Check("settings", False, detail, f"Add them: {line}", line)


def _check_running(state: State, row: Row) -> Check:
    current, behind = loaded_by(state.home, row)
    if behind:
        detail = f"{describe_pids(behind)} runs an earlier install"
        return Check("running", False, detail, "Restart it.")
    detail = f"loaded by {describe_pids(current)}" if current else "no running DSH has it loaded"
    return Check("running", True, detail)


def _check_worker(state: State) -> Iterator[Check]:
    plugin, home = _plugin(state), state.home
    with tempfile.TemporaryDirectory() as scratch:
        # A check must not make a home where there is none.
        trail = home.trail if is_home(home.path) else Path(scratch)
        try:
            fault = probe_worker(plugin.python, plugin.settings, trail, protocol_of(plugin.entry))
        except UserError as error:
            yield _reinstall(state, "worker", str(error))
            return
    yield Check("worker", True, f"starts with {plugin.python}", lifespan_warning(plugin.python))
    if fault:
        remedy = f"Make {trail} a writable folder on a disk with room, or mend what is named."
        yield Check("trail", False, fault, remedy)
    elif trail == home.trail:
        yield Check("trail", True, f"{trail} is writable")


def _plugin(state: State) -> Row:
    """As much of the real install as is there. A copied home does not choose what is run."""
    if not (row := state.row) or not is_own(row, state.home):
        return Row.of(SHIPPED, state.chosen)
    is_damaged = state.fault and state.fault.code == "modules-missing"
    return Row.of(SHIPPED if is_damaged else row.entry, state.chosen, row.python)


def _provable(state: State) -> str:
    return next((tool for tool in PROVABLE_TOOLS if tool in state.chosen.tools), PROVABLE_TOOLS[0])


def _find_dsh(state: State) -> Program:
    row, home = state.row, state.home
    is_ours = row and is_own(row, home) and row.python == sys.executable
    # The one that reported a fault first, then the latest.
    loads = sorted(state.loads, key=lambda load: bool(state.fault and load.fault))
    noted = [load.program for load in reversed(loads) if is_ours and load.program]
    is_foreign = state.is_copy or bool(row and not is_own(row, home))
    for dsh in found_dshs(home, noted):
        if not (is_foreign and dsh.origin == "home"):
            return dsh
    raise UserError("no dsh on the PATH, and none that has loaded the plugin in this home")


def _doubt(state: State, dsh: Program) -> str | None:
    if state.home.is_desktop and dsh.origin in ("path", "bundled"):
        return "DSH Desktop runs another DSH, inside the app, which was not proved."
    return "To prove your own, name it with --dsh PATH." if dsh.origin == "bundled" else None


def _check_proofs(state: State, proofs: list[Proof]) -> Check:
    failed = [proof for proof in proofs if proof.rule in state.chosen.rules and not proof.holds]
    if failed and _provable(state) not in state.chosen.tools:
        return Check("proof", False, "the settings leave DSH's tools out", "Add them.")
    if reworded := [proof for proof in failed if proof.without_plugin == "reworded"]:
        words = json.dumps(reworded[0].read_without[:300], ensure_ascii=False)
        return Check("proof", False, f"this DSH has changed its wording: {words}", _REPORT)
    if failed:
        detail = f"not rescued: {', '.join(proof.rule for proof in failed)}"
        detail += f" ({cause})" if (cause := failed[0].cause) else ""
        fault = failed[0].fault
        return Check("proof", False, detail, remedy_for(fault) if fault else _REPORT)
    needed = ", ".join(proof.rule for proof in proofs if proof.without_plugin != "accepted")
    return Check(
        "proof", True, f"the rules that this DSH still needs: {needed or 'none of those tried'}"
    )
