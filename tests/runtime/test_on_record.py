"""Calls that end with no plain rescue, and the one decision that each leaves."""

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from ..calls import CONFINED, FULL, NARROWER, READ_ONLY, UNEXPLAINED, asking, bash, edit, write
from ..harness import NO_SANDBOX_ROWS
from ..processes import json_lines, suggested
from . import later_releases as later
from .stand_ins import OTHER_FIXES

ACCEPTED = ("accepted", "narrower-mode")


@pytest.mark.parametrize("rules", ["default", "same-mode"])
def test_a_narrower_request_that_dsh_accepts(guest, rules):
    guest.start(dsh_patch(rules), setup=later.ACCEPTS_NARROWER)
    guest.run(write("a", **asking(FULL)), write("", **NARROWER))
    guest.cli("audit", "--fail-on=narrower")
    guest.run(bash("echo ran >> log", **NARROWER), edit("missing", "a", "b", **NARROWER))
    assert (guest.text("log"), guest.outcomes()) == (
        "ran\n",
        [ACCEPTED, ("accepted", "tool-error")],
    )
    found = guest.cli("audit", "--json", "--outcome=narrower", "--fail-on=narrower", check=False)
    assert (found.returncode, [d["narrower"] for d in json_lines(found)]) == (1, [True, True])


@pytest.mark.parametrize("fix", OTHER_FIXES)
def test_a_narrower_request_that_another_fix_lets_through(started, fix):
    dsh = started(dsh_patch("same-mode")).plug(OTHER_FIXES[fix])
    dsh.run(bash("echo ran >> log", **NARROWER))
    assert (dsh.text("log"), dsh.outcomes()) == ("ran\n", [ACCEPTED])


def test_an_unexplained_request_beside_a_fix_that_fills_in_the_reason(everything, outside):
    asked = "on('approval/request', async () => (note('asked'), 'allowed-once'), { prepend: true })"
    everything.plug(f"{later.FILLS_IN_A_REASON};{asked}").switch_to(CONFINED)
    for path in ("a", outside / "a"):
        said = everything.read(write(path, **UNEXPLAINED))
    assert said == everything.read(write(outside / "a"))
    assert (everything.text("a"), list(outside.iterdir()), everything.notes) == ("text", [], [])
    assert everything.outcomes() == [("rescued", "unexplained-request"), ("failed", "tool-error")]


GIVES_UP = """on('tools/execute', async (exec, next) => {
      const { signal } = exec, timer = new AbortController()
      exec.signal = timer.signal
      globalThis.settled = next().catch(() => {})
      await sleep(10); %s
      exec.signal = signal
      return failure('timed out') })
    on('tools/execute', async (exec, next) => (await sleep(60), next()))"""


@pytest.mark.parametrize("how", ["", "timer.abort()", "timer.abort(); await settled"])
def test_a_wrapper_that_times_out_before_the_tool_is_reached(everything, how):
    assert everything.plug(GIVES_UP % how).read(write("a", **NARROWER)) == "Error: timed out"
    everything.js("await settled")
    everything.slash()  # It answers after the last record.
    assert everything.complaints == []
    assert everything.outcomes() == [("failed", "denied")] * ("await" not in how)
    assert list(everything.workspace.iterdir()) == []


def test_a_dsh_with_no_sandbox(dsh):
    def calls():
        forms = [asking(FULL), NARROWER, asking(READ_ONLY)]
        return [bash("echo ran >> log", **forms[0]), *(write(n, **f) for n, f in enumerate(forms))]

    dsh.cli("install")
    dsh.start(mode=CONFINED, rows=NO_SANDBOX_ROWS, logs=True)
    dsh.run(*calls(), edit("a", "b", "c", **UNEXPLAINED))
    dsh.stop()
    assert list(dsh.workspace.iterdir()) == []
    assert [(r.rule, r.reason, r.narrower) for r in dsh.decisions()[:4]] == [
        ("no-sandbox", "rule-off", narrower) for narrower in (False, False, True, True)
    ]
    assert dsh.decisions()[4].rule == "blank-justification"
    assert "The rule no-sandbox runs" in (scan := dsh.cli("scan")).words
    assert suggested(scan)[:3] == ["install", "--rules", "+all,+no-sandbox"]

    dsh.start(dsh_patch("no-sandbox"), mode=CONFINED, rows=NO_SANDBOX_ROWS).reset().run(*calls())
    assert (dsh.text("log"), sorted(p.name for p in dsh.workspace.iterdir())) == (
        "ran\n",
        ["0", "log"],
    )
    assert dsh.outcomes() == [("rescued", "no-sandbox")] * 2 + [("declined", "rule-off")] * 2


@pytest.mark.any_dsh
@pytest.mark.parametrize(
    "where",
    [
        "in this composition (no sandboxing executor to escalate)",
        "in this composition (no sandboxing filesystem to escalate)",
        "for this PTC runtime",
    ],
    ids=["bash", "the file tools", "run_code"],
)
def test_the_wording_of_a_later_dsh_with_no_sandbox(everything, where):
    words = f"invalid arguments: sandbox_permissions and justification are not available {where}"
    everything.plug(
        f"tool('act', (args) => {{ if (args.justification) throw new Error('{words}') }})"
    )
    everything.run(Call("act", NARROWER), Call("act", {"justification": "Why not."}))
    decisions = [(r.outcome, r.rule, r.narrower) for r in everything.decisions()]
    assert decisions == [("rescued", "no-sandbox", True), ("rescued", "no-sandbox", False)]


STOP = "exec.agent.cancel({ kind: 'user' })"


@pytest.mark.parametrize(
    "plugin",
    [
        f"on('tools/execute', (exec, next) => ({STOP}, next()), {{ prepend: true }})",
        f"on('tools/execute', (exec) => ({STOP}, exec.signal.throwIfAborted()))",
        f"on('tools/execute', (exec) => ({STOP}, failure('aborted')))",
    ],
    ids=["ahead of the wrappers", "one throws", "one answers"],
)
def test_a_stop_between_the_gates_and_the_tool_blames_no_plugin(everything, plugin):
    everything.plug(plugin).run(write("a", **NARROWER))
    everything.slash()  # It answers after the last record.
    assert everything.outcomes() == [("interrupted", "cancelled")]
    assert (list(everything.workspace.iterdir()), everything.complaints) == ([], [])
