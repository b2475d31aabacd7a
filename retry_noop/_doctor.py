"""Checks an install, then proves it on the user's own DSH."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ._bridge.probe import probe_worker
from ._contract import PROTOCOL
from ._errors import UserError
from ._home import Home
from ._install.modules import SHIPPED, build_id, is_intact
from ._install.python import lifespan_warning
from ._install.row import MEND_SETTINGS, Row
from ._policy.rules import ALL_RULES, RULES, Rule
from ._policy.settings import Settings
from ._status.advice import install_command, with_rules
from ._status.installed import Installed
from ._status.running import describe_pids, loaded_by
from ._trial.dsh import DshError
from ._trial.programs import Program, found_dshs, named_dsh
from ._trial.proof import PluginError, Proof, prove

_REPORT = "Upgrade retry-noop; if that does not help, report the output of `doctor --json`."


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None


class Standing(Struct, frozen=True):
    """What becomes of one rule's calls, with this install on this DSH."""

    rule: Rule
    status: Literal["rescued", "off", "fixed by this DSH", "not rescued"]
    command: str | None = None
    """The command that turns the rule on."""


class Doctor:
    def __init__(self, home: Home, dsh: str | None) -> None:
        self.home = home
        self.installed = Installed(home)
        self.program: Program | None = None
        self.proofs: list[Proof] = []
        self._named = dsh
        self._reinstall = f"Run: {self._install_command(self.installed.chosen)}"
        self._is_broken = False

    def examine(self) -> Iterator[Check]:
        yield self._check_row()
        # The proof uses as much of the real install as is there.
        module, python = SHIPPED, sys.executable
        if row := self.installed.row:
            yield self._check_settings()
            yield self._check_running(row)
            is_older = row.entry.is_file() and row.entry.parent.name != build_id()
            yield (modules := self._check_modules(row, is_older))
            module, python = row.entry if modules.ok or is_older else module, row.python
            self._is_broken = not modules.ok and not is_older
        for check in self._check_worker(python, module):
            self._is_broken |= not check.ok
            yield check
        yield from self._check_dsh(module, python)

    def is_on(self, rule: Rule) -> bool:
        return self.installed.is_on and rule in self.installed.settings.rules

    def standings(self) -> list[Standing]:
        proofs = {proof.rule: proof for proof in self.proofs}
        return [self._standing(rule, proofs.get(rule)) for rule in RULES] if proofs else []

    def _standing(self, rule: Rule, proof: Proof | None) -> Standing:
        if proof and not proof.holds:
            return Standing(rule, "not rescued")
        if proof and proof.without_plugin == "accepted":
            return Standing(rule, "fixed by this DSH")
        if self.is_on(rule):
            # The proof has a home of its own, which may work where this one does not.
            return Standing(rule, "not rescued" if self._is_broken else "rescued")
        return Standing(rule, "off", self._install_command(with_rules(self.installed.chosen, rule)))

    def _install_command(self, wanted: Settings) -> str:
        return install_command(self.home, self.installed.settings, wanted)

    def _check_row(self) -> Check:
        path, row = self.home.patch, self.installed.row
        if error := self.installed.error:
            return Check("installed", False, error, f"Mend that file. {self._reinstall}")
        if row is None:
            only = (
                "; only programs that pass dsh_patch get it" if self.installed.sdk_settings else ""
            )
            return Check("installed", False, f"no row in {path}{only}", self._reinstall)
        if row.hindrance:
            detail = f"in {path}, but {row.hindrance}"
            return Check("installed", False, detail, f"Delete that. {self._reinstall}")
        unused = "" if self.home.profiles.is_dir() else ", but no DSH has run in this home yet"
        return Check("installed", True, f"in {path}{unused}")

    def _check_settings(self) -> Check:
        if bad := self.installed.bad_settings:
            return Check("settings", False, "; ".join(bad.values()), MEND_SETTINGS)
        return Check("settings", True, str(self.installed.settings))

    def _check_running(self, row: Row) -> Check:
        current, behind = loaded_by(self.home, row)
        if behind:
            detail = f"{describe_pids(behind)} runs an earlier install"
            return Check("running", False, detail, "Restart it.")
        detail = (
            f"loaded by {describe_pids(current)}" if current else "no running DSH has it loaded"
        )
        return Check("running", True, detail)

    def _check_modules(self, row: Row, is_older: bool) -> Check:
        if not row.entry.is_file():
            detail = f"{row.entry} is missing"
        elif is_older:
            detail = "installed by another build of retry-noop"
        elif not is_intact(row.entry):
            detail = f"those in {row.entry.parent} are damaged"
        else:
            return Check("modules", True, f"in {row.entry.parent}")
        return Check("modules", False, detail, self._reinstall)

    def _check_worker(self, python: str, module: Path) -> Iterator[Check]:
        protocol = PROTOCOL if module.with_name("contract.json").exists() else 1
        settings = Row.of(SHIPPED, self.installed.settings).settings
        with tempfile.TemporaryDirectory() as scratch:
            # A check must not make a home where there is none.
            trail = self.home.trail if self.home.path.is_dir() else Path(scratch)
            try:
                fault = probe_worker(python, settings, trail, protocol)
            except UserError as error:
                yield Check("worker", False, str(error), self._reinstall)
                return
        yield Check("worker", True, f"starts with {python}", lifespan_warning(python))
        if fault:
            remedy = f"Make {trail} a writable folder on a disk with room, or mend what is named."
            yield Check("trail", False, fault, remedy)
        elif trail == self.home.trail:
            yield Check("trail", True, f"{trail} is writable")

    def _check_dsh(self, module: Path, python: str) -> Iterator[Check]:
        # The seventh rule takes two more starts of DSH, so it is proved only where it is on.
        rules = with_rules(self.installed.settings, *ALL_RULES).rules
        try:
            self.program = dsh = self._find_dsh()
            self.proofs = prove(dsh.command, rules, Row.of(module, Settings(rules), python))
        except PluginError as error:
            yield Check(
                "proof", False, f"with the plugin only: {error}", f"Uninstall for now. {_REPORT}"
            )
        except DshError as error:
            remedy = "Repair or reinstall DSH, or name another with --dsh PATH."
            yield Check("dsh", False, f"it fails without the plugin too: {error}", remedy)
        except UserError as error:
            yield Check("dsh", False, str(error), "Name yours with --dsh PATH.")
        else:
            yield Check(
                "dsh", True, f"{dsh} runs a task; it is {dsh.description}", self._doubt(dsh)
            )
            yield self._check_proofs()

    def _find_dsh(self) -> Program:
        dsh = named_dsh(self._named) if self._named else next(found_dshs(self.home), None)
        if dsh is None:
            raise UserError("no dsh on the PATH, and no copy in the home that node could run")
        return dsh

    def _doubt(self, dsh: Program) -> str | None:
        if self.home.is_desktop and dsh.origin in ("path", "bundled"):
            return "DSH Desktop runs another DSH, inside the app, which was not proved."
        return "To prove your own, name it with --dsh PATH." if dsh.origin == "bundled" else None

    def _check_proofs(self) -> Check:
        failed = [proof for proof in self.proofs if not proof.holds]
        if reworded := [proof for proof in failed if proof.without_plugin == "reworded"]:
            words = json.dumps(reworded[0].read_without[:300], ensure_ascii=False)
            return Check("proof", False, f"this DSH has changed its wording: {words}", _REPORT)
        if failed:
            detail = f"not rescued: {', '.join(proof.rule for proof in failed)}"
            detail += f" ({cause})" if (cause := failed[0].cause) else ""
            return Check("proof", False, detail, self._reinstall if failed[0].fault else _REPORT)
        needed = [proof.rule for proof in self.proofs if proof.without_plugin != "accepted"]
        detail = (
            f"the rules that this DSH still needs: {', '.join(needed) or 'none of those tried'}"
        )
        return Check("proof", True, detail)
