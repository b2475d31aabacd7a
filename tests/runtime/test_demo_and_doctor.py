import json
import os
import shutil
from pathlib import Path

import pytest

from retry_noop._trial.dsh import bundled_dsh

from ..harness import IS_0_2, REJECTED, cli


def program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def dsh_with_plugin(folder, code):
    """The real DSH, changed by a plugin as a later release might change it."""
    (folder / "change.mjs").write_text(f"export function apply(ctx) {{ {code} }}")
    rows = [{"insert": [{"id": "change", "name": (folder / "change.mjs").as_uri()}]}]
    (folder / "change.json").write_text(json.dumps(rows))
    return program(folder / "dsh", f'exec "{bundled_dsh()}" --patch "{folder}/change.json" "$@"')


def doctor(dsh, *arguments):
    done = dsh.cli("doctor", "--json", *arguments, check=False)
    report = json.loads(done.stdout)
    failed = {check["name"]: check for check in report["checks"] if not check["ok"]}
    assert done.returncode == bool(failed) == (not report["ok"])
    assert all(check["remedy"] for check in failed.values())
    return report, {name: check["detail"] for name, check in failed.items()}


def test_the_demo_needs_no_key_and_no_sandbox_backend(tmp_path):
    said = cli("demo", PATH=str(tmp_path)).stdout
    without, with_plugin = said.split("With retry-noop")
    assert REJECTED in without
    assert "Created file" in with_plugin
    assert json.loads(said.splitlines()[-1])["outcome"] == "rescued"
    assert list(Path(os.environ["DSH_HOME"]).iterdir()) == []


def test_doctor_proves_each_rule_on_the_dsh_on_the_path(dsh):
    dsh.cli("install")
    on_path = program(dsh.root / "dsh", f'exec "{bundled_dsh()}" "$@"')
    said = dsh.cli("doctor", PATH=f"{dsh.root}{os.pathsep}{os.environ['PATH']}").words
    assert f"{on_path} runs a task" in said
    assert f"in {dsh.home / 'cordis.patch.yml'}" in said
    assert ("same-mode accepted accepted on" if IS_0_2 else "same-mode rejected rescued on") in said
    assert "narrower-mode rejected rescued on" in said
    assert said.count("rejected rescued off") == 4
    assert dsh.decisions() == []
    assert not dsh.home.joinpath("sessions").exists()


@pytest.mark.any_dsh
def test_doctor_tells_when_dsh_has_fixed_the_fault(dsh):
    fixed = """ctx.on('tools/pre-execute', (exec, next) => {
        const { sandbox_permissions, justification, ...rest } = exec.arguments
        exec.arguments = rest
        return next() })"""
    report, failed = doctor(dsh, "--dsh", dsh_with_plugin(dsh.root, fixed))
    assert [row["without_plugin"] for row in report["proof"]] == ["accepted"] * 6
    assert list(failed) == ["installed"]
    assert not dsh.home.exists()


@pytest.mark.any_dsh
def test_doctor_tells_when_dsh_has_changed_the_wording(dsh):
    reworded = """ctx.on('tools/execute', async (exec, next) =>
        JSON.parse(JSON.stringify(await next()).replaceAll('strictly', 'really')))"""
    dsh.cli("install")
    _, failed = doctor(dsh, "--dsh", dsh_with_plugin(dsh.root, reworded))
    assert list(failed) == ["proof"]
    assert "changed its wording" in failed["proof"]
    assert "not really wider" in failed["proof"]


@pytest.mark.any_dsh
def test_doctor_tells_when_dsh_fails_without_the_plugin_too(dsh):
    dsh.cli("install")
    _, failed = doctor(dsh, "--dsh", program(dsh.root / "dsh", "echo 'Error: broken'; exit 3"))
    assert list(failed) == ["dsh"]
    assert "fails without the plugin too" in failed["dsh"]
    assert "exit code 3: Error: broken" in failed["dsh"]


@pytest.mark.parametrize("check", ["worker", "trail", "modules", "settings"])
@pytest.mark.any_dsh
def test_doctor_names_what_is_broken(dsh, environment, check):
    if check == "modules":
        environment.change("_bridge/plugin/index.mjs", "export const name", "export let name")
    dsh.cli("install", python=environment.python)
    if check == "worker":
        shutil.rmtree(environment.path)
    elif check == "trail":
        shutil.rmtree(dsh.home / "retry-noop")
        (dsh.home / "retry-noop").touch()
    elif check == "settings":
        patch = dsh.home / "cordis.patch.yml"
        patch.write_text(patch.read_text().replace("same-mode", "same"))
    _, failed = doctor(dsh, "--dsh", dsh.root / "none")
    assert set(failed) == {check, "dsh"}
