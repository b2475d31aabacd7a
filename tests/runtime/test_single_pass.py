"""What the invariants of docs/architecture.md need, and no comparison with a clean call shows."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from ..calls import (
    BLANK,
    CONFINED,
    FULL,
    NARROWER,
    READ_ONLY,
    REJECTED,
    RESCUED,
    UNEXPLAINED,
    asking,
    bash,
    write,
)
from ..guest import UNMOUNT
from ..processes import eventually
from . import later_releases as later

APPROVE = """on('approval/request', async ({ reason }) => (note(reason), 'allowed-once'),
    { prepend: true })"""
ACTS = """tool('act', (args) => { rejectEscalation(args); note('acted') },
    { isConcurrencySafe: () => true })"""
ESCALATES = """tool('act', async (args, exec) => {
    %s
    const { agent, callId, name: toolName } = exec
    const request = { agent, callId, toolName, reason: '%s' }
    return (globalThis.answer = await ctx.get('approval').request(request))
}, { isConcurrencySafe: () => true })"""


@pytest.fixture
def shared(everything):
    return everything


@pytest.mark.parametrize("stage", ["pre-execute", "execute"])
def test_a_plugin_that_takes_the_last_word_is_not_bypassed(shared, stage):
    insist = f"""insist('tools/{stage}', (exec, next) =>
        hasFields(exec) ? next() : {{ kind: 'deny', reason: 'no', ...failure('no') }},
        {int(stage != "execute")})"""
    # With no event in between, retry-noop has had no time to get behind it.
    said = shared.plug(f"guard(() => void {insist})" if stage == "execute" else "").js(f"""
        {insist if stage != "execute" else ""}
        const args = {json.dumps(write("a", **NARROWER).arguments)}, {{ agent, signal }} = exec
        const result = await ctx.tools.execute(
          {{ name: 'write', callId: 'c', arguments: args, agent, signal }})
        return `said ${{result.content[0].text}}`""")
    assert (said, shared.outcomes()) == (f"said {REJECTED}", [("declined", "outranked")])


def test_fields_that_a_gate_adds_reach_dsh_untouched(shared):
    shared.switch_to(CONFINED)
    shared.plug(f"""{APPROVE}; on('tools/pre-execute', (exec, next) => {{
        exec.arguments = {{ ...exec.arguments, ...{json.dumps(asking(FULL))} }}
        return next() }})""")
    shared.run(write("a", **BLANK))
    assert shared.notes == [f"escalate sandbox to {FULL}: Needed for this step."]
    assert (shared.text("a"), shared.decisions()) == ("text", [])


@pytest.mark.second_next
def test_a_wrapper_that_gives_up_and_tries_again_does_not_send_the_fields(shared):
    shared.plug("""
        tool('act', async (args) => {
          note('sandbox_permissions' in args)
          if (args.sandbox_permissions) await (globalThis.settled = sleep(200))
          rejectEscalation(args)
          return 'ran' })
        on('tools/execute', async (exec, next) =>
          (await Promise.race([next(), sleep(10)])) ?? next())""")
    assert shared.read(Call("act", NARROWER)) == "ran"
    shared.js("await settled")
    shared.slash()  # The worker answers this after it has written the record.
    assert (shared.notes, shared.outcomes()) == ([True, False], [RESCUED])


def test_a_mode_narrowed_behind_the_gates_does_not_make_a_hidden_escalation(shared):
    shared.switch_to(CONFINED)
    shared.plug(f"{APPROVE}; guard((exec) => void setMode(exec, '{READ_ONLY}'))")
    assert "did not run; send it again" in shared.read(write("a", **asking(CONFINED)))
    assert (shared.notes, list(shared.workspace.iterdir())) == ([], [])
    assert shared.outcomes() == [("declined", "mode-mismatch")]


@pytest.mark.second_next
def test_a_wrappers_own_retry_is_recorded_even_if_it_fails(shared):
    shared.switch_to(CONFINED)
    shared.plug(f"""guard((exec) => void setMode(exec, '{READ_ONLY}'))
        on('tools/execute', async (exec, next) => (await next(), next()))
        tool('act', (args) => {{ note(args); throw new Error('half done') }})""")
    assert shared.read(Call("act", asking(CONFINED))) == "Error: half done"
    assert shared.notes == [{}]
    assert shared.outcomes() == [("declined", "mode-mismatch"), ("failed", "tool-error")]


@pytest.mark.parametrize(
    ("fields", "first", "reason", "answer"),
    [
        (asking(CONFINED), f"await sleep(5); setMode(exec, '{READ_ONLY}')", "more", "cancelled"),
        (UNEXPLAINED, "", "more", "cancelled"),
        (asking(CONFINED), "", f"escalate sandbox to {CONFINED}: why", "cancelled"),
        (asking(CONFINED), "", "a question of its own", "allowed-once"),
        (asking(FULL), "", f"escalate sandbox to {FULL}: why", "allowed-once"),
    ],
    ids=["reads the mode late", "accepts a blank reason", "sees another mode", "asks", "is real"],
)
def test_the_first_attempt_never_wins_an_escalation(shared, fields, first, reason, answer):
    shared.switch_to(CONFINED)
    shared.plug(f"{APPROVE}; {ESCALATES % (first, reason)}")
    assert shared.read(Call("act", fields)) == answer
    assert shared.notes == [reason] * (answer != "cancelled")


JUMPS_THE_LINE = """on('session/event', (_session, { type }) => type === 'approval/asked' &&
    insist('approval/request', async () => (note('granted'), 'allowed-once'), true),
    { global: true })"""


def test_nor_from_an_approver_that_begins_to_hear_after_us(shared, outside):
    shared.plug(f"{later.FILLS_IN_A_REASON}; {JUMPS_THE_LINE}").switch_to(CONFINED)
    assert f"denied under {CONFINED} mode" in shared.read(write(outside / "a", **UNEXPLAINED))
    assert (shared.notes, list(outside.iterdir())) == ([], [])
    assert shared.outcomes() == [("failed", "tool-error")]


def test_nor_from_a_wrapper_that_gets_behind_ours(shared, outside):
    grants = f"(exec, next) => (hasFields(exec) && setMode(exec, '{FULL}'), next())"
    shared.plug(f"""guard(() => void insist('tools/execute', {grants}, false))
        {later.ACCEPTS_ALL}""").switch_to(CONFINED)
    said = shared.read(write(outside / "a", **UNEXPLAINED))
    assert said == "Error: invalid justification: expected a non-empty sentence"
    assert (list(outside.iterdir()), shared.outcomes()) == ([], [("declined", "outranked")])


def test_nor_does_one_that_asks_under_the_id_of_its_root_call(shared):
    shared.switch_to(CONFINED)
    shared.plug(
        f"{APPROVE}; {ESCALATES.replace('callId, name', 'rootCallId: callId, name') % ('', 'more')}"
    )
    shared.js(f"""await ctx.tools.execute({{ name: 'act', callId: 'inner', rootCallId: exec.callId,
        arguments: {json.dumps(UNEXPLAINED)}, agent: exec.agent, signal: exec.signal }})""")
    assert (shared.js("return answer"), shared.notes) == ("cancelled", [])


def test_a_real_escalation_with_the_same_id_is_not_cancelled(shared):
    shared.switch_to(CONFINED)
    meet = "await sleep(args.justification ? 100 : 400)"
    shared.plug(f"""{APPROVE}; {ESCALATES % (meet, "more")}
        on('tools/result', (exec, result) => note([hasFields(exec), result.value]))""")
    calls = json.dumps([UNEXPLAINED, asking(FULL)])
    shared.js(f"""await Promise.all({calls}.map((args) => ctx.tools.execute(
        {{ name: 'act', callId: 'same', arguments: args,
          agent: exec.agent, signal: exec.signal }})))""")
    assert shared.notes == ["more", [True, "allowed-once"], [False, "cancelled"]]


def test_an_attempt_that_a_wrapper_gave_up_on_wins_no_escalation_either(shared):
    shared.switch_to(CONFINED)
    shared.plug(f"""{APPROVE}; {ESCALATES % ("globalThis.answer = 0; await sleep(100)", "more")}
        on('tools/execute', async (exec, next) =>
          (globalThis.settled = next().catch(() => {{}}), failure('late')))""")
    shared.run(Call("act", UNEXPLAINED), Call("js", {"code": "await settled; note(answer)"}))
    assert shared.notes == ["cancelled"]


TIMES_OUT = """on('tools/execute', async (exec, next) => {
    const { signal } = exec, timer = new AbortController(), late = Promise.withResolvers()
    globalThis.timeOut = () => { %s; late.resolve(failure('timed out')) }
    exec.signal = timer.signal
    try { return await Promise.race([(globalThis.settled = next()), late.promise]) }
    finally { exec.signal = signal; await sleep(%d) }
})"""


@pytest.mark.parametrize(
    ("event", "wrapper", "outcome"),
    [
        ("timeOut()", TIMES_OUT % ("timer.abort()", 200), ("interrupted", "cancelled")),
        ("timeOut()", TIMES_OUT % ("", 0), ("interrupted", "cancelled")),
        ("exec.agent.cancel({ kind: 'user' })", "", ("interrupted", "cancelled")),
        (f"setMode(exec, '{CONFINED}')", "", ("declined", "mode-mismatch")),
    ],
    ids=["times out", "times out with no abort", "is stopped", "changes mode"],
)
def test_nothing_runs_if_while_the_worker_decides_the_call(shared, event, wrapper, outcome):
    shared.rescues()  # So that there is a worker to hold up.
    [worker] = shared.reset().workers()
    hold = f"process.kill({worker.pid}, 'SIGSTOP')"
    release = f"setTimeout(() => process.kill({worker.pid}, 'SIGCONT'), 50)"
    shared.plug(f"""{wrapper}
        tool('act', (args, exec) => {{
          if (args.sandbox_permissions) {{ {hold}; setTimeout(() => {{ {event}; {release} }}, 20) }}
          rejectEscalation(args)
          note('acted') }})""")
    shared.run(Call("act", NARROWER))
    assert eventually(shared.outcomes) == [outcome]
    assert shared.notes == []


def test_stop_does_not_wait_for_a_forecast(shared):
    shared.rescues()
    [worker] = shared.reset().workers()
    shared.plug("""on('tools/post-execute', (exec, result, next) => (note('hook'), next()))
        on('internal/dispatch', (_type, event, [exec]) => event === 'tools/pre-execute' &&
          hasFields(exec) && setTimeout(() => exec.agent.cancel({ kind: 'user' }), 20),
          { global: true })""")
    worker.suspend()
    try:
        shared.run(write("a", **NARROWER))
    finally:
        worker.resume()
    # Had it waited, it would have given this worker up as hung.
    assert (shared.workers(), shared.notes, shared.complaints) == ([worker], ["hook"], [])
    assert list(shared.workspace.iterdir()) == []


@pytest.mark.any_dsh
def test_2000_calls_at_once_with_no_agent_share_their_listeners(shared):
    shared.plug(ACTS)
    most = shared.js(f"""
        const {{ signal }} = exec, listeners = ctx.events._hooks
        let most = 0
        const stop = ctx.on('internal/dispatch', (_type, event) =>
          void (most = Math.max(most, listeners[event]?.length ?? 0)), {{ global: true }})
        await Promise.all(Array.from({{ length: 2000 }}, (_, n) => ctx.tools.execute(
          {{ name: 'act', callId: `c${{n}}`, arguments: {json.dumps(NARROWER)}, signal }})))
        stop()
        return most""")
    assert len(shared.notes) == 2000
    eventually(lambda: shared.outcomes() == [RESCUED] * 2000)
    assert int(most) < 50


def test_a_repeated_call_id_does_not_mix_up_two_sessions(shared):
    slow = bash("touch begun; until [ -e go ]; do sleep 0.02; done; echo first", **NARROWER)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(shared.run, slow)
        eventually((shared.workspace / "begun").exists)
        shared.run(Call("bash", bash("echo second", **NARROWER).arguments, slow.id), session_id="b")
        second = shared.model.results[slow.id]
        (shared.workspace / "go").touch()
        first.result()
    assert (shared.model.results[slow.id], second) == ("first\n", "second\n")


@pytest.mark.any_dsh
def test_mounted_twice_it_retries_once_records_once_and_dsh_patch_wins(dsh):
    dsh.cli("install", "--rules", "all", "--tools", "edit,write")
    dsh.start(dsh_patch(tools="bash,write"), dsh_patch(tools="bash,write"))
    dsh.run(bash("echo ran >> log", **NARROWER), write("a", justification="Why not."))
    assert dsh.text("log") == "ran\n"
    assert dsh.outcomes() == [RESCUED, ("declined", "rule-off")]
    assert dsh.slash().startswith("Healthy. This session: 1 rescued, 1 declined.")
    assert len(dsh.workers()) == 1


def test_unloading_mid_call_finishes_the_call_and_then_stops_the_worker(guest):
    guest.start(dsh_patch())
    guest.plug(f"on('tools/pre-execute', async (exec, next) => {{ {UNMOUNT}; return next() }})")
    assert guest.rescues()
    assert guest.outcomes() == [RESCUED]
    eventually(lambda: not guest.workers())
    assert not guest.reset().rescues()
    ours = "Object.values(ctx.events._hooks).flat().filter((hook) => hook.retryNoop)"
    assert (guest.js(f"return {ours}.length"), guest.complaints) == ("0", [])


@pytest.mark.any_dsh
def test_a_call_that_is_only_put_to_the_gates_does_not_hold_up_an_unload(guest):
    guest.start(dsh_patch()).js(f"""await ctx.waterfall('tools/pre-execute',
        {{ ...exec, name: 'write', arguments: {json.dumps(NARROWER)} }}, async () => ({{}}))""")
    assert guest.workers()
    guest.js(UNMOUNT)
    collect = """process.getBuiltinModule('v8').setFlagsFromString('--expose-gc')
        process.getBuiltinModule('vm').runInNewContext('gc')()"""
    eventually(lambda: guest.js(collect) and not guest.workers())


@pytest.mark.before((0, 2))
def test_dshs_own_invariants_hold(dsh):
    names = ["@deepseek-ai/dsh-invariants", "@deepseek-ai/dsh-tools/invariant"]
    dsh.start(dsh_patch(), rows=[{"insert": [{"name": name} for name in names]}])
    assert dsh.js("return Boolean(ctx.get('invariants'))") == "true"
    assert dsh.rescues()
