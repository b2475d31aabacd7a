"""An install needs nothing from the environment that made it."""

import shutil
import subprocess
import sys

import pytest

from retry_noop import dsh_patch

from ..calls import BLANK, CONFINED, RESCUED, write
from ..environment import Environment, change
from ..processes import cli, eventually, point_row_at, suggested
from .planting import plants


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
