"""One test for each step of the reissue in docs/architecture.md."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from retry_noop import dsh_patch
from retry_noop._trial.wire import Call

from ..harness import (
    NARROWER,
    REJECTED,
    RESCUED,
    RUN_CODE_ROWS,
    bash,
    eventually,
    in_code,
    run_code,
    write,
)

REDACT = """
    ctx.on('tools/post-execute', async (exec, result, next) => {
      if (exec.name === 'js') return next()
      await next()
      note('hook')
      const text = result.content[0].text.replaceAll('SECRET', '***')
      return { kind: 'accept', content: [{ type: 'text', text }] }
    }, { prepend: true })
"""


def test_the_whole_pipeline_sees_the_corrected_call_and_the_outer_one_is_unchanged(dsh):
    setup = """
        const passing = (stage) => (exec, next) => { note([stage, hasFields(exec)]); return next() }
        ctx.on('tools/pre-execute', passing('gate'))
        ctx.tools.guard((exec) => { note(['guard', hasFields(exec)]) })
        ctx.on('tools/execute', passing('wrapper'))
        ctx.on('tools/result', (exec) => note(['result', hasFields(exec)]))"""
    dsh.start(dsh_patch(), setup=setup).run(write("a", **NARROWER))
    passes = [[stage, first] for first in (True, False) for stage in ("gate", "guard", "wrapper")]
    assert dsh.notes == [*passes, ["result", False], ["result", True]]


@pytest.mark.parametrize("stage", ["pre-execute", "execute"])
def test_a_plugins_rewrite_of_the_arguments_applies_once(dsh, stage):
    setup = f"""ctx.on('tools/{stage}', (exec, next) => {{
        exec.arguments = {{ ...exec.arguments, command: `echo pre; ${{exec.arguments.command}}` }}
        return next() }})"""
    assert dsh.start(dsh_patch(), setup=setup).read(bash("echo hi", **NARROWER)) == "pre\nhi\n"


def test_a_repeated_call_id_does_not_mix_up_two_sessions(dsh):
    dsh.start(dsh_patch(), setup=REDACT)
    slow = bash("touch begun; until [ -e go ]; do sleep 0.02; done; echo first SECRET", **NARROWER)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(dsh.run, slow)
        eventually((dsh.workspace / "begun").exists)
        dsh.run(Call("bash", bash("echo second SECRET").arguments, slow.id), session_id="second")
        second = dsh.model.results[slow.id]
        (dsh.workspace / "go").touch()
        first.result()
    assert (dsh.model.results[slow.id], second) == ("first ***\n", "second ***\n")
    assert dsh.notes == ["hook", "hook"]


def test_a_wrapper_that_holds_a_lock_is_never_entered_twice(dsh):
    dsh.start(dsh_patch()).js("""
        let held = false
        ctx.on('tools/execute', async (exec, next) => {
          if (held) throw new Error('this would be a deadlock')
          held = true
          return next().finally(() => (held = false))
        }, { prepend: true })""")
    assert dsh.read(bash("echo hi", **NARROWER)) == "hi\n"


def test_hooks_fire_once_and_observers_see_only_what_they_let_through(dsh):
    setup = REDACT + "ctx.on('tools/result', (exec, result) => note(result.content[0].text))"
    assert dsh.start(dsh_patch(), setup=setup).read(bash("echo SECRET", **NARROWER)) == "***\n"
    assert dsh.notes == ["hook", "***\n", "***\n"]


def test_a_hook_that_arrives_while_the_tool_runs_is_heeded(dsh):
    setup = f"tool('late', (args) => {{ rejectEscalation(args); {REDACT}; return 'SECRET' }})"
    assert dsh.start(dsh_patch(tools="late"), setup=setup).read(Call("late", NARROWER)) == "***"
    assert dsh.notes == ["hook"]


def test_every_ending_of_the_pipeline_reads_as_for_the_clean_call(dsh):
    setup = """
        const text = (text) => [{ type: 'text', text }]
        tool('echo', (args) => { rejectEscalation(args); return 'raw' }, {
          output: { schema: { type: 'string' },
            render: (args, value) => text(args.ending === 'value' ? value : `${Object.keys(args)}`)
          },
          finalizeContent: (exec, result) => text(`${result.content[0].text}!`),
        })
        const failAt = (stage) => (exec, next) => {
          if (exec.arguments.ending === stage && !hasFields(exec)) throw new Error(`${stage} broke`)
          return next()
        }
        ctx.on('tools/pre-execute', failAt('gate'))
        ctx.on('tools/post-execute', async (exec, result, next) => {
          note(exec.arguments.ending)
          if (exec.arguments.ending === 'block') return { kind: 'block', feedback: text('blocked') }
          if (exec.arguments.ending === 'value') return { kind: 'accept', value: 'replaced' }
          return failAt('hook')(exec, next)
        })
        ctx.on('tools/execute', failAt('wrapper'))"""
    dsh.start(dsh_patch(tools="echo"), setup=setup)
    endings = ["plain", "block", "value", "hook", "gate", "wrapper"]
    clean = [dsh.read(Call("echo", {"ending": ending})) for ending in endings]
    hooks = dsh.notes
    assert [dsh.read(Call("echo", {"ending": e, **NARROWER})) for e in endings] == clean
    assert len(set(clean)) == len(endings)
    assert dsh.notes == hooks * 2


def test_a_tool_that_concludes_the_turn_still_does(dsh):
    setup = "tool('finish', (args, exec) => { rejectEscalation(args); exec.concludeTurn() })"
    dsh.start(dsh_patch(tools="finish"), setup=setup).run(Call("finish", NARROWER), write("after"))
    assert dsh.requests == 1
    assert dsh.outcomes() == [RESCUED]


def test_mounted_twice_it_retries_once_records_once_and_dsh_patch_wins(dsh):
    dsh.cli("install", "--rules", "all", "--tools", "edit,write")
    dsh.start(dsh_patch(tools="bash,write"))
    dsh.run(bash("echo ran >> log", **NARROWER), write("a", justification="Why not."))
    assert dsh.text("log") == "ran\n"
    assert dsh.outcomes() == [RESCUED, ("declined", "rule-off")]
    assert dsh.slash() == "Healthy. This session: 1 rescued, 1 declined."
    assert len(dsh.workers()) == 1


def test_the_same_dsh_patch_twice_boots(dsh):
    dsh.start(dsh_patch(), dsh_patch()).run(write("a", **NARROWER))
    assert dsh.outcomes() == [RESCUED]


def test_an_error_after_another_fix_took_the_fields_off_is_not_retried(dsh):
    setup = f"""
        tool('act', () => {{ note('acted'); rejectEscalation({json.dumps(NARROWER)}) }})
        ctx.on('tools/execute', (exec, next) => {{ exec.arguments = {{}}; return next() }})"""
    dsh.start(dsh_patch(tools="act"), setup=setup).run(Call("act", NARROWER))
    assert dsh.notes == ["acted"]
    assert dsh.workers() == []


def test_unloading_mid_retry_finishes_the_call_and_then_stops_the_worker(dsh):
    setup = f"""{REDACT}
        tool('unload', async (args) => {{
          rejectEscalation(args)
          const entries = [...ctx.get('loader').entries()]
          await entries.find((entry) => entry.options.config?.sdk).fiber.dispose()
          return 'SECRET'
        }})"""
    dsh.start(dsh_patch(tools="default,unload"), setup=setup)
    assert dsh.read(Call("unload", NARROWER)) == "***"
    assert dsh.notes == ["hook"]
    assert dsh.outcomes() == [RESCUED]
    eventually(lambda: not dsh.workers())
    assert dsh.read(write("a", **NARROWER)) == REJECTED
    assert dsh.complaints == []


AUTO_REVIEW = [{"insert": [{"id": "auto", "name": "@deepseek-ai/dsh-experimental-auto-review"}]}]


@pytest.mark.since((0, 2))
def test_under_auto_review_the_model_reads_dshs_own_rejection(dsh):
    dsh.start(dsh_patch(), rows=AUTO_REVIEW, setup=REDACT).switch_to("auto")
    assert dsh.read(write("a", **NARROWER)) == REJECTED
    assert dsh.notes == ["hook"]
    assert dsh.outcomes() == [("failed", "auto-review")]
    assert list(dsh.workspace.iterdir()) == []


@pytest.mark.since((0, 2))
def test_under_auto_review_a_program_reads_dshs_own_rejection(dsh):
    setup = """ctx.on('agent/created', ({ agent }) =>
        ctx.get('permissionPresets').set(agent.session, 'auto'))"""
    dsh.start(dsh_patch(), rows=AUTO_REVIEW + RUN_CODE_ROWS, setup=setup)
    inner = in_code(write("a", **NARROWER))
    said = dsh.read(run_code(f"return {inner}.catch((error) => error.message)"))
    assert f"Error: {said}" == REJECTED
    assert dsh.outcomes() == [("failed", "auto-review")]
