"""The promises of docs/safety.md, in their order."""

import json
import stat

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from ..calls import (
    BLANK,
    CONFINED,
    FULL,
    UNEXPLAINED,
    asking,
    bash,
    edit,
    in_code,
    not_wider,
    run_code,
    write,
)
from ..in_hand import MESSAGE, NEEDLESS, REJECTED, RESCUED, RULES


@pytest.fixture
def shared(started):
    return started(dsh_patch("all", tools="bash,write,fail"))


def test_exact_only_the_whole_message_for_those_very_fields(shared):
    setup = "tool('fail', (args) => { note('ran'); throw new Error(args.say) })"
    shared.plug(setup)
    calls = [
        Call("fail", {"say": f"{MESSAGE}.", **NEEDLESS}),
        Call("fail", {"say": f"log: {MESSAGE}", **NEEDLESS}),
        Call("fail", {"say": MESSAGE, **asking(FULL)}),
        Call("fail", {"say": MESSAGE}),
    ]
    shared.run(*calls)
    assert shared.notes == ["ran"] * len(calls)
    assert shared.read(edit("unlisted-tool", "a", "b", **NEEDLESS)) == REJECTED
    assert shared.outcomes() == [("declined", "unknown-wording")] * 2 + [("declined", "tool-off")]


def test_once_a_tool_that_always_rejects_runs_twice_at_most(shared):
    setup = f"tool('fail', () => {{ note('ran'); throw new Error({json.dumps(MESSAGE)}) }})"
    shared.plug(setup)
    assert shared.read(Call("fail", NEEDLESS)) == REJECTED
    assert shared.notes == ["ran", "ran"]
    assert shared.outcomes() == [("failed", "tool-error")]


def test_once_even_if_a_gate_puts_the_fields_back(shared):
    setup = f"""
        let passes = 0
        on('tools/pre-execute', (exec, next) => {{
          note('gate')
          if (++passes < 5) exec.arguments = {{ ...exec.arguments, ...{json.dumps(NEEDLESS)} }}
          return next()
        }})"""
    assert shared.plug(setup).read(write("a", **NEEDLESS)) == REJECTED
    assert shared.notes == ["gate"]


@pytest.mark.usefixtures("sandbox")
def test_once_a_command_that_prints_the_rejection(shared):
    setup = "on('approval/request', async () => 'allowed-once', { prepend: true })"
    shared.plug(setup).switch_to(CONFINED)
    for mode in (CONFINED, FULL):
        (shared.workspace / "text").write_text(not_wider(mode, mode))
        said = shared.read(
            bash(f"echo ran >> {mode}; cat text; cat text >&2; exit 1", **asking(mode))
        )
        assert not_wider(mode, mode) in said
        assert shared.text(mode) == "ran\n"
    assert shared.complaints == []


def test_once_a_program_that_acts_and_then_throws_the_rejection(coding):
    act = f"await {in_code(bash('echo ran >> log'))}"
    code = f"{act}; throw new Error({json.dumps(not_wider(FULL, FULL))})"
    said = coding.read(run_code(code, **asking(FULL)))
    assert not_wider(FULL, FULL) in said
    assert coding.text("log") == "ran\n"
    coding.run(run_code(f"await {in_code(write('a', **NEEDLESS))}"))
    assert coding.outcomes() == [RESCUED]


def test_never_wider_a_real_escalation_still_asks(shared, outside):
    setup = """
        const answers = ['rejected', 'allowed-once']
        on('approval/request', async ({ reason }) => { note(reason); return answers.shift() },
          { prepend: true })"""
    shared.plug(setup).switch_to(CONFINED)
    assert "the user rejected" in shared.read(write(outside / "refused", **asking(FULL)))
    shared.run(write(outside / "allowed", **asking(FULL)))
    assert shared.notes == [f"escalate sandbox to {FULL}: Needed for this step."] * 2
    assert [path.name for path in outside.iterdir()] == ["allowed"]
    assert "This session: 0 rescued." in shared.slash()


def test_never_wider_an_unexplained_request_runs_confined_and_only_by_name(guest, outside):
    setup = "on('approval/request', async () => (note('asked'), 'allowed-once'), { prepend: true })"
    forms = [UNEXPLAINED, {**UNEXPLAINED, "justification": None}, {"sandbox_permissions": FULL}]
    guest.start(dsh_patch("all")).switch_to(CONFINED)
    guest.run(*(write("a", **fields) for fields in forms))
    guest.stop()
    assert [(r.rule, r.reason) for r in guest.decisions()] == [
        ("unexplained-request", "may-widen")
    ] * 3
    assert "unexplained-request" in guest.cli("audit").words
    assert list(guest.workspace.iterdir()) == []

    guest.start(dsh_patch("unexplained-request"), setup=setup)
    for fields in forms:
        assert f"denied under {CONFINED} mode" in guest.read(write(outside / "a", **fields))
    guest.run(write("a", **UNEXPLAINED))
    assert (guest.text("a"), list(outside.iterdir()), guest.notes) == ("text", [], [])
    assert guest.outcomes()[3:] == [("failed", "tool-error")] * 3 + [
        ("rescued", "unexplained-request")
    ]


@pytest.mark.usefixtures("sandbox")
def test_never_wider_a_write_outside_the_workspace_is_still_refused(shared, outside):
    shared.switch_to(CONFINED)
    for attempt in (lambda **f: write(outside / "a", **f), lambda **f: bash(f"> {outside}/a", **f)):
        said = shared.read(attempt(**BLANK))
        assert f"file access denied under {CONFINED} mode" in said
        assert said == shared.read(attempt())
    assert list(outside.iterdir()) == []
    assert [record.rule for record in shared.decisions()] == ["blank-justification"] * 2


@pytest.mark.any_dsh
def test_never_wider_a_third_party_sandbox_provider_confines_the_retry(dsh):
    setup = """
        ctx.provide('sandbox', {
          confine(argv, policy) {
            note([policy.mode, policy.workspaceRoot])
            return { argv: ['env', 'JAIL=third-party', ...argv], enforcement: 'full',
                     denialSignatures: [], runnerFailureRules: [] }
          },
        })"""
    dsh.start(
        dsh_patch("all"),
        mode=CONFINED,
        rows=[{"id": "sandbox", "disabled": True}],
        setup=setup,
        logs=True,
    )
    assert dsh.read(bash("echo $JAIL", **BLANK)) == "third-party\n"
    (mode, for_the_trial), *others = dsh.notes
    assert (mode, for_the_trial.startswith(f"{dsh.home}/retry-noop-trial-")) == (CONFINED, True)
    assert others == [[CONFINED, str(dsh.home / "retry-noop")], [CONFINED, str(dsh.workspace)]]
    assert dsh.outcomes() == [("rescued", "blank-justification")]


@pytest.mark.any_dsh
def test_never_wider_a_third_party_preset_confines_the_retry(dsh):
    presets = {
        FULL: {"sandbox": FULL, "approval": "never"},
        "look-only": {"sandbox": "read-only", "approval": "never"},
    }
    dsh.start(
        dsh_patch("all"), rows=[{"id": "permission", "config": {"presets": presets}}], logs=True
    )
    dsh.switch_to("look-only")
    said = dsh.read(write("a", sandbox_permissions=None, justification=None))
    assert "file access denied under read-only mode" in said
    assert list(dsh.workspace.iterdir()) == []
    assert dsh.outcomes() == [("failed", "tool-error")]


# "No gate is bypassed or overruled" and "As if sent clean" go on in test_other_plugins.py.


def test_no_gate_is_overruled_on_a_real_escalation(shared):
    setup = "guard((exec) => hasFields(exec) ? 'no escalation here' : undefined)"
    shared.plug(setup).switch_to(CONFINED)
    for fields in (asking(FULL), UNEXPLAINED):
        assert shared.read(write("a", **fields)) == "Error: no escalation here"
    assert list(shared.workspace.iterdir()) == []
    assert "This session: 0 rescued." in shared.slash()


@pytest.mark.any_dsh
def test_no_retry_without_a_record_which_holds_no_content(guest):
    trail = guest.home / "retry-noop"
    command = f"cat {trail}/*.jsonl; echo SECRET-OUTPUT"
    guest.start(dsh_patch(RULES))
    reason = NEEDLESS["justification"] and "SECRET-REASON"
    said = guest.read(bash(command, sandbox_permissions=CONFINED, justification=reason))
    assert json.loads(said.splitlines()[0])["outcome"] == "started"
    guest.run(write("SECRET-PATH", "SECRET-CONTENT", justification="SECRET-REASON"))
    assert [outcome for outcome, _ in guest.outcomes()] == ["rescued", "declined"]
    for path in [trail, *trail.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
        assert path.is_dir() or b"SECRET" not in path.read_bytes()


# "Its faults cost nothing" has test_faults.py to itself.


@pytest.mark.any_dsh
def test_free_when_idle(guest):
    setup = "tool('lenient', () => 'fine')"
    spy = """
        const processes = process.getBuiltinModule('child_process'), { spawn } = processes
        processes.spawn = (...given) => (globalThis.spawned?.push(`${given[1]}`), spawn(...given))
        process.getBuiltinModule('module').syncBuiltinESMExports()
        globalThis.spawned = []"""
    guest.start(dsh_patch("all", tools="default,lenient"), setup=f"{setup}; {spy}")
    guest.run(write("a"), Call("edit", {"not": "valid"}))
    assert "retry_noop" not in guest.js("return spawned")
    guest.run(Call("lenient", asking(FULL)))
    assert "retry_noop" in guest.js("return spawned")
    assert guest.decisions() == []


# "No third ending" has test_no_third_ending.py to itself.


def test_the_tests_lean_dsh_keeps_every_plugin_that_listens_on_the_pipeline(dsh, shared):
    count = """return JSON.stringify(['pre-execute', 'execute', 'post-execute', 'result'].map(
        (stage) => ctx.events._hooks[`tools/${stage}`]?.length ?? 0))"""
    assert shared.js(count) == dsh.start(dsh_patch(RULES), lean=False).js(count)
