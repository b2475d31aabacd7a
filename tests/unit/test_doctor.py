"""The checks that need no DSH. tests/runtime has the proof."""

import json
import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from retry_noop._health.trial.programs import found_dshs, named_dsh
from retry_noop._home import Home

from ..logs import note_load
from ..processes import cli, point_row_at, program


def failures(home, dsh="none"):
    done = cli("doctor", "--json", "--dsh", dsh, "--dsh-home", home, check=False)
    failed = [check for check in json.loads(done.stdout)["checks"] if not check["ok"]]
    assert done.returncode == 1
    assert all(check["remedy"] for check in failed)
    return {check["name"]: check["detail"] for check in failed}


@pytest.mark.parametrize("check", ["worker", "trail", "modules", "settings"])
@pytest.mark.any_os
def test_it_names_what_is_broken(tmp_path, environment, check):
    home = tmp_path / "home"
    if check == "modules":
        environment.change("_relay/index.mjs", "export const name", "export let name")
    cli("install", "--dsh-home", home, python=environment.python)
    if check == "worker":
        point_row_at(home, tmp_path / "python")
    elif check == "trail":
        shutil.rmtree(home / "retry-noop")
        (home / "retry-noop").touch()
    elif check == "settings":
        patch = home / "cordis.patch.yml"
        patch.write_bytes(patch.read_bytes().replace(b"same-mode", b"same"))
    assert set(failures(home)) == {check, "dsh"}


@pytest.mark.any_os
def test_settings_that_cover_none_of_dshs_tools_fail(tmp_path):
    cli("install", "--tools=exec_command", "--dsh-home", tmp_path)
    assert "none of DSH's tools" in failures(tmp_path)["settings"]


@pytest.mark.any_os
def test_a_home_that_only_uses_dsh_patch_needs_no_row(tmp_path):
    note_load(tmp_path, {"sdk": True})
    assert set(failures(tmp_path)) == {"dsh"}


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.any_os
def test_it_runs_the_dsh_that_loaded_the_plugin_but_not_for_a_copied_home(tmp_path, is_copy):
    home, noted = tmp_path / "home", program(tmp_path / "noted", f'echo > "{tmp_path / "ran"}"')
    cli("install", "--dsh-home", home)
    note_load(home, program=noted)
    if is_copy:
        home = shutil.copytree(home, tmp_path / "copy")
    program(tmp_path / "bin" / "dsh")
    done = cli("doctor", "--json", "--dsh-home", home, check=False, PATH=str(tmp_path / "bin"))
    assert json.loads(done.stdout)["dsh"]["origin"] == ("path" if is_copy else "loaded")
    assert (tmp_path / "ran").exists() != is_copy


def test_it_tells_when_dsh_fails_without_the_plugin_too(tmp_path):
    broken = program(tmp_path / "dsh", "echo Error: broken\nexit 3")
    detail = failures(tmp_path, broken)["dsh"]
    assert "fails without retry-noop too" in detail
    assert "exit code 3: Error: broken" in detail


@pytest.mark.parametrize(
    ("is_desktop", "origins"), [(False, ["path", "home"]), (True, ["home", "path"])]
)
def test_the_likeliest_dsh_comes_first(tmp_path, user, monkeypatch, is_desktop, origins):
    home = Home(user.desktop if is_desktop else user.usual)
    script = home.profiles / "node_modules" / "@deepseek-ai" / "dsh" / "lib" / "bin.js"
    script.parent.mkdir(parents=True)
    script.touch()
    node, dsh = program(tmp_path / "bin" / "node"), program(tmp_path / "bin" / "dsh")
    monkeypatch.setenv("PATH", str(node.parent))
    found = {p.origin: tuple(map(os.path.normcase, p.command)) for p in found_dshs(home)}
    assert list(found)[:2] == origins
    assert found["home"] == (os.path.normcase(node), os.path.normcase(script))
    assert found["path"] == (os.path.normcase(dsh),)


@pytest.mark.windows
@pytest.mark.parametrize("name", ["dsh", "dsh.ps1", "dsh.cmd"])
def test_npms_launchers_all_mean_the_one_that_can_be_started(tmp_path, monkeypatch, name):
    for launcher in ("dsh", "dsh.ps1", "dsh.cmd"):
        (tmp_path / launcher).touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    for given in (name, str(tmp_path / name)):
        assert str(named_dsh(given)).lower() == str(tmp_path / "dsh.cmd").lower()


@pytest.mark.parametrize("error", [FileNotFoundError, ValueError])
def test_an_incomplete_sdk_runtime_does_not_hide_the_dsh_on_the_path(tmp_path, monkeypatch, error):
    def bundled_runtime_path():
        raise error("it is incomplete")

    runtime = SimpleNamespace(bundled_runtime_path=bundled_runtime_path)
    monkeypatch.setitem(sys.modules, "deepseek_harness_runtime", runtime)
    monkeypatch.setenv("PATH", str(program(tmp_path / "bin" / "dsh").parent))
    assert [dsh.origin for dsh in found_dshs(Home(tmp_path))] == ["path"]
