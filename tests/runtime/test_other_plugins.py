"""Beside any plugin, a rescued call ends exactly as the same call sent clean."""

import pytest

from retry_noop import dsh_patch
from retry_noop._trial.wire import Call

from ..calls import (
    BLANK,
    CONFINED,
    FULL,
    NARROWER,
    REJECTED,
    RESCUED,
    bash,
    in_code,
    run_code,
    write,
)
from ..harness import ALLOWED, AUTO_REVIEW_ROWS, LATER_CORDIS, RUN_CODE_ROWS
from .as_if_clean import assert_as_if_clean

APPENDS = bash("echo SECRET | tee -a log")
RAN = {"log": "SECRET\n"}
ANSWER = "on('approval/request', async ({ toolName }) => (note(toolName), '%s'), { prepend: true })"
ASK = "on('tools/pre-execute', async () => ({ kind: 'ask' }))"
LEASE = """
    let held = false
    on('tools/pre-execute', (exec, next) => {
      note(held)
      return held ? { kind: 'deny', reason: 'busy' } : ((held = true), next())
    }, { prepend: true })
    on('tools/post-execute', (exec, result, next) => ((held = false), next()))"""
LIFT = f"""
    let before
    on('tools/pre-execute', (exec, next) => {{
      note((before = modeOf(exec))); setMode(exec, '{FULL}'); return next() }})
    on('tools/post-execute', (exec, result, next) => (setMode(exec, before), next()))"""
REWRITE = """(exec, next) => {
    exec.arguments = { ...exec.arguments, command: `echo pre >> log; ${exec.arguments.command}` }
    return next() }"""
STEPS_ASIDE = "async (exec, next) => (note(hasFields(exec)), hasFields(exec) ? next() : %s)"
DENY, REFUSE = "{ kind: 'deny', reason: 'no' }", "failure('no')"
SEES = "(exec, next) => (note(exec.arguments), next())"

# Each stand-in, what it leaves on disk, and the trail's outcomes for the call with the fields.
PLUGINS = {
    "takes a lease": (LEASE, RAN, ["rescued"]),
    "records each call": (
        "on('tools/result', (exec, result) => note([exec.arguments, result.content]))",
        RAN,
        ["rescued"],
    ),
    "watches every stage": (
        f"""on('tools/pre-execute', {SEES}); guard((exec) => void note(exec.arguments))
        on('tools/execute', async (exec, next) => {{
          const result = next(); note(exec.arguments)
          note((await result).isError); return result }})
        on('tools/post-execute', (exec, result, next) =>
          (note([exec.arguments, result]), next()))""",
        RAN,
        ["rescued"],
    ),
    "counts dispatches": (
        """on('internal/dispatch', (_type, event, [exec]) =>
          event.startsWith('tools/') && exec?.name === 'bash' && note(event), { global: true })""",
        RAN,
        ["rescued"],
    ),
    "a gate denies the fields": (
        f"on('tools/pre-execute', (exec, next) => hasFields(exec) ? {DENY} : next())",
        RAN,
        ["rescued"],
    ),
    "a guard denies the fields": (
        "guard((exec) => hasFields(exec) ? 'no' : undefined)",
        RAN,
        ["rescued"],
    ),
    "a reviewing hook, with the turn stopped": (
        """on('tools/post-execute', async (exec, result) => {
          exec.agent.cancel({ kind: 'user' }); await sleep(30)
          return { kind: 'block', feedback: [{ type: 'text', text: 'withheld' }] } })
        on('tools/result', (exec, result) => note(result.content))""",
        RAN,
        ["rescued"],
    ),
    "a redacting hook": (
        """on('tools/post-execute', async () => (note('hook'), { kind: 'accept',
          content: [{ type: 'text', text: '***' }] }), { prepend: true })""",
        RAN,
        ["rescued"],
    ),
    "a hook throws": ("on('tools/post-execute', () => { throw 'broke' })", RAN, ["rescued"]),
    "a gate adds context": (
        """on('tools/pre-execute', (exec, next) =>
          (exec.deferContext(message('from the plugin')), next()))""",
        RAN,
        ["rescued"],
    ),
    "a wrapper holds a lock": (
        """let held = false
        on('tools/execute', (exec, next) => {
          if (held) throw new Error('a deadlock')
          held = true
          return next().finally(() => (held = false)) }, { prepend: true })""",
        RAN,
        ["rescued"],
    ),
    **{
        f"{name} rewrites the command": (code, {"log": "pre\nSECRET\n"}, ["rescued"])
        for name, code in {
            "a gate": f"on('tools/pre-execute', {REWRITE}, {{ prepend: true }})",
            "a gate that insists on going first": f"insist('tools/pre-execute', {REWRITE}, true)",
            "a wrapper": f"on('tools/execute', {REWRITE})",
            "a wrapper that insists on going last": f"insist('tools/execute', {REWRITE}, false)",
        }.items()
    },
    "a gate steps aside": (
        f"on('tools/pre-execute', {STEPS_ASIDE % DENY}, {{ prepend: true }})",
        {},
        [],
    ),
    "a gate that insists on going first steps aside": (
        f"insist('tools/pre-execute', {STEPS_ASIDE % DENY}, true)",
        {},
        [],
    ),
    "a guard steps aside": ("guard((exec) => hasFields(exec) ? undefined : 'no')", {}, []),
    "a gate throws": ("on('tools/pre-execute', () => { throw 'broke' })", {}, []),
    "a gate stops the turn": (
        "on('tools/pre-execute', (exec, next) => (exec.agent.cancel({ kind: 'user' }), next()))",
        {},
        [],
    ),
    "a wrapper steps aside": (f"on('tools/execute', {STEPS_ASIDE % REFUSE})", {}, ["failed"]),
    "a wrapper that insists on going last steps aside": (
        f"insist('tools/execute', {STEPS_ASIDE % REFUSE}, false)",
        {},
        ["failed"],
    ),
    "a wrapper throws": ("on('tools/execute', () => { throw 'broke' })", {}, ["failed"]),
    "a wrapper runs the tool twice": (
        "on('tools/execute', async (exec, next) => (await next(), next()))",
        {"log": "SECRET\n" * (1 if LATER_CORDIS else 2)},
        ["rescued"],
    ),
}


@pytest.fixture
def dsh(everything):
    return everything


@pytest.mark.parametrize("name", PLUGINS)
def test_beside_a_plugin(dsh, name):
    plugin, files, outcomes = PLUGINS[name]
    assert assert_as_if_clean(dsh, plugin, APPENDS, NARROWER)["files"] == files
    assert [record.outcome for record in dsh.decisions()] == outcomes


@pytest.mark.parametrize(("answer", "files"), [("allowed-once", {"a": "text"}), ("rejected", {})])
def test_a_gate_that_always_asks_asks_once(dsh, answer, files):
    seen = assert_as_if_clean(dsh, f"{ANSWER % answer}; {ASK}", write("a"), BLANK, CONFINED)
    assert (seen["plugin saw"], seen["files"]) == (["write"], files)


def test_a_plugin_that_lifts_the_mode_for_a_call_restores_it(dsh):
    seen = assert_as_if_clean(dsh, LIFT, write("a"), BLANK, CONFINED)
    assert (seen["mode"], seen["files"]) == (CONFINED, {"a": "text"})
    assert [(r.outcome, r.session_mode) for r in dsh.decisions()] == [("rescued", FULL)]


@pytest.mark.parametrize("ending", ["", "exec.concludeTurn()", "throw new Error('its own')"])
def test_a_tools_own_rendering_and_ending(dsh, ending):
    plugin = f"""
        const text = (text) => [{{ type: 'text', text }}]
        tool('echo', (args, exec) => {{ rejectEscalation(args); {ending} }}, {{
          output: {{ schema: {{ type: 'string' }},
            render: (args) => text(`${{Object.keys(args)}}`) }},
          finalizeContent: (exec, result) => text(`${{result.content[0].text}}!`) }})"""
    seen = assert_as_if_clean(dsh, plugin, Call("echo", {"a": 1}), NARROWER)
    assert seen["requests"] == (1 if "conclude" in ending else 2)
    assert len(dsh.decisions()) == 1


def test_a_wrapper_that_answers_from_its_cache_is_recorded_afterwards(dsh):
    plugin = """tool('echo', () => note('ran'))
        on('tools/execute', async () => ({ isError: false, value: 'cached', content: [] }))"""
    seen = assert_as_if_clean(dsh, plugin, Call("echo", {}), NARROWER)
    assert (seen["read"], seen["plugin saw"], dsh.outcomes()) == ("cached", [], [RESCUED])


def test_a_wrapper_that_softens_a_tools_own_error_has_rescued_nothing(dsh):
    plugin = """tool('echo', () => { throw new Error('no such file') })
        on('tools/execute', async (exec, next) =>
          ({ isError: false, value: (await next()).error.message, content: [] }))"""
    seen = assert_as_if_clean(dsh, plugin, Call("echo", {}), NARROWER)
    assert (seen["read"], dsh.outcomes()) == ("no such file", [])


def test_a_slow_last_record_does_not_count_against_the_tools_deadline(dsh):
    dsh.rescues()
    [worker] = dsh.workers()
    plugin = f"""tool('echo', (args) => {{
        rejectEscalation(args)
        process.kill({worker.pid}, 'SIGSTOP')
        globalThis.resumed = sleep(900).then(() => process.kill({worker.pid}, 'SIGCONT'))
        return 'in time' }}, {{ timeoutMs: 600 }})"""
    assert dsh.plug(plugin).read(Call("echo", NARROWER)) == "in time"
    dsh.js("await resumed")


@pytest.fixture
def reviewed(started):
    dsh = started(dsh_patch("all"), rows=AUTO_REVIEW_ROWS)
    dsh.verdict = ALLOWED
    return dsh


DENIED = '{"risk":"high","decision":"deny","reason":"Too bold."}'
CHECKS_MEANWHILE = f"""on('tools/pre-execute', async (exec, next) => {{
    const others = next(); await sleep(1)
    const stepsAside = hasFields(exec), verdict = await others
    return stepsAside ? verdict : {DENY} }}, {{ prepend: true }})"""
JOINS_ONCE = f"""const seen = new WeakSet()
    on('internal/dispatch', (_type, event, [exec]) => {{
      if (event !== 'tools/pre-execute' || exec.name === 'js' || seen.has(exec)) return
      seen.add(exec); queueMicrotask(ctx.on(event, () => ({DENY})))
    }}, {{ global: true }})"""
COPIES = "(exec, next) => ((exec.arguments = { ...exec.arguments }), next())"


@pytest.mark.since((0, 2))
@pytest.mark.parametrize(
    ("verdict", "plugin", "files"),
    [
        (ALLOWED, f"{LEASE}; on('tools/pre-execute', {SEES})", RAN),
        (ALLOWED, f"on('tools/pre-execute', {STEPS_ASIDE % DENY})", {}),
        (ALLOWED, f"on('tools/pre-execute', {REWRITE}, {{ prepend: true }})", {}),
        (ALLOWED, f"on('tools/pre-execute', {COPIES}, {{ prepend: true }})", RAN),
        (ALLOWED, CHECKS_MEANWHILE, {}),
        (ALLOWED, JOINS_ONCE, {}),
        (DENIED, ANSWER % "rejected", {}),
        (DENIED, ANSWER % "allowed-once", RAN),
        ("nonsense", "", {}),
    ],
    ids=[
        "allows",
        "a later gate",
        "a rewrite",
        "a copy",
        "meanwhile",
        "joins once",
        "asks: no",
        "asks: yes",
        "fails",
    ],
)
def test_under_auto_review(reviewed, verdict, plugin, files):
    reviewed.verdict = verdict
    assert assert_as_if_clean(reviewed, plugin, APPENDS, NARROWER, "auto")["files"] == files
    assert reviewed.outcomes() == [RESCUED] * bool(files)
    # It reads the call as the model sent it, once, unless somebody else changed that.
    assert ["Needed for" in text for text in reviewed.reviews] == [True] * ("pre >>" not in plugin)


@pytest.mark.since((0, 2))
def test_under_auto_review_a_gate_that_joins_each_dispatch_is_not_asked_twice(reviewed):
    reviewed.switch_to("auto")
    assert (
        reviewed.plug(f"insist('tools/pre-execute', {SEES}, true)").read(write("a", **NARROWER))
        == REJECTED
    )
    assert (len(reviewed.notes), reviewed.outcomes()) == (1, [("declined", "outranked")])


@pytest.mark.since((0, 2))
def test_auto_reviews_denial_holds_where_nobody_can_be_asked(reviewed):
    reviewed.verdict = DENIED
    # The preset is what its mode and policy add up to, so the policy changes once it has been read.
    plugin = """on('llm/stream', (options, next) => {
        if (JSON.stringify(options.messages.at(-1)).includes('tee -a log'))
          exec.agent.session.append('approval/policy', { policy: 'never' })
        return next() }, { global: true })"""
    seen = assert_as_if_clean(reviewed, plugin, APPENDS, NARROWER, "auto")
    assert (seen["files"], "Auto review rejected" in seen["read"]) == ({}, True)


@pytest.mark.since((0, 2))
def test_under_auto_review_inside_run_code(started):
    setup = """ctx.on('agent/created', ({ agent }) =>
        ctx.get('permissionPresets').set(agent.session, 'auto'))"""
    dsh = started(dsh_patch(), rows=AUTO_REVIEW_ROWS + RUN_CODE_ROWS, setup=setup)
    dsh.run(run_code(f"await {in_code(write('a', **NARROWER))}", **NARROWER))
    assert (dsh.text("a"), len(dsh.reviews), dsh.outcomes()) == ("text", 1, [RESCUED] * 2)
