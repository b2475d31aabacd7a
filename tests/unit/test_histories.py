"""Whatever has happened in a home, the commands agree with a small model of it."""

import json
import re
import shutil
from functools import cache
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from retry_noop._install import patch_tree

from ..processes import arguments_of, program
from .made_up_dsh import COVERED, LONE, MadeUpDsh, now

pytestmark = pytest.mark.any_os


class Model:
    """What happened, in the plainest terms."""

    def __init__(self):
        self.rules = None
        """Those of the install, if there is one."""
        self.running = []
        self.later_loads = {}
        """For each DSH that has loaded retry-noop, those that did after it had stopped."""
        self.missed = False
        self.latest_turn_was_covered = True

    def started(self, dsh):
        self.running.append(dsh)
        if dsh.config:
            self.later_loads[dsh] = None
            for later in self.later_loads.values():
                if later is not None:
                    later.append(dsh)
            self.missed = False

    def stopped(self, dsh):
        self.running.remove(dsh)
        if dsh.config:
            self.later_loads[dsh] = []

    def called(self, call, ending):
        loaded = [dsh for dsh in self.running if dsh.config]
        in_force = [dsh.config["rules"] for dsh in loaded] or [self.rules or []]
        needed = "lone-justification" if call is LONE else "narrower-mode"
        # Nothing tells an unseen call from one that a fault of another DSH has cost.
        has_other_cause = any(dsh.faults for dsh in loaded)
        if (
            ending == "unseen"
            and any(needed in rules for rules in in_force)
            and not has_other_cause
        ):
            self.missed = True
        self.latest_turn_was_covered = bool(loaded)

    @property
    def faults(self):
        """Those that the evidence shows, and that have not ended."""
        codes = {
            code
            for dsh, later in self.later_loads.items()
            for code in dsh.faults
            if all(other.faults for other in later or ())
        }
        return codes | {"calls-missed"} if self.missed else codes

    @property
    def fails_gate(self):
        return bool(self.faults) or not self.later_loads or not self.latest_turn_was_covered


def codes_in(text, titles):
    """Of the faults that a command shows under one of these titles."""
    pattern = r"(not working|Mended|Last fault|FAIL)\b.*?\[([a-z-]+)\]"
    found = re.findall(pattern, " ".join(text.split()).replace("Not working", "not working"))
    return {code for title, code in found if title in titles}


def histories(root, run, monkeypatch):
    beacons = set()
    # Parsing the same row again and again would be most of the time.
    parse = cache(patch_tree.parse)
    for module in ("patch_file", "patch_text"):
        monkeypatch.setattr(f"retry_noop._install.{module}.parse", parse)
    monkeypatch.setattr("retry_noop._health.notes.answers", beacons.__contains__)
    monkeypatch.setattr("retry_noop._health.running._RELOAD_SECONDS", 0)

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = root / uuid4().hex[:8]
            (home := self.folder / "home").mkdir(parents=True)
            (home / "profiles").mkdir()
            self.home, self.model = home, Model()
            self.row_python = None
            self.use_a_new_python()

        def use_a_new_python(self):
            self.python = program(self.folder / uuid4().hex[:8])
            monkeypatch.setattr("retry_noop._install.worker.base_python", lambda: str(self.python))

        def command(self, *words, home=None, code=0):
            done = run(*words, "--dsh-home", home or self.home, code=code)
            return done.stdout + done.stderr

        @initialize(dshs=st.sampled_from([1, 2, 0]))
        def begin(self, dshs):
            """Most histories start from a home in use, where more can go wrong."""
            if dshs:
                self.install("default")
            for _ in range(dshs):
                self.start_a_dsh()

        @rule(rules=st.sampled_from(["default", "all"]))
        def install(self, rules):
            now()
            self.command("install", "--rules", rules)
            self.model.rules = ["narrower-mode", *["lone-justification"] * (rules == "all")]
            self.row_python = self.python

        @precondition(lambda self: self.model.rules)
        @rule()
        def uninstall(self):
            now()
            self.command("uninstall")
            self.model.rules = self.row_python = None
            if not (self.home / "retry-noop").exists():  # It held no record and no fault.
                self.model.missed = False

        @precondition(lambda self: len(self.model.running) < 2)
        @rule()
        def start_a_dsh(self):
            self.model.started(MadeUpDsh(self.home, beacons))

        @precondition(lambda self: self.model.running)
        @rule(which=st.integers(0, 1), call=st.sampled_from([COVERED, COVERED, LONE, "reworded"]))
        def make_a_call(self, which, call):
            dsh = self.model.running[which % len(self.model.running)]
            if call == "reworded":
                if dsh.config:
                    self.model.called(COVERED, dsh.call(COVERED, is_reworded=True))
            else:
                self.model.called(call, dsh.call(call))

        @precondition(lambda self: self.model.running)
        @rule(which=st.integers(0, 1), how=st.sampled_from(["quit", "kill"]))
        def stop_a_dsh(self, which, how):
            dsh = self.model.running[which % len(self.model.running)]
            if how == "kill" and dsh.config:
                dsh.begin_turn()  # A killed load ends at the last sign of it.
            getattr(dsh, how)()
            self.model.stopped(dsh)

        @precondition(lambda self: self.row_python)
        @rule()
        def lose_python_or_get_it_back(self):
            if self.row_python.exists():
                self.row_python.unlink()
                self.use_a_new_python()
            else:
                program(self.row_python)

        @rule(is_moved=st.booleans(), whole=st.booleans())
        def judge_it_at_another_path(self, is_moved, whole):
            elsewhere = self.folder / "elsewhere"
            if is_moved:
                self.home.rename(elsewhere)
            else:
                parts = [] if whole else ["cordis.patch.yml", "retry-noop-plugin", "profiles"]
                ignore = shutil.ignore_patterns(*parts)
                shutil.copytree(self.home, elsewhere, ignore=ignore, copy_function=shutil.copy)
            try:
                gate = ("audit", "--fail-on=fault")
                self.command(*gate, home=elsewhere, code=int(self.model.fails_gate))
            finally:
                elsewhere.rename(self.home) if is_moved else shutil.rmtree(elsewhere)

        @precondition(lambda self: self.model.rules and not self.model.running)
        @rule()
        def move_it_for_good_and_install_there(self):
            self.home = self.home.rename(self.folder / uuid4().hex[:8])
            now()
            self.command("install")
            self.row_python = self.python

        @rule()
        def ask_every_command(self):
            self.standing()

        def standing(self):
            """Check that all agree, and return the faults that stand."""
            model = self.model
            self.command("audit", "--fail-on=fault", code=int(model.fails_gate))
            said = [self.command("audit"), self.command("scan")]
            if model.rules and self.row_python == self.python:
                said.append(self.command("install"))
            [standing] = {frozenset(codes_in(text, ["not working"])) for text in said}
            [mended] = {frozenset(codes_in(text, ["Mended"])) for text in said}

            doctor = json.loads(
                run("doctor", "--json", "--dsh=none", "--dsh-home", self.home, code=1).stdout
            )
            details = " ".join(check["detail"] for check in doctor["checks"])
            assert set(re.findall(r"\[([a-z-]+)\]", details)) == standing
            assert ("not installed in" in " ".join(said[0].split())) == (model.rules is None)
            if model.rules:
                has_python = self.row_python.exists()
                assert standing | mended == model.faults | (
                    set() if has_python else {"worker-missing"}
                )
                assert ("worker-missing" in standing) == (not has_python)
            else:
                assert standing | mended <= model.faults
            return standing

        def teardown(self):
            """Each history ends with someone who does as `audit` says, and then starts DSH anew."""
            self.standing()
            for line in self.command("audit").splitlines():
                if line.startswith("  retry-noop install"):
                    now()
                    run(*arguments_of(line))
            assert not codes_in(self.command("audit"), ["not working"]) & {"worker-missing"}
            for dsh in self.model.running:
                dsh.quit()
            dsh = MadeUpDsh(self.home, beacons)
            assert dsh.call(COVERED) == "rescued"
            said = self.command("audit", "--fail-on=fault")
            assert (codes_in(said, ["not working", "Mended"]), "retry-noop install" in said) == (
                set(),
                False,
            )
            shutil.rmtree(self.folder)

    return History


@pytest.mark.timeout(600)
def test_every_command_agrees_with_the_model(tmp_path, run, monkeypatch):
    run_state_machine_as_test(
        histories(tmp_path, run, monkeypatch),
        settings=settings(
            max_examples=30,
            phases=[Phase.generate],
            stateful_step_count=16,
            suppress_health_check=list(HealthCheck),
        ),
    )


@pytest.fixture
def history(tmp_path, run, monkeypatch):
    """For the named histories below. Few drawn ones get as far."""
    history = histories(tmp_path, run, monkeypatch)()
    yield history
    history.teardown()


@pytest.mark.parametrize("how", ["quit", "kill"])
def test_a_dsh_that_ran_beside_a_broken_one_does_not_end_its_fault(history, how):
    history.begin(dshs=1)
    history.make_a_call(0, "reworded")
    history.start_a_dsh()
    history.make_a_call(1, COVERED)
    assert history.standing() == {"tool-not-rescued"}
    history.stop_a_dsh(0, how)
    assert history.standing() == {"tool-not-rescued"}


def test_an_install_that_changes_nothing_does_not_mend_missed_calls(history):
    history.start_a_dsh()
    history.install("default")
    history.make_a_call(0, COVERED)
    assert history.standing() == {"calls-missed"}
    history.install("default")
    assert history.standing() == {"calls-missed"}


def test_a_later_load_that_has_a_fault_of_its_own_ends_no_other(history):
    history.begin(dshs=1)
    history.make_a_call(0, "reworded")
    history.stop_a_dsh(0, "quit")
    history.lose_python_or_get_it_back()
    history.start_a_dsh()
    assert history.standing() == {"tool-not-rescued", "worker-missing"}
