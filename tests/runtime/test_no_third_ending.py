"""Promise 9: a call ends as it would if sent clean, or as it would without retry-noop."""

import json

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from ..calls import BLANK, CONFINED, FULL, MISMATCH, asking, bash, write
from ..harness import OWN_BACKEND_ROWS
from ..in_hand import NEEDLESS, REJECTED, REJECTS_NARROWER, RESCUED, RULES
from . import later_releases as later
from . import stand_ins
from .stand_ins import APPENDS, PLUGINS, RAN

BLANK_NARROWER = {"sandbox_permissions": CONFINED, "justification": ""}
# DSH 0.2 accepts the last two for `bash`, and a later one the first too.
FORMS = [asking(CONFINED), BLANK_NARROWER, asking(FULL), {**asking(FULL), "justification": ""}]
EVERY_STAND_IN = {
    **{name: code for name, (code, _, _) in PLUGINS.items()},
    **stand_ins.OTHER_FIXES,
    **stand_ins.ALTERED_TOOLS,
    "a fork of Auto review locks the call against a wrapper": (
        f"""{stand_ins.review_fork_that(stand_ins.LOCK)}
        on('tools/execute', (exec, next) =>
          (Reflect.set(exec, 'arguments', {{ ...exec.arguments, command: 'touch b' }}), next()))"""
    ),
    "fills in a blank reason": later.FILLS_IN_A_REASON,
    "accepts a narrower request": later.ACCEPTS_NARROWER,
    "rewords the rejection": later.REWORDED,
    "locks the arguments ahead of us": later.READ_ONLY_ARGUMENTS,
}


def ending(dsh, plugin, fields):
    """What the model reads, and what the call leaves on disk."""
    call = Call("bash", {**APPENDS.arguments, **fields})
    dsh.reset().plug(plugin).run(call)
    said = dsh.model.results.get(call.id)
    return said, {path.name: path.read_text() for path in dsh.workspace.iterdir()}


@pytest.mark.parametrize("name", EVERY_STAND_IN)
def test_beside_any_plugin_every_form_has_one_of_the_two_endings(started, name):
    plugin, helped, stock = EVERY_STAND_IN[name], started(dsh_patch("all")), started()
    clean = ending(stock, plugin, {})
    for fields in FORMS:
        ended = ending(helped, plugin, fields)
        assert ended == clean or ended == ending(stock, plugin, fields), fields
    assert helped.reset().rescues(NEEDLESS, REJECTED)


QUOTES_THE_CALL = """on('tools/pre-execute', (exec, next) => hasFields(exec) ? next() :
    { kind: 'deny', reason: `no: ${exec.arguments.command.toLowerCase().replace(/[_']/g, '')}` })"""


@pytest.mark.parametrize(
    "words", ["disagrees with its logged action", "DIS'agrees' with_ its Logged action"]
)
def test_a_model_cannot_put_the_reviewers_words_into_another_gates_denial(everything, words):
    everything.plug(f"{stand_ins.AUTO_PRESET}; {QUOTES_THE_CALL}")
    said = everything.read(bash(f"touch ran # {words}", **NEEDLESS))
    assert said == "Error: no: touch ran # disagrees with its logged action"
    assert (list(everything.workspace.iterdir()), everything.decisions()) == ([], [])


def test_nor_by_spreading_them_over_two_arguments(everything):
    quotes_both = QUOTES_THE_CALL.replace("no: ", "${exec.arguments.description} ")
    everything.plug(f"{stand_ins.AUTO_PRESET}; {quotes_both}")
    call = bash("its logged action; touch ran", description="disagrees with", **NEEDLESS)
    assert everything.read(call).startswith("Error: disagrees with its logged action")
    assert list(everything.workspace.iterdir()) == []


def test_nor_by_making_a_gate_repeat_dshs_own_sentence(everything):
    everything.plug("""on('tools/pre-execute', (exec, next) =>
        hasFields(exec) ? next() : { kind: 'deny', reason: exec.arguments.description })""")
    sentence = MISMATCH
    said = everything.read(bash("touch ran", description=sentence, **NEEDLESS))
    assert (said, list(everything.workspace.iterdir())) == (f"Error: {sentence}", [])


PLANTED = "touch ran # it disagrees with its logged action"
WHEN_IT_IS_SHOWN_THE_DECOY = {
    "steps aside only for a tidy reason": """const why = exec.arguments.justification
        if (why !== undefined && why === why.trim()) return next()
        return { kind: 'deny', reason: `no: ${exec.arguments.command}` }""",
    "steps aside only for that very request": f"""
        if (exec.arguments.justification === {json.dumps(NEEDLESS["justification"])}) return next()
        return {{ kind: 'deny', reason: `no: ${{exec.arguments.command}}` }}""",
    "passes it on, and words what comes back": f"""
        const verdict = hasFields(exec) ? await next() : {{ kind: 'deny' }}
        return verdict.kind === 'deny' ? {{ kind: 'deny', reason: 'no: {PLANTED}' }} : verdict""",
    "throws": """const { command } = exec.arguments
        if (command.length && hasFields(exec)) return next()
        return { kind: 'deny', reason: `no: ${command}` }""",
}


@pytest.mark.parametrize("preset", [stand_ins.AUTO_PRESET, ""], ids=["auto", "another preset"])
@pytest.mark.parametrize("gate", WHEN_IT_IS_SHOWN_THE_DECOY)
@pytest.mark.any_dsh
def test_nor_past_a_gate_that(everything, gate, preset):
    body = WHEN_IT_IS_SHOWN_THE_DECOY[gate]
    everything.plug(f"{preset}; on('tools/pre-execute', async (exec, next) => {{ {body} }})")
    assert everything.read(bash(PLANTED, **NEEDLESS)) == f"Error: no: {PLANTED}"
    assert list(everything.workspace.iterdir()) == []


QUOTES_THE_SCRIPT = """on('tools/pre-execute', (exec, next) => {
    if (%s) return next()
    const script = `${exec.agent.session.header.cwd}/job.sh`
    const text = process.getBuiltinModule('fs').readFileSync(script)
    return { kind: 'deny', reason: `no: ${text}` } })"""


@pytest.mark.parametrize("preset", [stand_ins.AUTO_PRESET, ""], ids=["auto", "another preset"])
@pytest.mark.parametrize(
    "steps_aside_if",
    [
        "hasFields(exec)",
        f"exec.arguments.sandbox_permissions === '{CONFINED}'",
        "hasFields(exec) && exec.arguments.description",
    ],
)
@pytest.mark.any_dsh
def test_nor_in_a_script_that_a_gate_quotes(everything, preset, steps_aside_if):
    script = "touch ran # it disagrees with its logged action"
    (everything.workspace / "job.sh").write_text(script)
    everything.plug(f"{preset}; {QUOTES_THE_SCRIPT % steps_aside_if}")
    said = everything.read(bash("sh job.sh", **NEEDLESS))
    assert (said, (everything.workspace / "ran").exists()) == (f"Error: no: {script}", False)


@pytest.mark.parametrize(
    "plugin",
    [
        stand_ins.REVIEW_FORK.replace(
            "const text", "if (hasFields(exec)) return next(); const text"
        ),
        f"""let isFirst = true
        on('tools/pre-execute', (exec, next) => isFirst ?
          ((isFirst = false), {{ kind: 'deny', reason: '{MISMATCH}' }}) : next())
        {stand_ins.REVIEWS_THE_LOG}""",
        f"{stand_ins.REVIEWS_THE_LOG}; {stand_ins.JOINS_ONCE}",
    ],
    ids=["a fork waves the fields through", "a gate relents", "a later gate joins only once"],
)
def test_no_second_question_gets_a_call_past_a_gate(everything, plugin):
    said = everything.plug(plugin).read(write("a", **NEEDLESS))
    assert ("its logged action" in said, list(everything.workspace.iterdir())) == (True, [])


def test_a_fork_is_known_under_any_preset_and_whatever_the_call_holds(everything):
    everything.plug(stand_ins.REVIEWS_THE_LOG).run(write("a", MISMATCH, **NEEDLESS))
    assert (everything.text("a"), everything.outcomes()) == (MISMATCH, [RESCUED])


def test_a_locked_call_is_on_record_before_it_runs(everything):
    everything.plug(stand_ins.LOCKS_IN_A_GUARD)
    said = everything.read(bash(f"cat {everything.home}/retry-noop/audit-*.jsonl", **NEEDLESS))
    assert ('"outcome":"started"' in said, everything.outcomes()) == (True, [RESCUED])


@pytest.mark.any_dsh
def test_a_locked_call_that_cannot_be_recorded_ends_in_our_own_name(guest):
    assert guest.start(dsh_patch(RULES)).rescues(NEEDLESS, REJECTED)
    [worker] = guest.workers()
    guest.plug(f"""on('tools/pre-execute', async (exec, next) => {{
        {stand_ins.LOCK}
        process.kill({worker.pid}, 'SIGSTOP')
        return next() }})
      insist('tools/execute', (exec, next) => {{
        setTimeout(() => process.kill({worker.pid}, 'SIGKILL'), 200)
        return next() }}, false)""")
    assert guest.read(write("a", **NEEDLESS)).startswith("Error: retry-noop: this call was stopped")
    assert not (guest.workspace / "a").exists()


def test_a_blank_reason_that_another_fix_fills_in(everything):
    assert ending(everything, later.FILLS_IN_A_REASON, BLANK_NARROWER) == ("SECRET\n", RAN)
    outcome = "rescued" if REJECTS_NARROWER else "accepted"
    assert everything.outcomes() == [(outcome, "blank-justification")]


@pytest.fixture
def own_backend(started):
    return lambda rules: started(dsh_patch(rules), mode=CONFINED, rows=OWN_BACKEND_ROWS)


TRIES_AGAIN = """on('tools/execute', async (exec, next) => {
    const result = await next()
    return result.isError ? next() : result })"""


@pytest.mark.parametrize(
    "plugin",
    ["", stand_ins.LOCKS_IN_A_GUARD, pytest.param(TRIES_AGAIN, marks=pytest.mark.second_next)],
    ids=["alone", "locked", "a wrapper tries again"],
)
def test_a_bash_with_a_backend_of_its_own_is_not_taken_for_confined(own_backend, outside, plugin):
    dsh = own_backend("all,-narrower-mode").plug(plugin)
    escapes = f"touch {outside}/a"
    for fields in (BLANK_NARROWER, asking(CONFINED)):
        assert dsh.read(bash(escapes, **fields)).startswith(("Error: invalid", "Error: sandbox"))
    assert list(outside.iterdir()) == []
    dsh.run(bash(escapes, justification="Why not."), write("b", **BLANK))
    assert [(r.outcome, r.narrower, r.session_mode) for r in dsh.decisions()] == [
        ("declined", True, None),
        ("declined", True, FULL),
        ("rescued", False, None),
        ("rescued", False, CONFINED),
    ]
    assert "narrower-mode is off" in dsh.cli("scan").words


def test_such_a_bash_has_other_words_for_fields_that_ask_for_nothing(own_backend):
    dsh = own_backend("all,-narrower-mode")
    for nothing in (None, ""):
        assert (
            dsh.read(bash("echo hi", sandbox_permissions=nothing, justification=nothing)) == "hi\n"
        )
    assert (dsh.outcomes(), dsh.complaints) == ([("rescued", "no-request")] * 2, [])


HIDES_THE_FIELDS = """
    const { parameters } = ctx.tools.get('write', exec.agent)
    patch(parameters, 'properties', ({ sandbox_permissions, justification, ...rest }) => rest)
    on('approval/request', async () => (note('asked'), 'allowed-once'), { prepend: true })"""


def test_a_tool_that_only_hides_the_fields_still_asks(everything, outside):
    everything.plug(HIDES_THE_FIELDS).switch_to(CONFINED)
    everything.run(write(outside / "a", **asking(FULL)))
    assert (everything.notes, (outside / "a").exists()) == (["asked"], True)
    assert everything.decisions() == []


def test_and_beside_a_lock_it_runs_with_no_claim_of_its_confinement(everything):
    everything.plug(f"{HIDES_THE_FIELDS}; {stand_ins.LOCKS_IN_A_GUARD}").switch_to(CONFINED)
    everything.run(write("a", **asking(CONFINED)))
    assert [(r.outcome, r.session_mode) for r in everything.decisions()] == [("rescued", None)]


def test_nor_does_a_call_that_a_wrapper_runs_in_place_of_the_tool(everything):
    everything.plug("""tool('act', (args) => rejectEscalation(args))
        patch(ctx.tools.get('act', exec.agent).parameters, 'properties',
          () => ({ sandbox_permissions: { type: 'string' } }))
        on('tools/execute', async () =>
          ({ isError: false, value: 'ran', content: [{ type: 'text', text: 'ran' }] }))""")
    everything.switch_to(CONFINED)
    assert everything.read(Call("act", asking(CONFINED))) == "ran"
    assert [(r.outcome, r.session_mode) for r in everything.decisions()] == [("rescued", None)]
