"""What the worker's copy holds, and which interpreter runs it."""

import json
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pkgutil import resolve_name
from runpy import run_path

import pytest

from retry_noop import dsh_patch
from retry_noop._contract import RELAY
from retry_noop._install import interpreter, sdk_patch, worker
from retry_noop._install.dry_run import WorkerError
from retry_noop._install.reach import within_reach
from retry_noop._install.row import Worker

from ..processes import program


def test_it_holds_the_worker_its_libraries_and_their_licences_and_no_more(data):
    dsh_patch()
    [copy] = data.glob("retry_noop_worker-*")
    own = {path.name for path in (copy / "retry_noop").iterdir() if path.is_dir()}
    assert own - {"__pycache__"} == {"_policy", "_relay", "_trail", "_worker"}
    licensed = {folder.name for folder in (copy / "licences").iterdir() if any(folder.iterdir())}
    assert licensed >= {"msgspec", "tenacity", "retry-noop"}
    assert (copy / "filelock").exists() == ("filelock" in licensed) == (sys.platform == "win32")


def test_the_worker_imports_nothing_of_the_commands():
    code = "import sys, retry_noop._worker.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("retry_noop.")}
    assert ("_worker" in parts, parts & {"_install", "_logs", "_health", "_cli"}) == (True, set())


def test_a_dependency_of_a_library_is_copied_with_it(monkeypatch):
    required = {"msgspec": ["click>=8; python_version > '3'", "no-such-one", "yaml; extra == 'a'"]}
    monkeypatch.setattr(worker.metadata, "requires", required.get)
    tops = {name.split("/")[0] for name in worker._files.__wrapped__()}
    assert ("click" in tops, "yaml" in tops) == (True, False)


@pytest.mark.any_os
def test_programs_that_start_together_share_one_whole_copy(data):
    command = [sys.executable, "-W", "error", "-c", "import retry_noop; retry_noop.dsh_patch()"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(subprocess.check_call, [command] * 4))
    assert len(list(data.glob("retry_noop_worker-*"))) == 1


def test_the_interpreter_is_that_behind_the_environment():
    [row] = json.loads(Path(dsh_patch()).read_bytes())[0]["insert"]
    code = "import sys; print(sys.prefix == sys.base_prefix, sys.hexversion)"
    said = subprocess.check_output([row["config"]["python"], "-c", code], text=True)
    assert said.split() == ["True", str(sys.hexversion)]


@pytest.mark.posix
def test_it_is_named_by_the_link_that_outlasts_an_upgrade(tmp_path, monkeypatch):
    (link := tmp_path / "python3").symlink_to(sys.executable)
    (tmp_path / f"python3.{sys.version_info.minor}").touch()  # Some other program.
    monkeypatch.setattr(sys, "_home", str(tmp_path), raising=False)
    assert interpreter.base_python.__wrapped__() == str(link)


def test_dsh_patch_warns_of_a_worker_that_does_not_start(data, monkeypatch):
    def fail(*_):
        raise WorkerError("worker-exited", "python", "it broke")

    monkeypatch.setattr(sdk_patch, "dry_run", fail)
    uncached = sdk_patch._why_no_worker_starts.__wrapped__
    monkeypatch.setattr(sdk_patch, "_why_no_worker_starts", uncached)
    with pytest.warns(RuntimeWarning, match="will rescue nothing: .* it broke"):
        dsh_patch()


@pytest.mark.posix
def test_a_venv_of_copies_beside_a_python3_of_another_version(tmp_path, monkeypatch):
    other = program(tmp_path / "python3")
    own = program(tmp_path / f"python3.{sys.version_info.minor}")
    monkeypatch.setattr(sys, "_home", str(tmp_path), raising=False)
    monkeypatch.setattr(sys, "_base_executable", str(other))
    assert interpreter.base_python.__wrapped__() == str(own)


def test_a_frozen_program_is_refused_before_it_starts_itself_or_misses_a_file(environment):
    shutil.rmtree(environment.package / "_relay")
    code = "import sys, retry_noop; sys.frozen = True; retry_noop.dsh_patch()"
    done = subprocess.run([environment.python, "-P", "-c", code], capture_output=True, text=True)
    assert "is a frozen program, and retry-noop's worker needs a Python" in done.stderr


def test_a_frozen_python_host_gets_the_contract():
    config = tomllib.loads((RELAY.parents[1] / "pyproject.toml").read_text())
    hook_folders = resolve_name(config["project"]["entry-points"]["pyinstaller40"]["hook-dirs"])
    [(source, folder)] = run_path(Path(*hook_folders(), "hook-retry_noop.py"))["datas"]
    assert Path(source) == RELAY.parents[1] / folder / "contract.json"


def test_what_lies_under_the_current_folder_is_in_reach_unless_the_users_home_does(
    outside, monkeypatch
):
    project = outside.resolve() / "project"
    project.mkdir()
    inside, beside = str(project / "env"), str(project.with_name("project-2"))
    with monkeypatch.context() as patch:
        patch.chdir(project)
        assert within_reach(Worker(beside, beside)) is None
        assert within_reach(Worker(inside, beside)).remedy == "worker-python-exposed"
        assert within_reach(Worker(beside, inside)).remedy == "worker-copy-exposed"
        for name in ("HOME", "USERPROFILE"):
            patch.setenv(name, str(project / "me"))
        assert within_reach(Worker(inside, beside)) is None
