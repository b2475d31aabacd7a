"""Checks an install, then proves it on the user's own DSH."""

import json
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ._advice import install_command
from ._bridge.probe import probe_worker
from ._errors import UserError
from ._install.home import MEND_SETTINGS, Home
from ._install.modules import SHIPPED, build_id, is_intact
from ._install.row import Row
from ._install.running import describe_pids, mounts
from ._install.status import last_fault
from ._rules import RULES
from ._settings import Settings
from ._trial.dsh import DshError, bundled_dsh, dsh_on_path
from ._trial.proof import PluginError, Proof, prove

_REPORT = "Upgrade retry-noop; if that does not help, report the output of `doctor --json`."


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    remedy: str | None = None


@dataclass
class Doctor:
    home: Home
    dsh: str | None
    row: Row | None = None
    checks: list[Check] = field(default_factory=list)
    proofs: list[Proof] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.settings, self._bad_settings = self.home.settings()
        self.fault = last_fault(self.home)
        self._reinstall = f"Run: {install_command(self.settings, self.home.named)}"

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def examine(self) -> None:
        self._check_row()
        # The proof uses as much of the real install as is there.
        module, python = SHIPPED, sys.executable
        if self.row:
            self._check_settings()
            self._check_running(self.row)
            module, python = self._check_modules(self.row) or module, self.row.python
        self._check_worker(python)
        self._check_dsh(Row.of(module, Settings(rules=RULES), python))

    def _check_row(self) -> None:
        path = self.home.patch.path
        try:
            self.row = self.home.patch.row()
        except UserError as error:
            self._fail("installed", str(error), "Mend that file, then run `retry-noop install`.")
            return
        if self.row is None:
            self._fail("installed", f"no row in {path}", self._reinstall)
        elif self.row.hindrance:
            remedy = "Delete that, and run `retry-noop install`."
            self._fail("installed", f"in {path}, but {self.row.hindrance}", remedy)
        else:
            self._pass("installed", f"in {path}")

    def _check_settings(self) -> None:
        if self._bad_settings:
            self._fail("settings", "; ".join(self._bad_settings.values()), MEND_SETTINGS)
        else:
            self._pass("settings", str(self.settings))

    def _check_running(self, row: Row) -> None:
        alive = mounts(self.home)
        if behind := [mount.pid for mount in alive if not mount.runs(row)]:
            self._fail("running", f"{describe_pids(behind)} runs an earlier install", "Restart it.")
        elif alive:
            self._pass("running", f"loaded by {describe_pids([mount.pid for mount in alive])}")
        else:
            self._pass("running", "no running DSH has it loaded")

    def _check_modules(self, row: Row) -> Path | None:
        entry = Path(url2pathname(urlsplit(row.module).path))
        if not entry.is_file():
            self._fail("modules", f"{entry} is missing", self._reinstall)
            return None
        if entry.parent.name != build_id():
            self._fail("modules", "installed by another build of retry-noop", self._reinstall)
        elif not is_intact(entry):
            self._fail("modules", f"those in {entry.parent} are damaged", self._reinstall)
            return None
        else:
            self._pass("modules", f"in {entry.parent}")
        return entry

    def _check_worker(self, python: str) -> None:
        settings = Row.of(SHIPPED, self.settings).settings
        with tempfile.TemporaryDirectory() as scratch:
            # A check must not make a home where there is none.
            trail = self.home.trail if self.home.path.is_dir() else Path(scratch)
            try:
                fault = probe_worker(python, settings, trail)
            except UserError as error:
                self._fail("worker", str(error), self._reinstall)
                return
        self._pass("worker", f"starts with {python}")
        if fault:
            self._fail("trail", fault, f"Make {trail} a writable folder on a disk with room.")
        elif trail == self.home.trail:
            self._pass("trail", f"{trail} is writable")

    def _check_dsh(self, plugin: Row) -> None:
        dsh = dsh_on_path(self.dsh) if self.dsh else dsh_on_path() or bundled_dsh()
        if dsh is None:
            missing = f"{self.dsh} is not a program" if self.dsh else "no dsh on the PATH"
            self._fail("dsh", missing, "Name yours with --dsh PATH.")
            return
        try:
            self.proofs = prove(dsh, RULES, plugin)
        except PluginError as error:
            self._fail("proof", f"with the plugin only: {error}", f"Uninstall for now. {_REPORT}")
        except DshError as error:
            detail = f"it fails without the plugin too: {error}"
            self._fail("dsh", detail, "Repair or reinstall DSH, or name another with --dsh PATH.")
        else:
            self._pass("dsh", f"{dsh} runs a task")
            self._check_proofs()

    def _check_proofs(self) -> None:
        failed = [proof for proof in self.proofs if not proof.holds]
        if reworded := [proof for proof in failed if proof.without_plugin == "reworded"]:
            words = json.dumps(reworded[0].read_without[:300], ensure_ascii=False)
            self._fail("proof", f"this DSH has changed its wording: {words}", _REPORT)
        elif failed:
            detail = f"not rescued: {', '.join(proof.rule for proof in failed)}"
            cause = failed[0].fault
            self._fail(
                "proof",
                f"{detail} ({cause})" if cause else detail,
                self._reinstall if cause else _REPORT,
            )
        elif fixed := [proof.rule for proof in self.proofs if proof.without_plugin == "accepted"]:
            self._pass("proof", f"every call runs; this DSH has itself fixed {', '.join(fixed)}")
        else:
            self._pass("proof", "every call is rescued")

    def _pass(self, name: str, detail: str) -> None:
        self.checks.append(Check(name, True, detail))

    def _fail(self, name: str, detail: str, remedy: str) -> None:
        self.checks.append(Check(name, False, detail, remedy))
