"""The recipe for CI, and the paths that it may be given."""

import json
import os
import shutil
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from retry_noop import AuditTrail, read_trail
from retry_noop._logs.paths import extended

from ..calls import CONFINED, FULL, NARROWER, not_wider
from ..logs import note_load, write_log
from ..processes import arguments_of, json_lines, program
from ..records import record, store

RECIPE = ("audit", "--fail-on=narrower,declined,interrupted,fault")


@pytest.fixture
def loaded(home, run):
    run("install")
    note_load(home, time="1970-01-01T00:00:00Z", ended="2999-01-01T00:00:00Z")
    return home


def test_a_plugin_that_was_not_there_fails_it_and_it_says_which(home, run):
    write_log(home, mode=FULL)
    assert "[not-installed]" in run(*RECIPE, code=1).words
    run("install")
    assert "installed only after DSH ran" in run(*RECIPE, code=1).words
    assert "Fault" not in run("audit", "--fail-on=declined").words
    note_load(home)
    assert "latest turn without" in run(*RECIPE, code=1).words
    note_load(home, time="2001-01-01T00:00:00Z")
    run(*RECIPE)
    assert "in that time" in run(*RECIPE, "--since=2999-01-01", code=1).words
    write_log(home, mode=FULL)
    assert "ran its latest turn without retry-noop" in run(*RECIPE, code=1).words


def test_a_run_with_no_fields_passes_with_dsh_patch_too(home, run):
    write_log(home, mode=FULL)
    note_load(home, {"sdk": True}, time="2001-01-01T00:00:00Z", ended="2999-01-01T00:00:00Z")
    assert "Healthy" in run(*RECIPE).words
    run("uninstall")
    run(*RECIPE)


def test_a_dsh_that_was_killed_during_its_job_passes(home, run):
    run("install")
    write_log(home, ("bash", {}, None), mode=FULL, at=time.time() * 1000 - 100)
    now = datetime.now(UTC).isoformat()
    note_load(home, time="2001-01-01T00:00:00Z", last_turn=now, ended=None)
    run(*RECIPE, "--since=1h")


def test_since_reaches_back_before_the_oldest_note(home, run):
    write_log(home, ("write", NARROWER, not_wider(CONFINED, FULL)), mode=FULL)
    time.sleep(0.02)
    run("install")
    note_load(home, ended="2999-01-01T00:00:00Z")
    write_log(home, mode=FULL)
    run(*RECIPE)
    assert "[calls-missed]" in run(*RECIPE, "--since=1h", code=1).words
    assert "calls-missed" not in run("scan", "--since=1h").words


def test_a_run_that_forgot_its_dsh_patch_fails_it_even_between_two_good_ones(home, run):
    config = {"sdk": True, "rules": "narrower-mode"}
    note_load(home, config)
    write_log(home, ("write", NARROWER, not_wider(CONFINED, FULL)), mode=FULL)
    time.sleep(0.02)
    note_load(home, config, ended="2999-01-01T00:00:00Z")
    write_log(home, mode=FULL)
    assert "[calls-missed]" in run(*RECIPE, "--since=1h", code=1).words
    assert "not working" not in run("scan", "--since=1h").words
    run(*RECIPE)


def test_the_file_times_of_a_copy_hide_no_missed_call(loaded, run, tmp_path_factory):
    write_log(loaded, ("write", NARROWER, not_wider(CONFINED, FULL)), mode=FULL)
    copy = shutil.copytree(loaded, tmp_path_factory.mktemp("copy") / "home")
    for log in copy.glob("sessions/*/*/*"):
        os.utime(log, (1e9, 1e9))
    assert "[calls-missed]" in run(*RECIPE, "--since=1h", copy, code=1).words


def test_nor_do_those_of_a_home_that_was_unpacked_in_place_in_another_time_zone(home, run):
    run("install")
    note_load(home)
    write_log(home, ("write", NARROWER, not_wider(CONFINED, FULL)), mode=FULL)
    shifted = time.time() - 8 * 3600
    for path in home.rglob("*"):
        os.utime(path, (shifted, shifted))
    assert "[calls-missed]" in run(*RECIPE, "--since=1h", code=1).words
    assert "[calls-missed]" in run("scan").words


def test_a_good_run_passes_where_its_python_and_its_relay_are_gone(loaded, run):
    patch = loaded / "cordis.patch.yml"
    patch.write_bytes(patch.read_bytes().replace(b'python: "', b'python: "/gone'))
    shutil.rmtree(loaded / "retry-noop-plugin")
    said = run(*RECIPE).words
    assert ("The run had no fault" in said, "[worker-missing]" in said) == (True, True)


def test_a_dead_row_costs_no_call_where_dsh_patch_wins(home, run):
    run("install")
    fault = {"time": datetime.now(UTC).isoformat(), "code": "worker-missing", "cause": "gone"}
    note_load(home, started=1, faults=[fault], ended="2999-01-01T00:00:00Z")
    note_load(home, {"sdk": True}, started=1)
    assert "ault" not in run(*RECIPE).words


@pytest.mark.parametrize(
    ("decision", "code"),
    [
        (record("declined", reason="may-widen"), 1),
        (record("accepted", narrower=True), 1),
        (record("failed", reason="tool-error"), 0),
    ],
)
@pytest.mark.any_os
def test_decisions(loaded, run, decision, code):
    store(loaded, decision)
    run(*RECIPE, code=code)


def test_it_lists_the_offenders_with_their_commands(loaded, run):
    call = ("bash", {"command": "rm -r x", **NARROWER}, None)
    session = write_log(loaded, call, mode=FULL, at=1000)
    moment = datetime.fromtimestamp(1, UTC)
    offender = record(narrower=True, session_id=session, call_id="c0", time=moment)
    store(
        loaded,
        offender,
        record("declined", narrower=True, tool="edit"),
        *[record(tool="write")] * 12,
    )
    said = run("audit", "--fail-on=narrower", "--calls", code=1).words
    assert "1 call asked for a tighter sandbox than its session has, and ran in" in said
    listed = said.partition("offenders")[2]
    assert ("> rm -r x" in listed, "write" in listed) == (True, False)
    assert "rm -r" not in run("audit", "--fail-on=failed", "--calls", "--tool=bash").words


def test_a_change_of_the_host_stands_until_a_later_load_has_no_fault(loaded, run):
    other = program(loaded / "bin" / "dsh")
    note_load(loaded, program=other, change="it moved")
    assert f"[host-changed]: it moved, in {other} (9). Upgrade" in run(*RECIPE, code=1).words
    assert "[host-changed]" in run("install").words
    note_load(loaded)
    run(*RECIPE)


def test_a_trail_with_no_place_for_its_own_fault(loaded, run):
    shutil.rmtree(loaded / "retry-noop")
    (loaded / "retry-noop").touch()
    assert "[trail-unwritable]" in run(*RECIPE, code=1).words


@pytest.fixture
def homes(tmp_path):
    for name, outcome in [("alpha", "rescued"), ("beta", "declined")]:
        store(tmp_path / "homes" / name, record(outcome))
    return tmp_path / "homes"


def test_homes_as_arguments_and_by_home(homes, run):
    groups = json_lines(run("audit", "--by=home", "--json", *sorted(homes.iterdir())))
    assert [(g["home"], g["declined"]) for g in groups] == [
        (str(homes / "alpha"), 0),
        (str(homes / "beta"), 1),
    ]
    assert str(homes / "beta") in run("audit", "--by=home", *homes.iterdir()).stdout


def test_a_trails_own_folder_stands_for_a_home(homes, run):
    AuditTrail(homes / "trail").write(record("declined"))
    for path in (homes / "beta" / "retry-noop", homes / "trail"):
        for given in ([path], ["--dsh-home", path]):
            assert "--fail-on found 1 declined" in run(*RECIPE, *given, code=1).words
    assert "is an audit trail" in run("install", "--dsh-home", homes / "trail", code=1).stderr


@pytest.mark.parametrize("words", [RECIPE, (*RECIPE, "--dsh-home"), ("scan", "--dsh-home")])
def test_a_folder_of_homes_is_refused_with_the_command_that_reads_them(homes, run, words):
    said = run(*words, homes, code=1).stderr
    done = run(*arguments_of(said.splitlines()[-1]), code=int(words[0] == "audit"))
    assert ("2 decisions" if words[0] == "audit" else "No session log") in done.words


@pytest.mark.parametrize("command", ["install", "doctor"])
def test_no_command_turns_a_folder_of_homes_into_a_home(homes, run, command):
    assert "folder of homes" in run(command, "--dsh-home", homes, code=1).stderr
    assert len(list(homes.iterdir())) == 2


def test_any_other_folder_is_refused(tmp_path, run):
    (tmp_path / "notes.txt").touch()
    assert "neither a DSH home nor an audit trail" in run("audit", tmp_path, code=1).stderr


def test_the_api_expands_a_tilde_and_reads_a_home(user, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    AuditTrail("~/.dsh/retry-noop").write(stored := record())
    assert list(read_trail("~/.dsh/retry-noop")) == list(read_trail("~/.dsh")) == [stored]
    assert [path.name for path in tmp_path.iterdir()] == ["user"]


@pytest.mark.parametrize("moment", [1e19, 10**30, float("inf"), float("nan"), -1e19, "noon"])
@pytest.mark.any_os
def test_a_time_out_of_range_is_missing_in_every_reader(loaded, run, moment):
    session = write_log(loaded, ("bash", NARROWER, not_wider(CONFINED, FULL)), mode=FULL, at=moment)
    store(loaded, record(session_id=session, call_id="c0"))
    assert json_lines(run(*RECIPE, "--calls", "--json"))[0]["summary"] is None
    report = json.loads(run("scan", "--json").stdout)
    assert (report["rejected_calls"], report["damaged"]) == (1, [])


@pytest.mark.windows
def test_a_log_whose_path_is_over_260_characters(home, run):
    """Wine has no such limit, so a hook sets it."""

    def limit(event, arguments):
        path = str(arguments[0]) if event in ("open", "os.scandir") else ""
        if path.startswith(str(home)) and len(path) >= 260:
            raise FileNotFoundError(2, "The system cannot find the path specified", path)

    call = ("bash", {"command": "ls", **NARROWER}, not_wider(CONFINED, FULL))
    session = write_log(extended(home), call, mode=FULL, at=1000, folder="~4E2D" * 45)
    store(home, record(session_id=session, call_id="c0", time=datetime.fromtimestamp(1, UTC)))
    sys.addaudithook(limit)
    report = json.loads(run("scan", "--json").stdout)
    assert (report["rejected_calls"], report["skipped"]) == (1, [])
    assert json_lines(run("audit", "--calls", "--json"))[0]["summary"] == "ls"


@pytest.mark.windows
@pytest.mark.timeout(60)
def test_a_trail_folder_that_refuses_new_files_hangs_no_command(loaded, run, monkeypatch):
    real_open = os.open

    def refuse_new_files(path, flags, *more):
        if str(path).startswith(str(loaded / "retry-noop")) and flags & os.O_EXCL:
            raise PermissionError(13, "Permission denied", str(path))
        return real_open(path, flags, *more)

    monkeypatch.setattr(os, "open", refuse_new_files)
    for command in ("audit", "scan"):
        assert "[trail-unwritable]" in run(command).words


@pytest.mark.parametrize(
    ("word", "part"),
    [
        ("narrower", "retry-noop"),
        ("fault", "retry-noop"),
        ("fault", "loads"),
        ("fault", "sessions"),
    ],
)
def test_evidence_that_cannot_be_read_is_an_error(loaded, run, monkeypatch, word, part):
    def refusing(list_folder):
        def attempt(path):
            if Path(path).name == part:
                raise PermissionError(13, "Permission denied", str(path))
            return list_folder(path)

        return attempt

    store(loaded, record())
    # Permissions would not stop root.
    monkeypatch.setattr(os, "listdir", refusing(os.listdir))
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(Path, "iterdir", refusing(Path.iterdir))
    assert "Permission denied" in run("audit").words
    assert "cannot judge" in run("audit", "--fail-on", word, code=1).stderr


def test_by_home_has_a_row_for_a_broken_home_and_each_verdict_names_its_home(homes, run):
    broken = homes / "gamma"
    note_load(broken, {"python": "p"}, change="it moved", time="2026-01-01T00:00:00Z", trail="/x")
    given = ["audit", "--by=home", "--fail-on=declined,fault", *sorted(homes.iterdir())]
    rows = json_lines(run(*given, "--json", code=1))
    assert [(row["home"], row["fault"], row["last_loaded"]) for row in rows] == [
        (str(homes / "alpha"), "not-loaded", None),
        (str(homes / "beta"), "not-loaded", None),
        (str(broken), "host-changed", "2026-01-01T00:00:00Z"),
    ]
    said = run(*given, code=1).words
    assert f"{broken} 0 0 0 0 host-changed 202" in said
    assert f"--fail-on found 1 declined, 1 fault in {homes / 'beta'}" in said
    assert f"--fail-on found 1 fault in {broken}" in said


def test_a_job_that_passes_is_told_so_and_no_other(loaded, run):
    assert run(*RECIPE, "--since=1h").words.endswith("Passed: --fail-on found nothing.")
    assert "Passed" not in run("audit").words
    store(loaded, record("declined"))
    assert "Passed" not in run(*RECIPE, code=1).words
