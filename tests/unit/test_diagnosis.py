"""Named histories of a home, each of which a diagnosis can easily get wrong."""

import errno
import json
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from retry_noop import AuditTrail, Settings

from .. import zstd
from ..calls import FULL
from ..logs import note_load, write_log
from ..records import record, store
from .made_up_dsh import COVERED
from .test_histories import codes_in

GATE = ("audit", "--fail-on=fault")


def hours_on(hours):
    return datetime.now(UTC) + timedelta(hours=hours)


def note_load_at(home, when, fault=None, **more):
    faults = [{"time": when.isoformat(), "code": fault, "cause": "so"}] if fault else []
    return note_load(home, time=when.isoformat(), ended=when.isoformat(), faults=faults, **more)


@pytest.fixture
def home(home, run):
    run("install")
    time.sleep(0.02)
    return home


@pytest.mark.parametrize("has_loaded", [True, False])
def test_a_deleted_relay_is_one_fault_with_one_remedy(home, run, has_loaded):
    if has_loaded:
        note_load(home)
    shutil.rmtree(home / "retry-noop-plugin")
    write_log(home, COVERED, COVERED, mode=FULL)
    done = run(*GATE, "--since=1h", code=1)
    assert codes_in(done.stdout, ["not working", "Mended", "Last fault"]) == {"modules-missing"}
    assert (done.stdout.count("  retry-noop install"), "found 1 fault." in done.words) == (1, True)
    run("install")
    assert codes_in(run(*GATE, "--since=1h", code=1).stdout, ["Mended"]) == {"calls-missed"}


def test_two_causes_are_counted_as_two(home, run):
    note_load_at(home, hours_on(0), "host-changed")
    note_load_at(home, hours_on(0), "worker-hung")
    assert "found 2 fault" in run(*GATE, code=1).words


@pytest.mark.parametrize("is_packed", [True, False])
@pytest.mark.parametrize("part", [0.1, 0.5, 0.7])
def test_a_damaged_log_is_an_error_that_names_it_but_a_torn_end_is_none(home, run, is_packed, part):
    note_load(home, ended="2999-01-01T00:00:00Z")
    write_log(home, *[("bash", {}, None)] * 5, mode=FULL)
    [log] = home.glob("sessions/*/*/*")
    lines = log.read_bytes().splitlines(keepends=True)
    whole = b"".join(map(zstd.compress, lines) if is_packed else lines)
    log = log.rename(log.with_suffix(".jsonl.zstd" if is_packed else ".jsonl"))
    log.write_bytes(whole[:-9])
    run(*GATE)

    middle = int(len(whole) * part)
    log.write_bytes(whole[:middle] + bytes(40) + whole[middle + 40 :])
    assert str(log) in run(*GATE, code=1).stderr
    assert str(log) in run("audit").stdout


@pytest.mark.parametrize("word", ["fault", "declined"])
@pytest.mark.any_os
def test_records_that_were_dropped_in_that_time_are_named_as_gone(home, run, word):
    note_load(home, ended="2999-01-01T00:00:00Z")
    trail = AuditTrail(home / "retry-noop", Settings(max_trail_mb=0.1))
    for outcome in ["declined", *["rescued"] * 500]:
        trail.write(record(outcome))
    for flags in (["--since=1h"], []):
        assert "are gone" in run("audit", "--fail-on", word, *flags, code=1).stderr
    run("audit", "--fail-on", word, "--since", hours_on(0).isoformat())


def test_notes_that_were_pruned_are_named_as_gone_and_not_as_an_absence(home, run):
    write_log(home, COVERED, mode=FULL, at=hours_on(-3).timestamp() * 1000)
    note_load(home, pruned_until=hours_on(-2).isoformat(), ended="2999-01-01T00:00:00Z")
    done = run(*GATE, "--since=4h", "--until=150m", code=1)
    assert ("are gone" in done.stderr, "Fault" in done.words) == (True, False)
    run(*GATE, "--since=1h")


def test_a_damaged_note_or_record_is_an_error_too(home, run):
    note_load(home, ended="2999-01-01T00:00:00Z")
    (note := note_load(home)).write_bytes(b"")
    assert str(note) in run(*GATE, code=1).stderr
    note.unlink()
    (home / "retry-noop" / "audit-000001.jsonl").write_bytes(b"torn\n")
    store(home, record(time=hours_on(-2)))
    assert "no record" in run("audit", "--fail-on=declined", code=1).stderr
    run("audit", "--fail-on=declined", "--since=1h")


def test_a_load_from_before_the_clock_was_set_back_hides_no_new_fault(home, run):
    note_load_at(home, hours_on(5))
    note_load_at(home, hours_on(0), "host-changed")
    assert "[host-changed]" in run(*GATE, code=1).words
    note_load(home)
    write_log(home, COVERED, mode=FULL)
    assert "[calls-missed]" in run(*GATE, code=1).words


def test_nor_does_a_fault_from_then_stand(home, run):
    note_load_at(home, hours_on(5), "host-changed")
    write_log(home, COVERED, mode=FULL, at=hours_on(6).timestamp() * 1000)
    note_load(home)
    assert "Fault" not in run(*GATE).words


def test_a_dsh_that_ran_as_the_clock_was_set_back_keeps_its_fault(home, run):
    note = note_load(home, change="it moved")
    note.write_text(json.dumps({**json.loads(note.read_text()), "time": hours_on(5).isoformat()}))
    assert "[host-changed]" in run(*GATE, code=1).words


def test_calls_with_one_id_are_told_apart_by_their_times(home, run):
    note_load_at(home, hours_on(-2))
    session = write_log(home, COVERED, mode=FULL, at=hours_on(-1).timestamp() * 1000)
    ids = {"session_id": session, "call_id": "c0"}
    store(home, *(record("declined", time=hours_on(hours), **ids) for hours in (-1.5, -0.5)))
    assert "[calls-missed]" in run("audit").words
    [log] = home.glob("sessions/*/*/*")
    called = json.loads(log.read_text().splitlines()[0])["createdAt"]
    store(home, record("declined", time=datetime.fromtimestamp(called / 1000, UTC), **ids))
    assert "[calls-missed]" not in run("audit").words


def test_a_fault_from_before_the_clock_was_set_back_stands_while_its_load_does(home, run):
    fault = {"time": hours_on(2).isoformat(), "code": "host-changed", "cause": "so"}
    note_load(home, faults=[fault])
    assert "[host-changed]" in run(*GATE, code=1).words


def test_a_window_that_leaves_out_a_fault_says_nothing_of_health(home, run):
    note_load_at(home, hours_on(0), "worker-hung")
    assert "Healthy" not in run("audit", "--until=1h").words


def test_what_the_row_has_pruned_is_gone_where_dsh_patch_wins_too(home, run):
    note_load(home, started=1, pruned_until=hours_on(-0.5).isoformat())
    note_load(home, {"sdk": True}, started=1)
    said = run(*GATE, "--since=1h", code=1).stderr
    run(*GATE, *said.split()[-2:])


def test_a_restart_does_not_make_up_for_dropped_records(home, run):
    store(home, record())
    (trail := home / "retry-noop").joinpath("audit-000001.jsonl").rename(
        trail / "audit-000009.jsonl"
    )
    note_load(home)
    assert "are gone" in run("audit", "--fail-on=declined", code=1).stderr
    run(*GATE)


@pytest.mark.parametrize(
    ("call", "cause"), [("os.fsync", "cannot be synced"), ("fcntl.flock", "has no file locks")]
)
@pytest.mark.posix
def test_a_restart_does_not_hide_a_disk_that_cannot_sync_or_lock(
    home, run, monkeypatch, call, cause
):
    def fail(*_):
        raise OSError(errno.ENOLCK, "No")

    note_load(home)
    monkeypatch.setattr(call, fail)
    said = run("audit").words
    assert (cause in said, "on a local disk" in said, "Healthy" in said) == (True, True, False)


@pytest.mark.parametrize(("tool", "is_missed"), [("write", False), ("bash", True)])
def test_one_tools_fault_explains_only_that_tools_calls(home, run, tool, is_missed):
    fault = {
        "time": hours_on(0).isoformat(),
        "code": "tool-not-rescued",
        "cause": "so",
        "tool": tool,
    }
    note_load(home, faults=[fault], ended=None)
    write_log(home, COVERED, mode=FULL)
    assert ("[calls-missed]" in run("audit").words) == is_missed


@pytest.mark.parametrize("name", ["audit.lock", "audit-000002.jsonl"])
def test_a_file_that_the_worker_cannot_open_is_not_mended_until_it_can(home, run, name):
    (obstacle := home / "retry-noop" / name).unlink(missing_ok=True)
    obstacle.mkdir()
    note_load_at(home, hours_on(0), "trail-unwritable")
    assert codes_in(run("audit").stdout, ["not working"]) == {"trail-unwritable"}
    obstacle.rmdir()
    assert codes_in(run("audit").stdout, ["Mended"]) == {"trail-unwritable"}
