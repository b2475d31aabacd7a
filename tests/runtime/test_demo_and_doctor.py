import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.dsh import bundled_dsh
from retry_noop._health.trial.programs import found_dshs
from retry_noop._home import Home
from retry_noop._policy.rules import ALL_RULES, RULES

from ..calls import REJECTED
from ..harness import IS_0_2
from ..processes import cli, program, suggested
from . import later_releases as later
from .later_releases import dsh_changed_by


def doctor(dsh, *arguments, **env):
    done = dsh.cli("doctor", "--json", *arguments, check=False, **env)
    report = json.loads(done.stdout)
    failed = {check["name"]: check for check in report["checks"] if not check["ok"]}
    assert done.returncode == bool(failed) == (not report["ok"])
    assert all(check["remedy"] for check in failed.values())
    return report, {name: check["detail"] for name, check in failed.items()}


@pytest.mark.any_dsh
def test_the_demo_needs_no_key_no_sandbox_backend_and_no_ascii_host_name(tmp_path):
    # Python's own look-up fails like this on such a machine.
    code = """import socket; socket.gethostbyaddr = lambda _: b'\\xff'.decode()
import retry_noop.__main__"""
    env = {**os.environ, "PATH": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", code, "demo"], env=env, text=True)
    without, with_plugin = said.split("With retry-noop")
    assert REJECTED in without
    assert "Created file" in with_plugin
    assert json.loads(said.splitlines()[-1])["outcome"] == "rescued"
    assert list(Path(os.environ["DSH_HOME"]).iterdir()) == []


@pytest.mark.any_dsh
@pytest.mark.oldest_dsh
def test_doctor_reports_each_rule_on_the_dsh_on_the_path(dsh):
    dsh.cli("install")
    on_path = program(dsh.root / "dsh", f'exec "{bundled_dsh()}" "$@"')
    done = dsh.cli("doctor", PATH=f"{dsh.root}{os.pathsep}{os.environ['PATH']}")
    assert f"{on_path} runs a task; it is the dsh on your PATH" in done.words
    assert f"in {dsh.home / 'cordis.patch.yml'}" in done.words
    rules = "rescued: narrower-mode fixed by this DSH: same-mode"
    assert (rules if IS_0_2 else "rescued: same-mode, narrower-mode") in done.words
    assert f"off: {', '.join(RULES[2:])}" in done.words
    assert done.words.endswith(
        "Healthy. The proof ran in a scratch home, without your other plugins."
    )
    assert ("\x1b" not in done.stdout, done.stderr, dsh.decisions()) == (True, "", [])
    assert not dsh.home.joinpath("sessions").exists()

    assert done.stdout.count("  retry-noop ") == 1
    assert f"rules: {', '.join(ALL_RULES)} tools" in cli(*suggested(done)).words


@pytest.mark.any_dsh
def test_doctor_proves_the_users_own_settings_and_prints_each_step_as_it_ends(dsh):
    dsh.cli(
        "install", "--rules", "all,-narrower-mode,unexplained-request,no-sandbox", "--tools=edit"
    )
    command = [sys.executable, "-m", "retry_noop", "doctor", "--dsh-home", dsh.home]
    command += ["--dsh", dsh_changed_by("", dsh.root)]
    env = {**os.environ, "PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, text=True) as process:
        next(line for line in process.stdout if "without retry-noop" in line)
        assert process.poll() is None
        said = " ".join(process.stdout.read().split())
    rescued = said.partition("rescued: ")[2].partition(" fixed by")[0]
    assert (process.returncode, rescued.split(", ")) == (0, list(RULES[2:]))
    assert ("off: narrower-mode Healthy" in said, "danger" in said) == (True, False)


def test_the_extras_dsh_is_not_taken_for_the_users_even_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    [found] = found_dshs(Home(tmp_path))
    assert found.description == "the bundled DSH of retry-noop's dsh extra, not your own"


@pytest.mark.any_dsh
def test_a_dsh_that_accepts_the_same_and_narrower_modes(dsh):
    changed = dsh_changed_by(later.ACCEPTS_NARROWER, dsh.root)
    without, with_plugin = cli("demo", "--dsh", changed).words.split("With retry-noop")
    assert "Error: invalid justification" in without
    assert "Created file" in with_plugin

    report, failed = doctor(dsh, "--dsh", changed)
    assert [row["status"] for row in report["rules"]] == ["fixed by this DSH"] * 2 + ["off"] * 6
    assert report["checks"][-1]["detail"].endswith(f"still needs: {', '.join(ALL_RULES[2:])}")
    assert list(failed) == ["installed"]
    assert not dsh.home.exists()

    dsh.cli("install")
    done = dsh.cli("doctor", "--dsh", changed)
    assert "this DSH needs none of the rules that are on" in done.words
    assert suggested(done)[:3] == ["install", "--rules", "+all"]


@pytest.mark.any_dsh
def test_doctor_claims_no_proof_for_an_install_that_is_missing_or_broken(dsh):
    changed = dsh_changed_by("", dsh.root)
    for _ in range(2):
        said = dsh.cli("doctor", "--dsh", changed, check=False).words
        assert ("ok dsh" in said, " proof " in said) == (True, False)
        dsh.cli("install")
        shutil.rmtree(dsh.home / "retry-noop-plugin")


@pytest.mark.any_dsh
def test_in_the_home_of_an_sdk_program_doctor_proves_that_programs_dsh(dsh):
    dsh.start(dsh_patch()).stop()
    report, failed = doctor(dsh, PATH=str(program(dsh.root / "bin" / "dsh", "exit 1").parent))
    assert (report["dsh"], failed) == ({"command": [bundled_dsh()], "origin": "loaded"}, {})


@pytest.mark.any_dsh
def test_the_demo_on_a_dsh_that_accepts_everything(tmp_path):
    said = cli("demo", "--dsh", dsh_changed_by(later.ACCEPTS_ALL, tmp_path)).words
    assert "there is nothing to rescue" in said


REWORDED_WHOLLY = later.REWORDED.replace(
    "message.replace('strictly', 'really')", "'you have that already'"
)


@pytest.mark.any_dsh
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (later.REWORDED, 'changed its wording: "Error: sandbox escalation to'),
        (REWORDED_WHOLLY, 'changed its wording: "Error: you have that already'),
        (later.READ_ONLY_ARGUMENTS, "arguments read-only"),
    ],
    ids=["reworded", "reworded past recognition", "read-only arguments"],
)
def test_doctor_tells_when_a_later_dsh_defeats_the_plugin(dsh, change, cause):
    dsh.cli("install")
    report, failed = doctor(dsh, "--dsh", dsh_changed_by(change, dsh.root))
    assert list(failed) == ["proof"]
    assert cause in failed["proof"]
    assert report["rules"][1] == {"rule": "narrower-mode", "status": "not rescued", "command": None}
