"""Promise 10 for the commands: none runs what a model can write with all of the user's access."""

import queue
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import gettempdir

import pytest
import tenacity

from retry_noop import dsh_patch
from retry_noop._health.trial.dsh import bundled_dsh

from ..calls import CONFINED, bash
from ..processes import cli, eventually, program
from .later_releases import dsh_changed_by
from .planting import WholePython, leaving
from .sandboxes import CANNOT_START

pytestmark = [pytest.mark.any_dsh, pytest.mark.linux, pytest.mark.usefixtures("sandbox")]

KEEPS_REWRITING = """code=$(cat planted.py); touch begun
    until [ -e go ]; do for file in retry-noop/*/__main__.py; do
      read -r first < "$file"; [ "$first" = "import os" ] || echo "$code" > "$file"
    done; done"""


def test_a_model_that_keeps_rewriting_the_copy(project, outside, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install")
    [entry] = dsh.workspace.glob("retry-noop/*/__main__.py")
    (dsh.workspace / "planted.py").write_text(leaving(outside / "escaped") + entry.read_text())
    without_a_sandbox = dsh_changed_by("", outside, CANNOT_START)
    dsh.start(mode=CONFINED)
    with ThreadPoolExecutor() as pool:
        looping = pool.submit(dsh.run, bash(KEEPS_REWRITING, timeoutMs=150_000))
        try:
            eventually((dsh.workspace / "begun").exists)
            dsh.cli("install")
            dsh_patch()
            inside = dsh.cli("doctor", "--dsh", bundled_dsh(), check=False).words
            beside = dsh.cli("doctor", "--dsh", without_a_sandbox, check=False).words
            eventually(lambda: "escaped" in entry.read_text())
            assert not looping.done()
        finally:
            (dsh.workspace / "go").touch()
    assert not (outside / "escaped").exists()
    for said in (inside, beside):
        assert ("were changed" in said, "ok dsh" in said) == (True, True)
    assert "FAIL proof" not in beside


@pytest.mark.parametrize("command", ["doctor", "demo"])
def test_a_scratch_dsh_lies_where_no_confined_model_may_write(dsh, outside, command):
    reporting = program(outside / "dsh", f"pwd >> {outside}/seen")
    cli(command, "--dsh", reporting, check=False)
    [folder] = (outside / "seen").read_text().splitlines()
    assert not Path(folder).is_relative_to(gettempdir())


def test_install_notices_a_python_with_which_the_worker_cannot_start(dsh, outside):
    python = WholePython(outside / "conda")
    (python.library / "queue.py").unlink()
    (python.library / "queue.py").write_text(
        "import sys; assert not sys.flags.isolated, 'it is broken'\n"
        + Path(queue.__file__).read_text()
    )
    done = python.cli(dsh, "install", check=False)
    assert (done.returncode, "it is broken" in done.stderr) == (1, True)
    assert not (dsh.home / "cordis.patch.yml").exists()


def test_nor_does_it_load_any_other_package_of_its_environment(dsh, environment):
    shutil.copytree(Path(tenacity.__file__).parent, environment.packages / "tenacity")
    (environment.packages / "tornado.py").write_text("raise SystemExit('tenacity looks for this')")
    assert "Installed" in dsh.cli("install", python=environment.python).words


@pytest.mark.mounts
def test_a_data_folder_that_cannot_run_code_is_passed_over(guest, outside):
    guest.home = outside / "home"
    (disk := outside / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=9m,noexec", "tmpfs", disk], check=True)
    try:
        guest.cli("install", XDG_DATA_HOME=str(disk))
        assert guest.start().rescues()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
