"""From the real packages of earlier releases, to this one."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import retry_noop
from retry_noop import dsh_patch
from retry_noop._trial.wire import Call

from ..calls import NARROWER, REJECTED, RESCUED, WAITS, bash, write
from ..harness import AUTO_REVIEW_ROWS
from ..processes import eventually

CURRENT = Path(retry_noop.__file__).parent


@pytest.fixture(params=["0.1.0", "0.2.0", "0.3.0"])
def old(environment, request):
    return environment.hold_release(request.param)


@pytest.mark.any_dsh
def test_the_old_modules_work_with_the_new_worker_and_the_old_trail_opens(dsh, old):
    dsh.cli("install", python=old.python)
    assert dsh.start(logs=True).rescues()
    dsh.stop()
    assert "ok worker" in dsh.cli("doctor", "--dsh", "none", check=False).words
    old.hold(CURRENT)
    assert dsh.start(logs=True).rescues()
    dsh.run(write("a", justification="Why not."))
    assert dsh.slash().startswith("Healthy. This session: 1 rescued, 1 declined.")
    for said in (dsh.slash(), dsh.cli("audit", "--fail-on=fault").words, dsh.cli("scan").words):
        assert "older than" in said
    assert (dsh.outcomes(), dsh.complaints) == ([RESCUED, RESCUED, ("declined", "rule-off")], [])
    assert (
        f"loaded by DSH (pid {dsh.process.pid})"
        in dsh.cli("doctor", "--dsh", "none", check=False).words
    )
    dsh.stop()
    summaries = [
        json.loads(line)["summary"]
        for line in dsh.cli("audit", "--calls", "--json").stdout.splitlines()
    ]
    assert [summary[:8] for summary in summaries] == ["echo ran", "echo ran", "a"]


@pytest.mark.since((0, 2))
@pytest.mark.parametrize("old", ["0.1.0"], indirect=True)
def test_the_old_modules_still_take_back_what_auto_review_refuses(dsh, old):
    dsh.cli("install", python=old.python)
    old.hold(CURRENT)
    dsh.start(rows=AUTO_REVIEW_ROWS).switch_to("auto")
    assert dsh.read(write("a", **NARROWER)) == REJECTED
    assert dsh.outcomes() == [("failed", "auto-review")]


@pytest.mark.since((0, 1, 5))
@pytest.mark.parametrize(
    "old",
    [
        *(pytest.param(version, marks=pytest.mark.any_dsh) for version in ("0.1.0", "0.2.0")),
        "0.3.0",
    ],
    indirect=True,
)
def test_install_upgrades_an_open_session_with_no_call_lost_or_run_twice(dsh, old):
    dsh.cli("install", python=old.python)
    dsh.start(live=True).plug("on('tools/result', (exec) => note(exec.callId))")
    with ThreadPoolExecutor() as pool:
        said = pool.submit(dsh.read, bash(WAITS, **NARROWER))
        eventually((dsh.workspace / "log").exists)
        old.hold(CURRENT)
        upgraded = dsh.cli("install", python=old.python, check=False).words
        (dsh.workspace / "go").touch()
    assert (said.result(), dsh.text("log")) == ("done\n", "ran\n")
    assert "has loaded it" in upgraded
    dsh.run(call := write("a", **NARROWER))
    assert dsh.notes.count(call.id) == 1
    assert (dsh.outcomes(), dsh.complaints) == ([RESCUED] * 2, [])
    eventually(lambda: len(dsh.workers()) == 1)


@pytest.mark.parametrize("old_wins", [True, False])
@pytest.mark.any_dsh
def test_one_mount_acts_beside_the_old_modules(guest, old, old_wins):
    old_patch = old.dsh_patch("tools='echo'")
    guest.cli("install", "--tools=echo", **({} if old_wins else {"python": old.python}))
    setup = f"tool('echo', () => {{ note('ran'); rejectEscalation({json.dumps(NARROWER)}) }})"
    guest.start().start(old_patch if old_wins else dsh_patch(tools="echo"), setup=setup)
    assert guest.read(Call("echo", NARROWER)) == REJECTED
    assert (guest.notes, eventually(guest.outcomes)) == (["ran"] * 2, [("failed", "tool-error")])
