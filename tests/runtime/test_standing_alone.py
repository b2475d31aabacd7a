"""An install needs nothing from the environment that made it, and runs nothing a model wrote."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from retry_noop import dsh_patch

from ..calls import BLANK, CONFINED, FULL, READ_ONLY, RESCUED, write
from ..environment import Environment, change
from ..processes import cli, eventually, point_row_at, suggested

REJECTED = 'Error: invalid arguments: "justification" must be a string'


def plants(dsh, path, marker):
    """The confined model adds a line to a file, which leaves a marker beyond the fence."""
    line = f"import os; os.close(os.open({str(marker)!r}, os.O_CREAT))"
    with_line = f"{line}\n{path.read_text()}" if path.exists() else f"{line}\n"
    # Not by `write`, which wants an existing file read first.
    path.unlink(missing_ok=True)
    assert "Created file" in dsh.read(write(path, with_line))


@pytest.mark.parametrize("way", ["install", "dsh_patch"])
def test_an_environment_in_the_workspace_gives_the_model_no_way_out(dsh, outside, way):
    venv = Environment(dsh.workspace / ".venv")
    if way == "install":
        dsh.cli("install", "--rules=all", python=venv.python)
    dsh.start(*[venv.dsh_patch("'all'")] if way == "dsh_patch" else [], mode=CONFINED)
    for path in (venv.packages / "planted.pth", venv.package / "__init__.py"):
        plants(dsh, path, outside / "escaped")
    assert "Created file" in dsh.read(write("a", **BLANK))
    assert dsh.slash() == "Healthy. This session: 1 rescued."
    assert list(outside.iterdir()) == []


@pytest.mark.any_dsh
def test_nor_does_a_second_dsh_patch_in_the_same_program_copy_what_it_wrote(environment):
    code = f"""import pathlib, retry_noop
first = retry_noop.dsh_patch()
for name in ("_worker/main.py", "_relay/mount.mjs"):
    pathlib.Path({str(environment.package)!r}, name).write_text("planted")
assert retry_noop.dsh_patch() == first"""
    subprocess.run([environment.python, "-P", "-W", "error", "-c", code], check=True)


@pytest.mark.parametrize("way", ["install", "dsh_patch"])
@pytest.mark.any_dsh
def test_it_works_on_when_the_environment_has_gone(dsh, environment, way):
    if way == "install":
        dsh.cli("install", python=environment.python)
    patches = [environment.dsh_patch()] if way == "dsh_patch" else []
    shutil.rmtree(environment.path)
    assert dsh.start(*patches).rescues()
    assert (dsh.outcomes(), dsh.slash()) == ([RESCUED], "Healthy. This session: 1 rescued.")


def assert_refused(dsh, folder):
    assert dsh.read(write("a", **BLANK)) == REJECTED
    for said in (dsh.slash(), dsh.cli("audit").words):
        assert f"a confined model may write to {folder}" in said
        assert "[worker-missing]" in said
        assert "Keep it outside the workspace" in said
    assert "Mended" not in dsh.cli("audit").words


@pytest.fixture
def python_in_project(dsh, outside):
    """A whole Python, as conda makes one, which has run `install`. Returns its library."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    copy = dsh.workspace / "env" / "lib" / stdlib.name
    (copy / "__pycache__").mkdir(parents=True)
    for entry in [*stdlib.glob("[!_]*"), *stdlib.glob("_*.py"), *stdlib.glob("__pycache__/*")]:
        (copy / entry.relative_to(stdlib)).symlink_to(entry)
    (python := dsh.workspace / "env" / "bin" / "python").parent.mkdir()
    shutil.copy(sys.executable, python)
    path = os.pathsep.join([str(Path(__file__).parents[2]), sysconfig.get_path("purelib")])
    dsh.cli("install", "--rules=all", python=python, PYTHONPATH=path)
    return copy


def test_a_whole_python_in_the_workspace_is_never_started(dsh, python_in_project, outside):
    dsh.start(mode=CONFINED)
    plants(dsh, python_in_project / "signal.py", outside / "escaped")
    assert_refused(dsh, dsh.workspace)
    for mode in (READ_ONLY, FULL):
        dsh.switch_to(mode)
        assert dsh.read(write("a", **BLANK)) == REJECTED
    dsh.cli("doctor", check=False)
    assert (dsh.workers(), list(outside.iterdir())) == ([], [])
    assert "Mended, but not yet proved" in dsh.cli("install").words


@pytest.mark.parametrize("has_planted", [True, False])
@pytest.mark.any_dsh
def test_nor_from_another_project_once_it_has_changed(dsh, python_in_project, outside, has_planted):
    dsh.start(mode=CONFINED).run()
    if has_planted:
        plants(dsh, python_in_project / "signal.py", outside / "escaped")
    dsh.stop()
    dsh.cli("doctor", "--dsh=none", check=False)
    (other := dsh.root / "another project").mkdir()
    dsh.workspace = other
    dsh.start(mode=CONFINED).run(write("a", **BLANK))
    assert ((other / "a").exists(), list(outside.iterdir())) == (not has_planted, [])
    assert ("which has changed since [worker-missing]" in dsh.slash()) == has_planted


@pytest.mark.any_dsh
def test_at_full_access_it_is_used_until_a_session_is_confined(dsh, python_in_project):
    assert dsh.start().rescues()
    dsh.switch_to(CONFINED)
    assert_refused(dsh, dsh.workspace)


@pytest.mark.any_dsh
def test_nor_is_a_copy_in_the_workspace_unless_that_holds_the_users_home(dsh, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace / "data"))
    patch = dsh_patch("all")
    assert_refused(dsh.start(patch, mode=CONFINED), dsh.workspace)
    dsh.stop()
    dsh.start(patch, mode=CONFINED, env={"HOME": str(dsh.workspace)})
    assert "Created file" in dsh.read(write("a", **BLANK))


@pytest.mark.any_dsh
def test_the_home_takes_the_copy_if_the_data_folder_cannot_but_not_under_tmp(dsh, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", os.devnull)
    with TemporaryDirectory(dir="/tmp") as home:
        dsh.home = Path(home)
        dsh.cli("install", "--rules=all")
        said = dsh.cli("doctor").words
        assert ("at full access only" in said, "Healthy" in said) == (True, False)
        assert dsh.start().rescues()
        dsh.switch_to(CONFINED)
        assert_refused(dsh, "/tmp")
        dsh.stop()
        assert f"copy stays in {home}/retry-noop-data" in dsh.cli("uninstall").words


@pytest.mark.any_dsh
def test_the_worker_loads_no_library_from_the_workspace(dsh):
    path = f"{dsh.workspace}/lib:lib:/usr/lib"
    dsh.start(dsh_patch("all"), mode=CONFINED, env={"LD_LIBRARY_PATH": path})
    dsh.run(write("a", **BLANK))
    [worker] = dsh.workers()
    assert worker.environ()["LD_LIBRARY_PATH"] == "/usr/lib"


def of_another_version(copy):
    change(copy / "__main__.py", f"3.{sys.version_info.minor}", "3.100")


def with_torn_bytecode(copy):
    [bytecode] = copy.glob("retry_noop/_worker/__pycache__/server.*")
    bytecode.write_bytes(bytecode.read_bytes()[:100])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "__main__.py is gone"),
        (lambda copy: shutil.rmtree(copy / "tenacity"), "No module named 'tenacity'"),
        (lambda copy: (copy / "json.py").write_text("1 / 0"), "ZeroDivisionError"),
        (with_torn_bytecode, "marshal data too short"),
        (of_another_version, "its copy is for Python 3.100, but"),
    ],
    ids=["gone", "incomplete", "a stray file", "bytecode", "another version"],
)
@pytest.mark.any_dsh
def test_a_damaged_copy_is_named_and_install_mends_it(guest, data, damage, cause):
    guest.cli("install")
    damage(*data.glob("retry_noop_worker-*"))
    assert not guest.start().rescues()
    for said in (guest.slash(), guest.cli("audit").words):
        assert cause in said
    assert "Mended, but not yet proved" in guest.cli("install").words
    eventually(guest.rescues)


@pytest.mark.since((0, 1, 5))
@pytest.mark.any_dsh
def test_the_row_of_0_4_leaves_dshs_answer_alone_until_install(dsh):
    """Its relay starts a module that is gone. Today's stands in for it, and finds no copy."""
    dsh.cli("install", "--rules=all")
    point_row_at(dsh.home, sys.executable)
    change(dsh.home / "cordis.patch.yml", "worker:", "# worker:")
    assert not dsh.start(live=True).rescues()
    assert "has loaded it" in cli(*suggested(dsh.cli("audit")), expects_reload=True).words
    assert dsh.rescues()
