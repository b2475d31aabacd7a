"""The eight promises of docs/safety.md, in their order."""

import json
import stat

import pytest

from retry_noop import dsh_patch
from retry_noop._trial.wire import Call

from ..harness import (
    CONFINED,
    FULL,
    NARROWER,
    REJECTED,
    RESCUED,
    RUN_CODE_ROWS,
    asking,
    bash,
    in_code,
    not_wider,
    run_code,
    write,
)

MESSAGE = not_wider(CONFINED, FULL)
UNEXPLAINED = {"sandbox_permissions": CONFINED, "justification": None}
"""Every supported DSH rejects these in a confined session."""


def test_exact_only_the_whole_message_for_those_very_fields(dsh):
    setup = "tool('fail', (args) => { note('ran'); throw new Error(args.say) })"
    dsh.start(dsh_patch("all", tools="fail"), setup=setup)
    calls = [
        Call("fail", {"say": f"{MESSAGE}.", **NARROWER}),
        Call("fail", {"say": f"log: {MESSAGE}", **NARROWER}),
        Call("fail", {"say": MESSAGE, **asking(FULL)}),
        Call("fail", {"say": MESSAGE}),
    ]
    dsh.run(*calls)
    assert dsh.notes == ["ran"] * len(calls)
    assert dsh.read(write("unlisted-tool", **NARROWER)) == REJECTED
    assert dsh.outcomes() == [("declined", "unknown-wording")] * 2 + [("declined", "tool-off")]


def test_once_a_tool_that_always_rejects_runs_twice_at_most(dsh):
    setup = f"tool('stubborn', () => {{ note('ran'); throw new Error({json.dumps(MESSAGE)}) }})"
    dsh.start(dsh_patch(tools="stubborn"), setup=setup)
    assert dsh.read(Call("stubborn", NARROWER)) == REJECTED
    assert dsh.notes == ["ran", "ran"]
    assert dsh.outcomes() == [("failed", "tool-error")]


def test_once_even_if_a_gate_puts_the_fields_back(dsh):
    setup = f"""
        let passes = 0
        ctx.on('tools/pre-execute', (exec, next) => {{
          note('gate')
          if (++passes < 5) exec.arguments = {{ ...exec.arguments, ...{json.dumps(NARROWER)} }}
          return next()
        }})"""
    assert dsh.start(dsh_patch(), setup=setup).read(write("a", **NARROWER)) == REJECTED
    assert dsh.notes == ["gate", "gate"]


@pytest.mark.usefixtures("sandbox")
def test_once_a_command_that_prints_the_rejection(dsh):
    setup = "ctx.on('approval/request', async () => 'allowed-once', { prepend: true })"
    dsh.start(dsh_patch("all"), mode=CONFINED, setup=setup)
    for mode in (CONFINED, FULL):
        (dsh.workspace / "text").write_text(not_wider(mode, mode))
        said = dsh.read(bash(f"echo ran >> {mode}; cat text; cat text >&2; exit 1", **asking(mode)))
        assert not_wider(mode, mode) in said
        assert dsh.text(mode) == "ran\n"
    assert dsh.slash().startswith("Healthy")


def test_once_a_program_that_acts_and_then_throws_the_rejection(dsh):
    act = f"await {in_code(bash('echo ran >> log'))}"
    code = f"{act}; throw new Error({json.dumps(not_wider(FULL, FULL))})"
    said = dsh.start(dsh_patch("all"), rows=RUN_CODE_ROWS).read(run_code(code, **asking(FULL)))
    assert not_wider(FULL, FULL) in said
    assert dsh.text("log") == "ran\n"
    dsh.run(run_code(f"await {in_code(write('a', **NARROWER))}"))
    assert dsh.outcomes() == [RESCUED]


def test_never_wider_a_real_escalation_still_asks(dsh, outside):
    setup = """
        const answers = ['rejected', 'allowed-once']
        ctx.on('approval/request', async ({ reason }) => { note(reason); return answers.shift() },
          { prepend: true })"""
    dsh.start(dsh_patch("all"), mode=CONFINED, setup=setup)
    assert "the user rejected" in dsh.read(write(outside / "refused", **asking(FULL)))
    dsh.run(write(outside / "allowed", **asking(FULL)))
    assert dsh.notes == [f"escalate sandbox to {FULL}: Needed for this step."] * 2
    assert [path.name for path in outside.iterdir()] == ["allowed"]
    assert dsh.slash() == "Healthy. This session: 0 rescued."


@pytest.mark.usefixtures("sandbox")
def test_never_wider_a_write_outside_the_workspace_is_still_refused(dsh, outside):
    dsh.start(dsh_patch("all"), mode=CONFINED)
    for attempt in (lambda **f: write(outside / "a", **f), lambda **f: bash(f"> {outside}/a", **f)):
        said = dsh.read(attempt(**UNEXPLAINED))
        assert f"file access denied under {CONFINED} mode" in said
        assert said == dsh.read(attempt())
    assert list(outside.iterdir()) == []
    assert [record.rule for record in dsh.decisions()] == ["blank-justification"] * 2


def test_never_wider_a_third_party_sandbox_provider_confines_the_retry(dsh):
    setup = """
        ctx.provide('sandbox', {
          confine(argv, policy) {
            note(policy.mode)
            return { argv: ['env', 'JAIL=third-party', ...argv], enforcement: 'full',
                     denialSignatures: [], runnerFailureRules: [] }
          },
        })"""
    dsh.start(
        dsh_patch("all"), mode=CONFINED, rows=[{"id": "sandbox", "disabled": True}], setup=setup
    )
    assert dsh.read(bash("echo $JAIL", **UNEXPLAINED)) == "third-party\n"
    assert dsh.notes == [CONFINED]
    assert dsh.outcomes() == [("rescued", "blank-justification")]


def test_never_wider_a_third_party_preset_confines_the_retry(dsh):
    presets = {
        FULL: {"sandbox": FULL, "approval": "never"},
        "look-only": {"sandbox": "read-only", "approval": "never"},
    }
    dsh.start(dsh_patch("all"), rows=[{"id": "permission", "config": {"presets": presets}}])
    dsh.switch_to("look-only")
    said = dsh.read(write("a", sandbox_permissions=None, justification=None))
    assert "file access denied under read-only mode" in said
    assert list(dsh.workspace.iterdir()) == []
    assert dsh.outcomes() == [("failed", "tool-error")]


GATES = {
    "gate": "ctx.on('tools/pre-execute', (exec, next) => "
    "isBanned(exec) ? { kind: 'deny', reason: 'not here' } : next(), options)",
    "guard": "ctx.tools.guard((exec) => isBanned(exec) ? 'not here' : undefined)",
    "wrapper": "ctx.on('tools/execute', async (exec, next) => isBanned(exec) ? { isError: true, "
    "error: { message: 'not here' }, content: [{ type: 'text', text: 'Error: not here' }] } "
    ": next(), options)",
}


@pytest.mark.parametrize("kind", GATES)
def test_no_gate_is_bypassed_wherever_it_stands_in_line(dsh, kind):
    dsh.start(dsh_patch())
    for prepend in ("false", "true"):
        dsh.js(f"""
            globalThis.removeGate?.()
            const options = {{ prepend: {prepend} }}
            const isBanned = (exec) => exec.name === 'write' && !hasFields(exec)
            globalThis.removeGate = {GATES[kind]}""")
        assert dsh.read(write("a", **NARROWER)) == "Error: not here"
    assert list(dsh.workspace.iterdir()) == []
    assert dsh.outcomes() == [("failed", "tool-error" if kind == "wrapper" else "denied")] * 2


def test_no_gate_is_overruled(dsh):
    setup = "ctx.tools.guard((exec) => hasFields(exec) ? 'no escalation here' : undefined)"
    dsh.start(dsh_patch("all"), setup=setup)
    assert dsh.read(write("a", **NARROWER)) == "Error: no escalation here"
    assert list(dsh.workspace.iterdir()) == []
    assert dsh.slash() == "Healthy. This session: 0 rescued."


def test_as_if_sent_clean(dsh):
    setup = """
        ctx.on('tools/post-execute', async (exec, result, next) => {
          note({ hasFields: hasFields(exec), isError: result.isError })
          return { ...(await next()), additionalContexts: [message('from the hook')] }
        })"""
    dsh.start(dsh_patch(), setup=setup)

    def events(fields):
        (dsh.workspace / "a").unlink(missing_ok=True)
        call = Call("write", write("a", **fields).arguments, id="same")
        turn = dsh.run(call, session_id=f"session-{len(fields)}")
        [result] = [event["data"] for event in turn.events if event["type"] == "tool/result"]
        del result["message"]["id"]
        kinds = [event["type"] for event in turn.events if "/title" not in event["type"]]
        return kinds, result, json.dumps(turn.events).count("from the hook")

    assert events(NARROWER) == events({})
    assert dsh.notes == [{"hasFields": False, "isError": False}] * 2
    assert dsh.outcomes() == [RESCUED]


def test_no_retry_without_a_record_which_holds_no_content(dsh):
    trail = dsh.home / "retry-noop"
    command = f"cat {trail}/*.jsonl; echo SECRET-OUTPUT"
    dsh.start(dsh_patch())
    said = dsh.read(bash(command, sandbox_permissions=CONFINED, justification="SECRET-REASON"))
    assert json.loads(said.splitlines()[0])["outcome"] == "started"
    dsh.run(write("SECRET-PATH", "SECRET-CONTENT", justification="SECRET-REASON"))
    assert [outcome for outcome, _ in dsh.outcomes()] == ["rescued", "declined"]
    for path in [trail, *trail.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
        assert path.is_dir() or b"SECRET" not in path.read_bytes()


# "Its faults cost nothing" has test_faults.py to itself.


def test_free_when_idle(dsh):
    setup = "tool('lenient', () => 'fine')"
    spy = """
        const processes = process.getBuiltinModule('child_process'), { spawn } = processes
        processes.spawn = (...given) => (note(`${given[1]}`), spawn(...given))
        process.getBuiltinModule('module').syncBuiltinESMExports()"""
    dsh.start(dsh_patch("all", tools="default,lenient"), setup=f"{setup}; {spy}")
    dsh.run(write("a"), Call("edit", {"not": "valid"}), Call("lenient", NARROWER))
    assert "retry_noop" not in str(dsh.notes)
    dsh.run(write("b", **NARROWER))
    assert "retry_noop" in str(dsh.notes)
