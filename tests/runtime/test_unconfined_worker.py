"""Promise 10, where the worker cannot be confined. tests/runtime/test_windows.py has Windows."""

import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from retry_noop import dsh_patch
from retry_noop._health.home_notes import read_dsh_note
from retry_noop._home import Home

from ..calls import BLANK, CONFINED, FULL, NARROWER, READ_ONLY, RESCUED, write
from ..processes import arguments_of, cli, eventually, suggested
from .planting import REJECTED, WholePython, plants
from .sandboxes import CANNOT_START, WITHOUT_DSHS_OWN, provider_that

pytestmark = [pytest.mark.any_dsh, pytest.mark.linux]

IN_PART = """ctx.provide('sandbox', { confine: (argv) => ({ argv: ['env', 'IN=part', ...argv],
    enforcement: 'partial', denialSignatures: [], runnerFailureRules: [] }) })"""
NO_SANDBOX_TO_USE = {
    "it cannot start": {"rows": CANNOT_START},
    "it is partial": {"rows": WITHOUT_DSHS_OWN, "setup": IN_PART},
}


def start(dsh, *patches, mode=CONFINED, **options):
    return dsh.start(*patches, mode=mode, rows=CANNOT_START, **options)


def rescues(dsh):
    said = dsh.read(write(os.urandom(4).hex(), **BLANK))
    assert said == REJECTED or "Created file" in said
    return said != REJECTED


def in_another_project(dsh):
    dsh.stop()
    dsh.workspace = dsh.workspace.with_name("another project")
    dsh.workspace.mkdir(exist_ok=True)
    return dsh


def refusal(dsh, cause, remedy):
    """Return the command that `/retry-noop` ends its remedy with."""
    assert not rescues(dsh)
    for said in (dsh.slash(), dsh.cli("audit").words):
        assert "[worker-missing]" in said
        assert (cause in said, remedy in said, "Mended" in said) == (True, True, False)
    return dsh.slash().splitlines()[0].partition("un: ")[2]


def test_the_quick_start_on_a_path_with_no_bwrap(dsh, tmp_path):
    dsh.cli("install", "--rules=all")
    dsh.start(mode=CONFINED, env={"PATH": str(tmp_path)})
    assert (rescues(dsh), dsh.outcomes()) == (True, [("rescued", "blank-justification")])
    said = dsh.cli("doctor", PATH=str(tmp_path)).words
    if dsh.workers()[0].parent() == dsh.process:  # DSH takes Landlock, if the kernel has it.
        assert "ok worker starts and answers. It ran outside DSH's sandbox. ok" in said
    assert "Healthy." in said


@pytest.mark.parametrize("why", NO_SANDBOX_TO_USE)
def test_full_access_gets_its_rescues(dsh, why):
    dsh.cli("install")
    dsh.start(**NO_SANDBOX_TO_USE[why]).run(write("a", **NARROWER))
    [worker] = dsh.workers()
    assert (dsh.outcomes(), worker.parent(), "IN" in worker.environ()) == (
        [RESCUED],
        dsh.process,
        False,
    )
    said = dsh.cli("doctor", "--dsh=none", check=False).words
    assert "In this home, it last ran outside DSH's sandbox." in said


def test_a_python_in_the_project_is_never_started(project, outside):
    dsh, python = project, WholePython(project.workspace / "env")
    start(dsh, *python.mount(dsh, "install"))
    plants(dsh, python.library / "signal.py", outside / "escaped")
    cause = f"a confined model may write to {dsh.workspace}, and so to {python.python}"
    line = refusal(dsh, cause, "by the option --python")
    assert "XDG_DATA_HOME" not in dsh.slash()
    for mode in (READ_ONLY, FULL):
        dsh.switch_to(mode)
        assert not rescues(dsh)
    dsh.cli("doctor", check=False)
    assert (dsh.workers(), (outside / "escaped").exists()) == ([], False)

    dsh.stop()
    assert "Mended, but not yet proved" in cli(*arguments_of(line)).words
    assert rescues(start(dsh))


def test_nor_is_a_copy_there(project, outside, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install", "--rules=all")
    [copy] = dsh.workspace.glob("retry-noop/retry_noop_worker-*")
    line = refusal(start(dsh), f"and so to {copy}", "Set the variable XDG_DATA_HOME")
    assert "--python" not in dsh.slash()
    dsh.stop()
    assert "Mended" not in cli(*arguments_of(line)).words
    assert "Mended" in cli(*arguments_of(line), XDG_DATA_HOME=str(outside / "data")).words
    assert rescues(start(dsh))


def test_unless_the_workspace_holds_the_users_home(project, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(project.workspace))
    assert rescues(start(project, dsh_patch("all"), env={"HOME": str(project.workspace)}))


def test_a_running_worker_is_given_up_once_a_session_is_confined(project, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(project.workspace))
    assert rescues(start(project, dsh_patch("all"), mode=FULL))
    project.switch_to(CONFINED)
    refusal(project, "a confined model may write to", "Then run your program again.")


def test_a_place_that_was_in_reach_is_refused_until_the_next_install(project, outside, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(exposed := dsh.workspace))
    dsh.cli("install", "--rules=all")
    # This DSH confines its worker, which could clear any memory in the trail.
    plants(dsh.start(mode=CONFINED), *exposed.glob("*/*/__main__.py"), outside / "escaped")
    dsh.stop()
    shutil.rmtree(dsh.home / "retry-noop")

    start(in_another_project(dsh), mode=FULL)
    line = refusal(dsh, f"a confined model could write to {exposed}", "etry-noop install")
    assert "Mended" in cli(*arguments_of(line)).words
    assert (rescues(dsh), (outside / "escaped").exists()) == (True, False)
    assert dsh.slash().startswith("Healthy.")


def test_a_session_that_goes_on_after_the_install_counts_again(project, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install", "--rules=all")
    start(dsh).run()
    dsh.cli("install")
    dsh.run()
    assert not rescues(start(in_another_project(dsh)))
    start(in_another_project(dsh), mode=FULL).stop()
    assert "FAIL worker a confined model could" in dsh.cli("doctor", check=False, PATH="").words


def test_no_command_says_healthy_of_a_worker_that_will_be_refused(project, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install", "--rules=all")
    assert rescues(start(dsh, mode=FULL))
    dsh.stop()
    start(dsh).run()
    dsh.stop()
    start(dsh, mode=FULL).stop()  # A load with no fault of its own.
    done = dsh.cli("audit")
    assert "a confined model could write to" in done.words
    cli(*suggested(done))
    assert rescues(start(in_another_project(dsh)))
    assert "Healthy" in dsh.cli("audit").words


@pytest.mark.parametrize("way", ["install", "dsh_patch"])
@pytest.mark.parametrize("can_start", [False, True])
@pytest.mark.usefixtures("sandbox")
def test_clean_calls_are_enough_to_show_a_refusal_that_is_to_come(project, way, can_start):
    dsh, python = project, WholePython(project.workspace / "env")
    dsh.start(*python.mount(dsh, way), mode=CONFINED, rows=[] if can_start else CANNOT_START)
    dsh.run(write("a"))
    eventually(lambda: read_dsh_note(Home(dsh.home)).is_worker_confined is can_start)
    assert dsh.workers() == []
    dsh.stop()
    done = dsh.cli("audit", "--fail-on=fault", check=False)
    verdicts = ["Healthy" in done.words, done.returncode == 0, "[worker-missing]" not in done.words]
    assert verdicts == [can_start] * 3
    assert ("by the option --python" in done.words) != can_start


def test_a_session_that_cannot_reach_the_worker_starts_no_trial(dsh):
    dsh.start(dsh_patch(), mode=CONFINED, setup=provider_that("note('asked')")).run(write("a"))
    assert dsh.notes == []


def test_only_its_own_sessions_count_against_dsh_patch(project, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install", "--rules=all")
    start(dsh).run()
    assert rescues(start(in_another_project(dsh), dsh_patch("all")))


def test_a_user_whose_home_folder_is_tmp_is_warned_at_once(dsh, outside, monkeypatch):
    monkeypatch.delenv("XDG_DATA_HOME")
    with TemporaryDirectory(dir="/tmp") as user:
        monkeypatch.setenv("HOME", user)
        warning = "will rescue no confined call: .* Set the variable XDG_DATA_HOME"
        assert re.search(warning, dsh.cli("install", "--rules=all").words)
        with pytest.warns(RuntimeWarning, match=warning):
            dsh_patch()
        assert "confined call" not in dsh.cli("install", XDG_DATA_HOME=str(outside)).words
        assert rescues(dsh.start(mode=CONFINED))


@pytest.mark.filterwarnings("ignore:retry-noop will rescue no confined call")
@pytest.mark.parametrize("parent", ["/tmp", "/dev/shm"])
def test_a_copy_that_the_sandbox_would_hide_serves_full_access(dsh, monkeypatch, parent):
    with TemporaryDirectory(dir=parent) as data:
        monkeypatch.setenv("XDG_DATA_HOME", data)
        assert dsh.start(dsh_patch()).rescues()


def test_the_home_takes_the_copy_if_the_data_folder_cannot_but_not_under_tmp(dsh, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", os.devnull)
    with TemporaryDirectory(dir="/tmp") as home:
        dsh.home = Path(home)
        dsh.cli("install", "--rules=all")
        said = dsh.cli("doctor").words
        assert ("at full access only" in said, "Healthy" in said) == (True, False)
        assert "Set the variable XDG_DATA_HOME" in said
        assert dsh.start().rescues()
        dsh.switch_to(CONFINED)
        refusal(dsh, "a confined model may write to /tmp", "XDG_DATA_HOME")
        dsh.stop()
        assert f"copy stays in {home}/retry-noop-data" in dsh.cli("uninstall").words
        assert [path.name for path in dsh.home.glob("*.json")] == []
