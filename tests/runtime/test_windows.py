"""The Windows build of DSH. CI runs these under wine, where confined `pwsh` does not work."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from uuid import uuid4

import pytest

from retry_noop import dsh_patch
from retry_noop._health.setup import read_setup
from retry_noop._health.trial.dsh import bundled_dsh, run_task
from retry_noop._health.trial.proof import FIELDS_BY_RULE
from retry_noop._home import Home
from retry_noop._install.interpreter import base_python
from retry_noop._policy.rules import ALL_RULES, RULES

from ..calls import BLANK, CONFINED, FULL, UNEXPLAINED, pwsh, write
from ..harness import IS_0_2
from ..in_hand import NEEDLESS, REJECTS_NARROWER
from ..processes import cli, eventually, is_gone, json_lines

pytestmark = pytest.mark.windows

# A start of `pwsh` is slow: one rejection from the sandbox, one from the tool, one from its schema.
WITH_PWSH = ["narrower-mode"] * REJECTS_NARROWER + ["blank-justification", "unlisted-mode"]
NEEDED = [rule for rule in ALL_RULES if rule != "narrower-mode" or REJECTS_NARROWER]

# DSH 0.2 accepts the same mode, so this plugin makes its tools refuse that, as those of 0.1 do.
REJECTS_THE_SAME_MODE = f"""const changed = new WeakSet()
    on('tools/pre-execute', (exec, next) => {{
      const tool = ctx.tools.get(exec.name, exec.agent), {{ execute }} = tool
      if (!changed.has(tool)) tool.execute = async (args, exec) => {{
        if (args.sandbox_permissions === '{FULL}' && args.justification) rejectEscalation(args)
        return execute(args, exec) }}
      changed.add(tool)
      return next() }})"""


def test_the_demo_shows_a_whole_record_though_dsh_exits_right_after_the_rescue():
    launcher = Path(sysconfig.get_path("scripts"), "retry-noop.exe")
    said = subprocess.check_output([launcher, "demo"], encoding="utf-8")
    assert json.loads(said.splitlines()[-1])["outcome"] == "rescued"


def test_install_rescue_by_every_rule_audit_and_uninstall(dsh):
    dsh.home = dsh.root / "我的 home"
    dsh.cli("install", "--rules", ",".join(RULES))
    dsh.start(setup=REJECTS_THE_SAME_MODE * IS_0_2, logs=True)
    assert f"The running DSH (pid {dsh.process.pid}) has loaded it" in dsh.cli("install").words
    for rule in NEEDED:
        # The shell tools of DSH 0.2 accept the same mode with any reason.
        fields = BLANK if rule == "blank-justification" else FIELDS_BY_RULE[rule]
        dsh.run(write(f"{rule}.txt", **fields))
        if rule in WITH_PWSH:
            dsh.run(pwsh(f"Add-Content log {rule}", **fields))
    assert dsh.text("log").split() == WITH_PWSH
    dsh.switch_to(CONFINED)
    dsh.run(write("unexplained-request.txt", **UNEXPLAINED))
    used = [*NEEDED, "unexplained-request"]
    assert {dsh.text(f"{rule}.txt") for rule in used} == {"text"}
    assert "Restart DSH" in dsh.cli("uninstall").words
    dsh.stop()

    decisions = json_lines(dsh.cli("audit", "--calls", "--json"))
    assert [(d["outcome"], d["rule"], d["summary"]) for d in decisions] == [
        ("rescued", rule, summary)
        for rule in used
        for summary in [f"{rule}.txt", *[f"Add-Content log {rule}"] * (rule in WITH_PWSH)]
    ]
    assert not (dsh.home / "cordis.patch.yml").exists()


def test_the_environment_can_be_removed_under_a_running_worker(dsh, environment):
    dsh.cli("install", "--rules=all", python=environment.python)
    dsh.start().run(write("a", **NEEDLESS))
    shutil.rmtree(environment.path)
    dsh.run(write("b", **NEEDLESS))
    assert dsh.slash() == "Healthy. This session: 2 rescued."


def test_an_unexplained_pwsh_command_ends_as_the_clean_one_does(dsh):
    dsh.start(dsh_patch("unexplained-request"), mode=CONFINED)
    clean, rescued = (dsh.read(pwsh("'ran'", **fields)) for fields in ({}, UNEXPLAINED))
    assert rescued == clean
    [decision] = dsh.decisions()
    assert (decision.rule, decision.outcome != "declined") == ("unexplained-request", True)


def test_a_dsh_that_was_killed_needs_no_restart(dsh):
    dsh.cli("install")
    dsh.start().process.kill()
    eventually(lambda: is_gone(dsh.process))
    assert list(dsh.home.glob("retry-noop/loads/*.json"))
    assert "Restart" not in dsh.cli("uninstall").words


@pytest.mark.skipif("RETRY_NOOP_TEST_SHARE" not in os.environ, reason="needs a network share")
def test_a_home_on_a_network_share():
    home = Path(os.environ["RETRY_NOOP_TEST_SHARE"], uuid4().hex)
    cli("install", "--rules=all", "--dsh-home", home)
    run = run_task([bundled_dsh()], FULL, [write("a", **NEEDLESS)], read_setup(Home(home)).row)
    assert [decision.outcome for decision in run.decisions] == ["rescued"]
    assert "ok trail" in cli("doctor", "--dsh", "none", "--dsh-home", home, check=False).words
    shutil.rmtree(home)


def test_the_quick_start_in_a_confined_session(dsh):
    dsh.cli("install", "--rules=all")
    dsh.start(mode=CONFINED).run(write("a", **BLANK))
    assert (dsh.text("a"), dsh.outcomes()) == ("text", [("rescued", "blank-justification")])
    said = dsh.cli("doctor").words
    assert ("It ran outside DSH's sandbox" in said, "Healthy." in said) == (True, True)


def test_a_copy_in_the_workspace_is_refused_and_its_remedy_works(dsh, outside, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install", "--rules=all")
    assert "Error" in dsh.start(mode=CONFINED).read(write("a", **BLANK))
    assert "Set the variable XDG_DATA_HOME" in dsh.slash()
    dsh.stop()
    dsh.cli("install", XDG_DATA_HOME=str(outside))
    assert "Created file" in dsh.start(mode=CONFINED).read(write("a", **BLANK))


def test_a_python_under_the_current_folder_is_named_at_once(tmp_path, monkeypatch):
    commands = [["install"], ["doctor", "--dsh=none"]]

    monkeypatch.chdir(Path(base_python()).parent)
    said = [cli(*command, "--dsh-home", tmp_path, check=False).words for command in commands]
    code = "import retry_noop; retry_noop.dsh_patch()"
    said.append(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr)
    assert ["the option --python" in text for text in said] == [True] * 3
