"""`install` and `uninstall`, in a home where no DSH runs."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from retry_noop._files import make_private_folder
from retry_noop._health.setup import read_setup
from retry_noop._home import Home
from retry_noop._install.modules import is_intact

from ..processes import cli, suggested
from ..records import record, store


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_install_points_to_all_rules_and_keeps_what_is_left_out(home, run):
    arguments = suggested(run("install", "--tools=bash"))
    assert arguments == ["install", "--rules", "+all"]
    said = run(*arguments).words
    assert "unlisted-mode tools: bash trail" in said
    assert "Models also send" not in said


def test_narrower_mode_is_not_urged_on_someone_who_left_it_out(home, run):
    assert "narrower-mode" not in run(*suggested(run("install", "--rules=same-mode"))).words


def test_repeated_flags_add_up_and_a_strange_tool_is_pointed_out(home, run):
    said = run("install", "--rules=same-mode", "--rules=no-request", "--tools=bahs").words
    assert "rules: same-mode, no-request tools" in said
    assert "not among the default tools: bahs" in said


@pytest.mark.parametrize("tools", ["bash,pwsh,write,edit,run_code", "bash,pwsh,write,edit"])
def test_a_later_install_adds_no_tool(home, run, tools):
    done = run("install", "--tools", tools)
    for arguments in (suggested(done), ["install"]):
        assert f"tools: {tools.replace(',', ', ')} trail" in run(*arguments).words


def test_a_signed_list_changes_the_settings_in_place_and_what_goes_off_is_named(home, run):
    run("install", "--rules=all", "--tools=bash,write")
    said = run("install", "--rules", "-narrower-mode,+no-sandbox", "--tools", "+exec_command").words
    assert "Turned on: no-sandbox, exec_command. Turned off: narrower-mode." in said
    said = run("install", "--rules=same-mode", "--tools=-bash").words
    assert "rules: same-mode tools: write, exec_command" in said
    assert "Turned off: blank-justification, lone-justification, no-request" in said
    assert "rules is empty" in run("install", "--rules=-same-mode", code=1).stderr


def test_a_tool_that_was_removed_stays_out_and_a_misspelt_one_is_named(home, run):
    assert "not in the list: bsah" in run("install", "--tools=-apply_patch,-bsah").words
    assert "apply_patch" not in run("install", "--rules=+no-request").words


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_a_folder_inherits_its_permissions_on_windows_alone(tmp_path, monkeypatch, platform):
    modes = []
    monkeypatch.setattr(Path, "mkdir", lambda _, mode, **__: modes.append(mode))
    monkeypatch.setattr(sys, "platform", platform)
    make_private_folder(tmp_path / "new")
    assert modes == [0o777 if platform == "win32" else 0o700]


def test_a_typo_in_the_row_never_turns_a_refused_rule_back_on(home, run):
    run("install", "--rules", "same-mode,no-request")
    patch = home / "cordis.patch.yml"
    patch.write_bytes(typo := patch.read_bytes().replace(b"no-request", b"no-reqest"))
    for flags in ([], ["--rules=+no-request"]):
        assert "unknown rule 'no-reqest'" in run("install", *flags, code=1).stderr
    assert patch.read_bytes() == typo
    assert "rules: same-mode tools" in run("install", "--rules", "same-mode").words


@pytest.mark.parametrize(
    ("entry", "hindrance"),
    [
        ("{id: retry-noop, disabled: true}", "under line 12 switches it off"),
        ("{id: retry-noop, config: {rules: all}}", "line 12 replaces its whole config"),
        ("insert: [{id: retry-noop, name: retry-noop}]", "line 12 repeats its id"),
    ],
)
@pytest.mark.any_os
def test_an_entry_that_hinders_the_row_is_named(home, run, entry, hindrance):
    run("install")
    with (home / "cordis.patch.yml").open("a") as file:
        file.write(f"- {entry}\n")
    assert hindrance in run("audit").words
    assert "FAIL installed" in (said := run("doctor", "--dsh", "none", code=1).words)
    assert hindrance in said


@pytest.mark.any_os
def test_checking_the_trail_drops_nothing_from_it(home, run):
    store(home, *[record()] * 1000)
    run("install", "--max-trail-mb", "0.1")
    run("doctor", "--dsh", "none", code=1)
    assert "1,000 rescued" in run("audit").words


def test_install_refuses_a_second_row_of_its_id(home, run):
    run("install")
    (home / "profiles" / "web").mkdir(parents=True)
    (home / "cordis.patch.yml").rename(home / "profiles" / "web" / "cordis.patch.yml")
    assert "will not boot with two" in run("install", code=1).stderr
    assert not (home / "cordis.patch.yml").exists()


def test_uninstall_leaves_only_a_trail_that_holds_something(home, run):
    run("install")
    assert ("audit trail stays" in run("uninstall").words, names(home)) == (False, [])
    run("install")
    store(home, record())
    run("uninstall")
    assert names(home) == ["retry-noop"]
    assert "1 rescued" in run("audit").words
    assert "Not installed" in run("uninstall").words


def test_commands_at_once_leave_a_whole_install_or_none(home):
    (home / "cordis.patch.yml").write_bytes(b"[] # mine\n")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(cli, ["install", "uninstall"] * 2))
    if row := read_setup(Home(home)).row:
        assert is_intact(row.entry)
    cli("uninstall")
    assert names(home) == ["cordis.patch.yml"]
    assert (home / "cordis.patch.yml").read_bytes() == b"[] # mine\n"


def test_a_copy_that_an_uninstall_removes_while_it_is_checked_is_not_whole(home, run, monkeypatch):
    run("install")
    entry = read_setup(Home(home)).row.entry
    scandir = os.scandir

    def removing_first(folder):
        if str(folder).endswith("worker"):
            monkeypatch.setattr(os, "scandir", scandir)
            shutil.rmtree(folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", removing_first)
    assert not is_intact(entry)


DIES = """
import os, re, sys
left, seen = int(sys.argv.pop(1)), set()
def hook(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir") and ".pyc" not in str(arguments):
        name = os.path.basename(arguments[event == "os.rename"])
        # One file of a copy is like another, except for the entry.
        is_code = re.match("(?!.?(index|__main__)).*[.](mjs|json|py|so)", name)
        is_alike = event == "os.rmdir" or bool(is_code)
        if is_alike and event in seen:
            return
        seen.update([event] * is_alike)
        if (left := left - 1) < 0:
            os._exit(9)
sys.addaudithook(hook)
import retry_noop.__main__"""


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.any_os
def test_after_a_kill_at_any_step_the_next_command_tidies_up(home, run, command):
    (home / "cordis.patch.yml").write_bytes(b"[]\n")
    for step in count():
        if command == "uninstall":
            run("install")
        if subprocess.run([sys.executable, "-c", DIES, str(step), command]).returncode != 9:
            break
        row = read_setup(Home(home)).row
        assert row is None or is_intact(row.entry)
        if step % 2:
            run("install")
            assert list(home.rglob(".*")) == []
        run("uninstall")
        assert [(p.name, p.read_bytes()) for p in home.iterdir()] == [("cordis.patch.yml", b"[]\n")]
    assert step > 5


def test_uninstall_names_the_data_folder_of_the_row(home, run, data, monkeypatch):
    run("install")
    monkeypatch.setenv("XDG_DATA_HOME", str(data.parent / "moved"))
    run("install")
    monkeypatch.setenv("XDG_DATA_HOME", str(data.parent))
    assert f"copy stays in {data.parent / 'moved' / 'retry-noop'} Other" in run("uninstall").words
