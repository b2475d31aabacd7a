"""Dropping the plugin into a DSH that is already in use, and taking it out again."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..calls import NARROWER, REJECTED, RESCUED, WAITS, bash, write
from ..harness import Dsh
from ..patch_files import SAVED
from ..processes import cli, eventually, is_gone

LIVE = pytest.mark.since((0, 1, 5))


@LIVE
def test_install_settings_and_uninstall_reach_an_open_session(dsh):
    lone_reason = {"justification": "Why not."}
    assert not dsh.start(live=True).rescues()
    assert f"The running DSH (pid {dsh.process.pid}) has loaded it" in dsh.cli("install").words
    assert dsh.rescues()
    dsh.run(write("a", **lone_reason))

    assert "has loaded it" in dsh.cli("install", "--rules", "all").words
    dsh.run(write("b", **lone_reason))
    assert dsh.slash().startswith("Healthy. This session: 2 rescued, 1 declined.")
    eventually(lambda: len(dsh.workers()) == 1)

    assert "Restart" not in dsh.cli("uninstall").words
    assert not dsh.rescues()
    assert dsh.slash() == "undefined"
    eventually(lambda: not dsh.workers())
    assert dsh.complaints == []


@LIVE
@pytest.mark.any_dsh
@pytest.mark.parametrize("change", ["uninstall", "install --tools edit"])
def test_a_retry_in_flight_finishes(dsh, change):
    dsh.start(live=True).cli("install")
    with ThreadPoolExecutor() as pool:
        said = pool.submit(dsh.read, bash(WAITS, **NARROWER))
        eventually((dsh.workspace / "log").exists)
        changed = dsh.cli(*change.split(), check=False)
        (dsh.workspace / "go").touch()
    assert (said.result(), dsh.text("log")) == ("done\n", "ran\n")
    assert "Restart" not in changed.words
    assert dsh.outcomes() == [RESCUED]
    assert not dsh.rescues()


@LIVE
@pytest.mark.any_dsh
def test_an_upgrade_and_install_reach_an_open_session(dsh, environment):
    dsh.start(live=True).cli("install", python=environment.python)
    assert dsh.rescues()
    environment.change("_relay/status/command.mjs", "Healthy", "Newer modules")
    environment.change("_worker/report.py", "{outcomes[outcome]} {outcome}", "a newer worker")
    assert "has loaded it" in dsh.cli("install", python=environment.python).words
    assert dsh.slash() == "Newer modules. This session: a newer worker."
    assert dsh.rescues()
    assert len(list((dsh.home / "retry-noop-plugin").iterdir())) == 1


@pytest.mark.any_dsh
def test_it_says_to_restart_a_dsh_that_keeps_an_earlier_install_and_no_other(dsh):
    dsh.cli("install")
    restart = f"Restart DSH (pid {dsh.start().process.pid})"
    [announcement] = dsh.home.glob("retry-noop/loads/*.json")
    mount = json.loads(announcement.read_text())
    # As after the clock was put forward.
    announcement.write_text(json.dumps({**mount, "time": "2001-01-01T00:00:00Z"}))
    assert "has loaded it" in dsh.cli("install").words
    assert "Restart" not in cli("install", "--dsh-home", dsh.root / "another").words
    assert restart in dsh.cli("install", "--rules", "all").words
    said = dsh.cli("doctor", "--dsh", "none", check=False).words
    assert f"DSH (pid {dsh.process.pid}) runs an earlier install Restart it." in said
    assert dsh.rescues()

    dsh.process.kill()
    eventually(lambda: is_gone(dsh.process))
    # Its file stays, and its number goes to another process.
    announcement.write_text(json.dumps({**mount, "pid": os.getpid()}))
    assert "Restart" not in dsh.cli("uninstall").words


@pytest.mark.before((0, 2))
def test_a_package_json_above_the_home_or_the_package_does_no_harm(dsh, environment):
    patch = environment.dsh_patch()
    dsh.cli("install")
    for manifest in ['{"name": "mine"}', '\ufeff{"name": "mine", "version": "1.0.0"}']:
        (dsh.root / "package.json").write_text(manifest, "utf-8")
        assert dsh.start(patch).rescues()
        dsh.stop()


@pytest.mark.since((0, 2))  # DSH 0.1 cannot itself start in such a home.
def test_a_home_with_a_backslash_in_its_name(dsh, data):
    dsh.home = dsh.root / "DOMAIN\\user"
    dsh.cli("install")
    assert dsh.start().rescues()
    dsh.stop()
    assert "ok modules" in dsh.cli("doctor", "--dsh", "none", check=False).words
    dsh.cli("uninstall")
    assert list(data.rglob("*.mjs")) == []


@pytest.mark.any_dsh
def test_a_saved_session_resumes_with_the_plugin_and_then_without_it(dsh):
    assert not dsh.start(logs=True).rescues()
    saved = dsh.session_id
    for command, expected in [("install", "hi\n"), ("uninstall", REJECTED)]:
        dsh.stop()
        dsh.cli(command)
        assert dsh.start(logs=True).resume(saved, bash("echo hi", **NARROWER)) == expected
    assert [record.session_id for record in dsh.decisions()] == [saved]


@LIVE
@pytest.mark.any_dsh
def test_dsh_reads_the_row_in_a_file_as_people_save_it(dsh):
    dsh.start(live=True)
    names = [
        "CRLF and a BOM",
        "an indented list",
        "document markers",
        "[] between markers",
        "JSON with tabs",
        "a URL in brackets",
        "?? in braces",
        "anchors of any name",
        "an anchor defined twice",
    ]
    for size, name in enumerate([*names, "tabs that do not indent"], start=1):
        (dsh.home / "cordis.patch.yml").write_bytes(SAVED[name].encode())
        assert "has loaded it" in dsh.cli("install", "--tools", f"+tool{size}").words, name
    assert dsh.rescues()


def test_dsh_boots_after_uninstall_from_a_comments_only_file(dsh):
    dsh.home.mkdir()
    (dsh.home / "cordis.patch.yml").write_text("# mine")
    dsh.cli("install")
    dsh.cli("uninstall")
    assert not dsh.start().rescues()


@pytest.mark.any_dsh
def test_paths_with_spaces_chinese_and_punctuation(tmp_path, environment):
    dsh = Dsh(tmp_path / "我的 用户's #1 (50%)")
    dsh.cli("install", python=environment.python)
    try:
        assert dsh.start().rescues()
    finally:
        dsh.stop()
    assert "1 rescued" in dsh.cli("audit").words
