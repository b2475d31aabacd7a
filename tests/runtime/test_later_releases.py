"""On a DSH that has changed, a call is rescued, or DSH's answer stands and the fault is shown."""

import json

import pytest

from retry_noop import dsh_patch
from retry_noop._trial.wire import Call

from ..calls import BLANK, NARROWER, REJECTED, RESCUED, bash, write
from ..processes import eventually
from . import later_releases as later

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


@pytest.mark.parametrize(
    ("change", "cause", "reason"),
    [
        (later.READ_ONLY_ARGUMENTS, "arguments can no longer be changed", "arguments-locked"),
        (RUNS_ONCE, "the retry threw Error: dispatched twice", "host-changed"),
        (PREPEND_IGNORED, "front of the line", None),
        (NO_INTERNAL_LISTENER, "announced on internal/listener", None),
        (UNANNOUNCED % "true", "announced on internal/dispatch", None),
    ],
    ids=["locked", "runs once", "prepend", "internal/listener", "internal/dispatch"],
)
def test_a_change_that_makes_it_stand_aside(guest, change, cause, reason):
    guest.start(dsh_patch(), setup=f"{change};{GATE}")
    assert not any(guest.rescues() for _ in range(2))
    assert guest.notes[-1] is True
    assert guest.outcomes() == [("declined", reason)] * bool(reason)
    [complaint] = eventually(lambda: guest.complaints)
    gate = guest.cli("audit", "--fail-on=fault", check=False)
    assert (gate.returncode, guest.slash()[:12]) == (1, "Not working:")
    for said in (complaint, guest.slash(), gate.words):
        assert (cause in said, "[host-changed]" in said, "Upgrade retry-noop" in said) == (
            True,
        ) * 3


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
def test_a_reworded_rejection_is_not_called_healthy(guest):
    guest.start(dsh_patch(), setup=later.REWORDED).run(write("a", **NARROWER))
    assert guest.outcomes() == [("declined", "unknown-wording")]
    assert guest.slash().startswith("Not working for the last call: the error concerns the fields")


@pytest.mark.any_dsh
def test_every_command_shows_a_change_until_that_dsh_loads_the_plugin_well(dsh):
    dsh.cli("install")
    assert not dsh.start(setup=later.READ_ONLY_ARGUMENTS, logs=True).rescues()
    assert "[host-changed]" in dsh.cli("install").words
    dsh.stop()
    assert "already cover" not in (said := dsh.cli("scan").words)
    assert "[host-changed]" in said
    report = json.loads(dsh.cli("doctor", "--json", check=False, PATH="").stdout)
    assert [check["name"] for check in report["checks"] if not check["ok"]] == ["host"]
    assert (report["dsh"]["origin"], report["rules"][1]["status"]) == ("loaded", "not rescued")
    dsh.start(logs=True).stop()
    dsh.cli("audit", "--fail-on=fault")
    assert "already cover" in dsh.cli("scan").words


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
