"""On a DSH that has changed, a call is rescued, or DSH's answer stands and the fault is shown."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.dsh import bundled_dsh, scratch_environment
from retry_noop._health.trial.wire import Call

from ..calls import BLANK, FULL, NARROWER, REJECTED, RESCUED, UNEXPLAINED, bash, edit, write
from ..harness import LATER_CORDIS
from ..processes import eventually
from . import later_releases as later
from .stand_ins import ALTERED_TOOLS

GATE = "on('tools/pre-execute', (exec, next) => (note(hasFields(exec)), next()))"
EVENTS = "ctx.events.constructor.prototype"
RUNS_ONCE = """const ran = new WeakSet()
    patch(ctx.tools.constructor.prototype, 'dispatchToolBody', (run) => async function (exec) {
      if (ran.has(exec)) throw new Error('dispatched twice')
      return ran.add(exec), run.call(this, exec) })"""
PREPEND_IGNORED = f"""patch({EVENTS}, 'on', (on) => function (name, listener, options) {{
    return on.call(this, name, listener, {{ ...options, prepend: false }}) }})"""
UNANNOUNCED = f"""patch({EVENTS}, 'emit', (emit) => function (...args) {{
    if (args[0] !== 'internal/dispatch' || !%s) emit.apply(this, args) }})"""
NO_INTERNAL_LISTENER = f"""patch({EVENTS}, 'bail', (bail) => function (...args) {{
    if (args[1] !== 'internal/listener') return bail.apply(this, args) }})"""


@pytest.mark.parametrize(
    ("change", "context"),
    [(later.NO_NESTED_CALLS, "ctx"), (later.READS_LATE, "ctx"), ("", later.WITHOUT_CTX_ROOT)],
    ids=["tools.execute throws", "reads late", "no ctx.root"],
)
def test_a_change_that_it_can_live_with(guest, change, context):
    guest.start(dsh_patch("all"), setup=f"{change};{GATE}", context=context)
    guest.run(write("a", **NARROWER), write("b", **BLANK))
    assert (guest.text("a"), guest.text("b"), guest.notes) == ("text", "text", [False] * 2)
    assert guest.outcomes() == [RESCUED, ("rescued", "blank-justification")]
    assert (guest.slash(), guest.complaints) == ("Healthy. This session: 2 rescued.", [])


def assert_loud(guest, cause, code):
    [complaint] = eventually(lambda: guest.complaints)
    gate = guest.cli("audit", "--fail-on=fault", check=False)
    assert (gate.returncode, guest.slash()[:12]) == (1, "Not working:")
    for said in (complaint, guest.slash(), gate.words):
        assert cause in said
        assert f"[{code}]" in said
        assert "upgrade retry-noop" in said.lower()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (PREPEND_IGNORED, "front of the line"),
        (NO_INTERNAL_LISTENER, "announced on internal/listener"),
        (UNANNOUNCED % "true", "announced on internal/dispatch"),
    ],
    ids=["prepend", "internal/listener", "internal/dispatch"],
)
def test_a_change_that_makes_it_stand_aside(guest, change, cause):
    guest.start(dsh_patch(), setup=f"{change};{GATE}")
    assert not any(guest.rescues() for _ in range(2))
    assert (guest.notes, guest.outcomes()) == ([True] * 2, [])
    assert_loud(guest, cause, "host-changed")


@pytest.mark.parametrize(
    ("change", "cause", "reason"),
    [
        (later.READ_ONLY_ARGUMENTS, "arguments read-only", "arguments-locked"),
        (RUNS_ONCE, "the retry threw Error: dispatched twice", "host-changed"),
        (later.REWORDED, "in words that no rule knows", "unknown-wording"),
    ],
    ids=["locked", "runs once", "reworded"],
)
def test_a_change_that_only_a_call_shows(guest, change, cause, reason):
    guest.start(dsh_patch(), setup=change)
    guest.run(write("a", **NARROWER), write("b", **NARROWER))
    assert list(guest.workspace.iterdir()) == []
    assert guest.outcomes() == [("declined", reason)] * 2
    assert_loud(guest, cause, "tool-not-rescued")


def test_a_blank_reason_that_is_rejected_in_quite_new_words(guest):
    change = """changeTool('write', (execute) => (args, exec) => execute(args, exec).catch(
        () => { throw new Error('A justification must not be empty.') }))"""
    guest.start(dsh_patch("all"), setup=change).run(write("a", **UNEXPLAINED))
    assert guest.outcomes() == [("declined", "unknown-wording")]


def test_an_error_that_names_a_file_called_justification_is_no_new_wording(guest):
    guest.start(dsh_patch(), setup=later.ACCEPTS_NARROWER)
    guest.run(edit("justification.md", "a", "b", **NARROWER))
    assert (guest.outcomes(), guest.complaints) == ([("accepted", "tool-error")], [])


@pytest.mark.parametrize("name", ALTERED_TOOLS)
def test_a_tool_that_another_plugin_has_altered_costs_no_other_call(guest, name):
    guest.start(dsh_patch("all"), setup=ALTERED_TOOLS[name])
    guest.run(bash("true", justification="Why not."), write("a", **NARROWER))
    assert guest.outcomes() == [("declined", "host-changed"), RESCUED]
    assert_loud(guest, "a call to bash was not rescued", "tool-not-rescued")

    assert guest.plug("unplug()").rescues()
    eventually(lambda: guest.slash().startswith("Healthy"))


@pytest.mark.parametrize("flag", ["--help", "--no-such-flag"])
@pytest.mark.oldest_dsh
def test_a_dsh_that_shuts_down_as_it_starts_is_no_change_of_the_host(dsh, flag):
    dsh.cli("install")
    env = scratch_environment(dsh.home, "http://127.0.0.1:9", FULL)
    command = [LATER_CORDIS or bundled_dsh(), "--profile", "web", flag]
    done = subprocess.run(command, env=env, cwd=dsh.workspace, capture_output=True, timeout=90)
    assert b"retry-noop" not in done.stderr
    assert "fault" not in dsh.cli("audit").words.lower()


@pytest.mark.any_dsh
def test_many_sessions_that_wait_at_a_gate_during_the_mount_are_none_either(guest):
    guest.plug("""on('tools/pre-execute', async (exec, next) =>
        (note('waits'), await untilExists(`${exec.agent.session.header.cwd}/go`), next()))""")
    with ThreadPoolExecutor(11) as pool:
        turns = [
            pool.submit(guest.run, write(n, **NARROWER), session_id=uuid4().hex) for n in range(11)
        ]
        try:
            eventually(lambda: len(guest.notes) == 11)
            guest.start(dsh_patch())
        finally:
            (guest.workspace / "go").touch()
        for turn in turns:
            turn.result()
    assert (guest.rescues(), guest.complaints) == (True, [])


def test_a_plugin_that_changes_cordis_after_the_mount_bypasses_no_gate(guest):
    denies = "on('tools/pre-execute', (exec, next) => hasFields(exec) ? next() : { kind: 'deny' })"
    assert not guest.start(dsh_patch(), setup=denies).plug(PREPEND_IGNORED).rescues()
    assert "[host-changed]" in guest.slash()


@pytest.mark.any_dsh
def test_a_dsh_that_announces_all_but_its_calls(dsh):
    dsh.start(dsh_patch(), setup=UNANNOUNCED % "args[2].startsWith('tools/')")
    assert not dsh.rescues()
    assert "no longer announced on tools/pre-execute [host-changed]" in dsh.slash()


def test_a_call_that_was_under_way_at_the_mount_is_no_change_of_the_host(guest):
    mount = guest.mounting(dsh_patch())
    guest.plug(
        f"on('tools/pre-execute', async (exec, next) => {{ unplug(); {mount}; return next() }})"
    )
    assert guest.read(bash("true", **NARROWER)) == REJECTED
    assert (guest.rescues(), guest.complaints) == (True, [])


@pytest.mark.any_dsh
def test_every_command_shows_a_new_wording_until_that_dsh_loads_the_relay_well(dsh):
    dsh.cli("install")
    dsh.start(setup=later.REWORDED, logs=True).run(write("a", **NARROWER))
    dsh.session_id = "a new session"
    assert "[tool-not-rescued]" in dsh.slash()
    assert "[tool-not-rescued]" in dsh.cli("install").words
    dsh.stop()
    assert "nothing that" not in (said := dsh.cli("scan").words)
    assert "[tool-not-rescued]" in said
    report = json.loads(dsh.cli("doctor", "--json", check=False, PATH="").stdout)
    assert [check["name"] for check in report["checks"] if not check["ok"]] == ["host"]
    assert (report["dsh"]["origin"], report["rules"][1]["status"]) == ("loaded", "not rescued")
    dsh.start(logs=True).stop()
    assert "loaded retry-noop again since" in dsh.cli("audit", "--fail-on=fault").words


def test_a_change_of_the_host_ends_when_the_same_process_loads_the_relay_well(guest):
    assert not guest.start(dsh_patch(), setup=PREPEND_IGNORED).rescues()
    guest.stop()
    assert guest.start(dsh_patch()).slash().startswith("Healthy")
    guest.cli("audit", "--fail-on=fault")


@pytest.mark.any_dsh
def test_apply_patch_by_default_and_a_plugins_tool_by_name(guest):
    setup = """for (const name of ['apply_patch', 'exec_command'])
        tool(name, (args) => rejectEscalation(args) ?? 'ran')"""
    guest.start(dsh_patch(), setup=setup).run(
        Call("apply_patch", NARROWER), Call("exec_command", NARROWER)
    )
    assert guest.outcomes() == [RESCUED, ("declined", "tool-off")]
    guest.stop()
    guest.cli("install", "--tools", "+exec_command")
    assert guest.start(setup=setup).read(Call("exec_command", NARROWER)) == "ran"
