"""Dropping the plugin into a DSH that is already in use, and taking it out again."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ..harness import NARROWER, REJECTED, RESCUED, WAITS, Dsh, bash, eventually, write
from ..patch_files import SAVED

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
    assert dsh.slash() == "Healthy. This session: 2 rescued, 1 declined."
    eventually(lambda: len(dsh.workers()) == 1)

    assert "Restart" not in dsh.cli("uninstall").words
    assert not dsh.rescues()
    assert dsh.slash() == "undefined"
    eventually(lambda: not dsh.workers())
    assert dsh.complaints == []


@LIVE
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
def test_an_upgrade_and_install_reach_an_open_session(dsh, environment):
    dsh.start(live=True).cli("install", python=environment.python)
    assert dsh.rescues()
    environment.change("_bridge/plugin/command.mjs", "Healthy", "Newer modules")
    environment.change("_bridge/server.py", '", ".join(done)', '"a newer worker"')
    assert "has loaded it" in dsh.cli("install", python=environment.python).words
    assert dsh.slash() == "Newer modules. This session: a newer worker."
    assert dsh.rescues()
    assert len(list((dsh.home / "retry-noop-plugin").iterdir())) == 1


def test_where_dsh_does_not_reload_it_says_to_restart(dsh):
    restart = f"Restart DSH (pid {dsh.start().process.pid})"
    assert restart in dsh.cli("install").words
    assert not dsh.rescues()
    dsh.stop()

    restart = f"Restart DSH (pid {dsh.start().process.pid})"
    assert restart in dsh.cli("uninstall").words
    assert dsh.rescues()
    dsh.stop()
    assert "No running DSH has loaded it" in dsh.cli("install").words


def test_a_saved_session_resumes_with_the_plugin_and_then_without_it(dsh):
    assert not dsh.start().rescues()
    saved = dsh.session_id
    for command, expected in [("install", "hi\n"), ("uninstall", REJECTED)]:
        dsh.stop()
        dsh.cli(command)
        assert dsh.start().resume(saved, bash("echo hi", **NARROWER)) == expected
    assert [record.session_id for record in dsh.decisions()] == [saved]


@pytest.mark.parametrize("name", SAVED)
def test_dsh_boots_with_the_row_in_a_file_as_people_save_it(dsh, name):
    dsh.home.mkdir()
    (dsh.home / "cordis.patch.yml").write_bytes(SAVED[name].encode())
    dsh.cli("install")
    assert dsh.start().rescues()


def test_dsh_boots_after_uninstall_from_a_comments_only_file(dsh):
    dsh.home.mkdir()
    (dsh.home / "cordis.patch.yml").write_text("# mine")
    dsh.cli("install")
    dsh.cli("uninstall")
    assert not dsh.start().rescues()


def test_paths_with_spaces_chinese_and_punctuation(tmp_path, environment):
    dsh = Dsh(tmp_path / "我的 用户's #1 (50%)")
    dsh.cli("install", python=environment.python)
    try:
        assert dsh.start().rescues()
    finally:
        dsh.stop()
    assert "1 rescued" in dsh.cli("audit").words
