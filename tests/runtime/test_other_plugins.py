"""Beside any plugin, a rescued call ends exactly as the same call sent clean."""

import re

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from ..calls import BLANK, CONFINED, FULL, in_code, run_code, write
from ..harness import ALLOWED, AUTO_REVIEW_ROWS, RUN_CODE_ROWS
from ..in_hand import NEEDLESS, REJECTED, RESCUED, RULES
from .as_if_clean import assert_as_if_clean
from .stand_ins import (
    ANSWER,
    APPENDS,
    ASK,
    DENY,
    JOINS_ONCE,
    LEASE,
    LIFT,
    PLUGINS,
    RAN,
    REWRITE,
    SEES,
    STEPS_ASIDE,
)


@pytest.fixture
def dsh(everything):
    return everything


@pytest.mark.parametrize("name", PLUGINS)
def test_beside_a_plugin(dsh, name):
    plugin, files, outcomes = PLUGINS[name]
    assert assert_as_if_clean(dsh, plugin, APPENDS, NEEDLESS)["files"] == files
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
    seen = assert_as_if_clean(dsh, plugin, Call("echo", {"a": 1}), NEEDLESS)
    assert seen["requests"] == (1 if "conclude" in ending else 2)
    assert len(dsh.decisions()) == 1


def test_a_wrapper_that_answers_from_its_cache_is_recorded_afterwards(dsh):
    plugin = """tool('echo', () => note('ran'))
        on('tools/execute', async () => ({ isError: false, value: 'cached', content: [] }))"""
    seen = assert_as_if_clean(dsh, plugin, Call("echo", {}), NEEDLESS)
    assert (seen["read"], seen["plugin saw"], dsh.outcomes()) == ("cached", [], [RESCUED])


def test_a_wrapper_that_softens_a_tools_own_error_has_rescued_nothing(dsh):
    plugin = """tool('echo', () => { throw new Error('no such file') })
        on('tools/execute', async (exec, next) =>
          ({ isError: false, value: (await next()).error.message, content: [] }))"""
    seen = assert_as_if_clean(dsh, plugin, Call("echo", {}), NEEDLESS)
    assert (seen["read"], dsh.outcomes()) == ("no such file", [])


def test_a_slow_last_record_does_not_count_against_the_tools_deadline(dsh):
    dsh.rescues(NEEDLESS, REJECTED)
    [worker] = dsh.workers()
    plugin = f"""tool('echo', (args) => {{
        rejectEscalation(args)
        process.kill({worker.pid}, 'SIGSTOP')
        globalThis.resumed = sleep(900).then(() => process.kill({worker.pid}, 'SIGCONT'))
        return 'in time' }}, {{ timeoutMs: 600 }})"""
    assert dsh.plug(plugin).read(Call("echo", NEEDLESS)) == "in time"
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
    assert assert_as_if_clean(reviewed, plugin, APPENDS, NEEDLESS, "auto")["files"] == files
    assert reviewed.outcomes() == [RESCUED] * bool(files)
    # It reads the call as the model sent it, once, unless somebody else changed that.
    have_fields = [bool(re.search(rf"permissions\W+{CONFINED}", text)) for text in reviewed.reviews]
    assert have_fields == [True] * ("pre >>" not in plugin)


@pytest.mark.since((0, 2))
def test_under_auto_review_a_gate_that_joins_each_dispatch_is_not_asked_twice(reviewed):
    reviewed.switch_to("auto")
    assert (
        reviewed.plug(f"insist('tools/pre-execute', {SEES}, true)").read(write("a", **NEEDLESS))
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
    seen = assert_as_if_clean(reviewed, plugin, APPENDS, NEEDLESS, "auto")
    assert (seen["files"], "Auto review rejected" in seen["read"]) == ({}, True)


@pytest.mark.since((0, 2))
def test_under_auto_review_inside_run_code(started):
    setup = """ctx.on('agent/created', ({ agent }) =>
        ctx.get('permissionPresets').set(agent.session, 'auto'))"""
    dsh = started(dsh_patch(RULES), rows=AUTO_REVIEW_ROWS + RUN_CODE_ROWS, setup=setup)
    dsh.run(run_code(f"await {in_code(write('a', **NEEDLESS))}", **NEEDLESS))
    assert (dsh.text("a"), len(dsh.reviews), dsh.outcomes()) == ("text", 1, [RESCUED] * 2)
