"""The real relay writes the notes that tests/unit/test_histories.py makes up."""

import json

import pytest

from retry_noop._health.setup import read_setup
from retry_noop._home import Home

from ..calls import NARROWER, bash, write
from ..logs import note_load
from ..processes import arguments_of, cli, eventually, is_gone, point_row_at
from .stand_ins import ALTERED_TOOLS

pytestmark = pytest.mark.any_dsh


def only_load(dsh):
    [load] = read_setup(Home(dsh.home)).loads
    return load


def gate(dsh, *flags):
    return dsh.cli("audit", "--fail-on=fault", *flags, check=False)


def test_a_note_has_the_keys_of_a_made_up_one_and_follows_its_load(dsh):
    dsh.cli("install")
    dsh.start(logs=True)
    assert (only_load(dsh).is_running, only_load(dsh).last_turn) == (True, None)
    dsh.run(write("a"))
    dsh.stop()
    load = only_load(dsh)
    assert (load.is_running, load.faults) == (False, ())
    assert load.time < load.last_turn < load.ended

    [real] = dsh.home.glob("retry-noop/loads/*.json")
    made_up = note_load(dsh.root, load.config, last_turn=None)
    assert {*json.loads(real.read_bytes()), "faults"} == set(json.loads(made_up.read_bytes()))


def test_a_job_with_more_loads_than_notes_are_kept_is_told_that_they_are_gone(guest):
    guest.cli("install")
    for _ in range(21):
        guest.start().stop()
    assert len(list(guest.home.glob("retry-noop/loads/*"))) == 20
    assert "notes of loads" in gate(guest, "--since=1h").stderr
    assert gate(guest).returncode == 0


def test_a_killed_dsh_covers_its_own_turn_and_no_later_one(dsh):
    dsh.cli("install")
    dsh.start(logs=True).run(bash("true"))
    eventually(lambda: any(b"tool/result" in log.read_bytes() for log in dsh.home.rglob("*.jsonl")))
    dsh.process.kill()
    eventually(lambda: is_gone(dsh.process))
    dsh.stop()
    assert gate(dsh).returncode == 0

    dsh.start(logs=True, rows=[{"id": "retry-noop", "disabled": True}]).run(bash("true"))
    dsh.stop()
    assert "[not-loaded]" in gate(dsh).words


def test_lost_python_fails_the_gate_until_dsh_has_worked_again(dsh):
    dsh.cli("install")
    point_row_at(dsh.home, dsh.root / "python")
    dsh.start(logs=True)
    assert [fault.code for fault in only_load(dsh).faults] == ["worker-missing"]
    assert not dsh.rescues()
    remedy = dsh.slash().splitlines()[0].partition("Then run: ")[2]
    dsh.stop()

    assert "Mended, but not yet proved" in cli(*arguments_of(remedy)).words
    assert (gate(dsh).returncode, "calls-missed" in gate(dsh).words) == (1, False)
    assert dsh.start(logs=True).rescues()
    assert gate(dsh).returncode == 0


STOPS = {
    "as the tool rejects": """execute(args, exec).catch((rejection) => {
        exec.agent.cancel({ kind: 'user' })
        throw rejection })""",
    "as the worker judges": """{
        process.kill(workerPid, 'SIGSTOP')
        setTimeout(() => exec.agent.cancel({ kind: 'user' }), 100)
        setTimeout(() => process.kill(workerPid, 'SIGCONT'), 200)
        return execute(args, exec) }""",
}


@pytest.mark.parametrize("when", STOPS)
def test_stop_between_the_two_attempts_leaves_only_its_record(dsh, when):
    dsh.cli("install")
    assert dsh.start(logs=True).rescues()
    [worker] = dsh.workers()
    dsh.plug(f"""const workerPid = {worker.pid}
        changeTool('write', (execute) => (args, exec) => {STOPS[when]})""")
    dsh.run(write("a", **NARROWER))
    eventually(lambda: dsh.outcomes()[1:] == [("interrupted", "cancelled")])
    dsh.stop()
    assert json.loads(dsh.cli("scan", "--json").stdout)["rejected_calls"] == 1
    assert gate(dsh, "--since=1h").returncode == 0


def test_a_dsh_that_has_not_loaded_the_relay_misses_calls(dsh):
    dsh.start(logs=True)
    dsh.cli("install")
    assert not dsh.rescues()
    dsh.stop()
    assert "[calls-missed]" in dsh.cli("doctor", "--dsh=none", check=False).words


def test_a_retry_that_fails_does_not_end_its_tools_fault(dsh):
    dsh.cli("install", "--rules", "all")
    dsh.start(logs=True).plug(ALTERED_TOOLS["supplies a default reason"])
    dsh.run(bash("true", justification="Why not."), bash("true", **NARROWER))
    assert dsh.outcomes() == [("declined", "host-changed"), ("failed", "tool-error")]
    assert "[tool-not-rescued]" in gate(dsh).words
    assert gate(dsh).returncode == 1

    assert dsh.reset().rescues()
    assert "It has worked since" in dsh.slash()
