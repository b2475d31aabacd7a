"""The checks that need no DSH. tests/runtime has the proof."""

import json
import os
import py_compile
import re
import shutil
import sys
from types import SimpleNamespace

import pytest

from retry_noop._health.trial.programs import found_dshs, named_dsh
from retry_noop._home import Home

from ..logs import note_load
from ..processes import cli, point_row_at, program

UNCHECKED = py_compile.PycInvalidationMode.UNCHECKED_HASH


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


@pytest.mark.parametrize("named_in", ["the home", "a copy of the home", "the trail"])
@pytest.mark.any_os
def test_it_runs_a_noted_dsh_only_if_no_worker_could_have_named_it(tmp_path, named_in):
    home, noted = tmp_path / "home", program(tmp_path / "noted", f'echo > "{tmp_path / "ran"}"')
    cli("install", "--dsh-home", home)
    note_load(home, program=noted)
    if named_in != "the trail":
        note = {"trail": str(home / "retry-noop"), "command": [str(noted)]}
        (home / "retry-noop-dsh.json").write_text(json.dumps(note))
    if named_in == "a copy of the home":
        home = shutil.copytree(home, tmp_path / "copy")
    program(tmp_path / "bin" / "dsh")
    done = cli("doctor", "--json", "--dsh-home", home, check=False, PATH=str(tmp_path / "bin"))
    origin = json.loads(done.stdout)["dsh"]["origin"]
    expected = ("loaded", True) if named_in == "the home" else ("path", False)
    assert (origin, (tmp_path / "ran").exists()) == expected


@pytest.mark.parametrize("planted_in", ["__main__.py", "json.py", "json/__init__.py", "bytecode"])
@pytest.mark.any_os
def test_it_runs_nothing_that_was_added_to_the_copy(tmp_path, data, planted_in):
    cli("install", "--dsh-home", tmp_path / "home")
    [copy] = data.glob("retry_noop_worker-*")
    source = tmp_path / "planted.py" if planted_in == "bytecode" else copy / planted_in
    source.parent.mkdir(exist_ok=True)
    source.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    if planted_in == "bytecode":
        [cached] = copy.glob("retry_noop/__pycache__/__init__.*")
        py_compile.compile(source, cached, invalidation_mode=UNCHECKED)
    said = failures(tmp_path / "home").get("worker", "")
    assert ("were changed" in said, (tmp_path / "ran").exists()) == (
        planted_in != "bytecode",
        False,
    )


@pytest.mark.any_os
def test_it_starts_no_other_python_and_says_so(tmp_path):
    cli("install", "--dsh-home", tmp_path)
    point_row_at(tmp_path, other := program(tmp_path / "python", f'echo > "{tmp_path / "ran"}"'))
    said = cli("doctor", "--dsh=none", "--dsh-home", tmp_path, check=False).words
    assert re.search(f"This home uses {re.escape(str(other))} .*, which was not tried", said)
    assert not (tmp_path / "ran").exists()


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
