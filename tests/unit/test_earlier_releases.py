"""The notes and the fault file of the releases before 0.4 are evidence too."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from ..calls import CONFINED, FULL, NARROWER, not_wider
from ..logs import note_load, write_log
from ..records import record, store

GATE = ("audit", "--fail-on=fault")
NARROWER_CALL = ("write", NARROWER, not_wider(CONFINED, FULL))


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def note_old_load(home, **more):
    """As release 0.3 wrote it. It ran from ten minutes ago until a minute ago."""
    times = {"time": ago(10).isoformat(), "ended": ago(1).isoformat()}
    note_load(home, v=1, rehearsal="passed", **times, **more)


def old_fault(code, cause="it broke", recovered=False):
    return {
        "v": 1,
        "time": ago(5).isoformat(),
        "code": code,
        "cause": cause,
        "recovered": recovered,
    }


@pytest.fixture
def home(home, run):
    """Installed by a release that noted no install."""
    run("install")
    for note in home.glob("retry-noop/installs/*"):
        note.unlink()
    return home


@pytest.mark.parametrize("has_note", [True, False])
def test_the_shared_fault_explains_its_calls_and_stands_until_a_good_load(home, run, has_note):
    if has_note:
        note_old_load(home)
    (home / "retry-noop" / "fault.json").write_text(json.dumps(old_fault("worker-hung")))
    write_log(home, NARROWER_CALL, mode=FULL, at=ago(4).timestamp() * 1000)
    if has_note:
        # Each lost call wrote the file again, so it has only the time of the last one.
        write_log(home, NARROWER_CALL, mode=FULL, at=ago(7).timestamp() * 1000)
    run("install")
    said = run(*GATE, code=1).words
    assert ("[worker-hung]" in said, "calls-missed" in said) == (True, False)
    note_load(home, ended="2999-01-01T00:00:00Z")
    write_log(home, mode=FULL)
    assert "loaded retry-noop again since" in run(*GATE).words


def test_one_that_has_recovered_is_the_last_fault(home, run):
    note_old_load(home)
    fault = old_fault("worker-exited", recovered=True)
    (home / "retry-noop" / "fault.json").write_text(json.dumps(fault))
    assert "[worker-exited]: it broke. It has worked since." in run(*GATE).words
    run(*GATE, "--since=1h", code=1)


def test_a_change_of_the_host_stands_unless_dsh_was_only_shutting_down(home, run):
    note_old_load(home)
    cause = "this DSH has changed: mounting threw Error: cannot create effect on inactive context"
    note_old_load(home, fault=old_fault("host-changed", cause))
    run(*GATE)
    note_old_load(home, fault=old_fault("host-changed"))
    assert "[host-changed]" in run(*GATE, code=1).words


@pytest.mark.parametrize(
    ("reason", "tool", "code"),
    [("unknown-wording", "bash", 1), ("outranked", "bash", 0), ("unknown-wording", "unlisted", 0)],
)
def test_a_tools_fault_is_read_from_the_trail(home, run, reason, tool, code):
    note_old_load(home)
    store(home, record("declined", reason=reason, tool=tool, time=ago(5)), record(time=ago(4)))
    assert ("[tool-not-rescued]" in run(*GATE, code=code).words) == (tool == "bash")


def test_the_row_dates_its_own_install(home, run):
    write_log(home, NARROWER_CALL, mode=FULL, at=ago(5).timestamp() * 1000)
    assert "calls-missed" not in run("audit").words
    write_log(home, NARROWER_CALL, mode=FULL)
    assert "[calls-missed]" in run("audit").words


def test_a_home_that_such_a_release_has_left_has_no_fault(home, run):
    note_old_load(home, fault=old_fault("host-changed"))
    (home / "cordis.patch.yml").unlink()
    write_log(home, NARROWER_CALL, mode=FULL)
    said = run("audit").words
    assert ("not installed" in said, "not working" in said) == (True, False)


def test_a_load_that_removed_its_note_was_there(home, run):
    write_log(home, mode=FULL, at=ago(5).timestamp() * 1000)
    run(*GATE, code=1)
    (home / "retry-noop" / "running").mkdir()
    run(*GATE)


def test_nor_has_it_one_after_the_next_install(home, run):
    note_old_load(home)
    (home / "cordis.patch.yml").unlink()
    write_log(home, NARROWER_CALL, mode=FULL, at=ago(0.5).timestamp() * 1000)
    assert "calls-missed" not in run("install").words
