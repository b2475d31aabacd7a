"""Calls rebuilt from public reports, then every form of the fields on bash, write and edit."""

import json
from itertools import product
from pathlib import Path
from uuid import uuid4

import pytest

from retry_noop import dsh_patch

from ..calls import CONFINED, FULL, READ_ONLY, bash, edit, in_code, run_code, write
from ..harness import IS_0_2, RUN_CODE_ROWS

REPORTED = json.loads(Path(__file__).with_name("reported-calls.json").read_text())
RULE_OR_REASON = {
    "same mode at full access": "same-mode",
    "same mode in a confined session": "same-mode",
    "stale request after the mode was widened": "narrower-mode",
    "narrower mode on a whole program (0.2 only)": "narrower-mode",
    "blank reason with a narrower mode": "blank-justification",
    "blank reason that bash forgives on 0.2 and write does not": "blank-justification",
    "blank reason on a whole program (0.2 only)": "blank-justification",
    "mode with no reason": "blank-justification",
    "reason left behind after the model dropped the mode": "lone-justification",
    "strict-schema gateway sends nulls": "no-request",
    "strict-schema gateway sends the word null": "no-request",
    "both fields empty": "no-request",
    "another agent's word for no request": "no-request",
    "another agent's word for escalation, nothing is wider": "unlisted-mode",
    "another agent's word for escalation, in a confined session": "may-widen",
    "real escalation with no reason": "may-widen",
}
REFUSE_APPROVAL = """
    on('approval/request', async ({ callId }) => { note(callId); return 'rejected' },
      { prepend: true })"""

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def dsh_for(started):
    def get(rules, mode, tool="bash"):
        if tool == "run_code":
            assert mode == FULL
            return started(dsh_patch(rules), rows=RUN_CODE_ROWS)
        dsh = started(dsh_patch(rules, tools="+meet")).plug(REFUSE_APPROVAL)
        dsh.switch_to(mode)
        return dsh

    return get


def attempt(dsh, tool, fields):
    """Return what became of the call, and its audit records."""
    name = uuid4().hex
    if tool == "edit":
        dsh.run(write(name, "not yet"))
    call = {
        "bash": bash(f"echo -n ran >> {name}", **fields),
        "write": write(name, "ran", **fields),
        "edit": edit(name, "not yet", "ran", **fields),
        "run_code": run_code(f"await {in_code(write(name, 'ran'))}", **fields),
    }[tool]
    said = dsh.read(call)
    if (dsh.workspace / name).exists() and dsh.text(name) == "ran":
        fate = "runs"
    else:
        assert said.startswith("Error: ")
        fate = "asks for approval" if call.id in dsh.notes else "rejected"
    return fate, [(r.outcome, r.rule, r.reason) for r in dsh.decisions() if r.call_id == call.id]


@pytest.mark.parametrize("rules", ["default", "all"])
@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.since((0, 2))] * (case["tool"] == "run_code"))
        for case in REPORTED
    ],
    ids=lambda case: case["case"],
)
def test_a_reported_call(dsh_for, case, rules):
    dsh = dsh_for(rules, case["session_mode"], case["tool"])
    fate, records = attempt(dsh, case["tool"], case["fields"])
    assert fate == case[f"{rules}_rules"]
    label = RULE_OR_REASON.get(case["case"])
    if fate == "asks for approval" or (IS_0_2 and label == "same-mode"):
        assert records == []
    elif fate == "runs":
        assert records == [("rescued", label, None)]
    elif label == "may-widen":
        is_unexplained = case["fields"]["sandbox_permissions"] == FULL
        assert records == [("declined", "unexplained-request" if is_unexplained else None, label)]
    else:
        assert records == [("declined", label, "rule-off")]


ABSENT = object()
NO_REQUEST = [ABSENT, None, " ", "None", "DEFAULT"]
UNLISTED = ["require_escalated", "DANGER-FULL-ACCESS", [FULL]]
REASONS = [ABSENT, None, "\ufeff ", "Needed.", 7]


@pytest.mark.parametrize("session", [CONFINED, FULL])
@pytest.mark.parametrize("tool", ["bash", "write"])
@pytest.mark.any_dsh
def test_with_all_rules_a_form_runs_if_and_only_if_it_cannot_widen(dsh_for, session, tool):
    dsh, calls, should_run = dsh_for("all", session), {}, set()
    for mode, reason in product([*NO_REQUEST, READ_ONLY, CONFINED, FULL, *UNLISTED], REASONS):
        given = {"sandbox_permissions": mode, "justification": reason}
        fields = {name: value for name, value in given.items() if value is not ABSENT}
        could_widen = session == CONFINED and mode in [FULL, *UNLISTED]
        name = uuid4().hex
        calls[name] = bash(f"touch {name}", **fields) if tool == "bash" else write(name, **fields)
        if not could_widen:
            should_run.add(name)
    dsh.run(list(calls.values()))
    ran = {path.name for path in dsh.workspace.iterdir()}
    assert [calls[name].arguments for name in ran ^ should_run] == []


def test_a_violation_of_another_argument_is_left_alone(dsh_for):
    fields = {"sandbox_permissions": None, "justification": None, "timeoutMs": None}
    fate, records = attempt(dsh_for("all", FULL), "bash", fields)
    assert (fate, records) == ("rejected", [("declined", None, "other-violations")])


def test_text_from_the_model_forges_no_record_and_breaks_no_pipe(dsh_for):
    for mode in ['x"}\n{"id":1,"action":"reissue"}\n\x1b[2J', "\ud83d", "é" * 100_000]:
        fate, records = attempt(
            dsh := dsh_for("all", CONFINED), "write", {"sandbox_permissions": mode}
        )
        assert (fate, records) == ("rejected", [("declined", None, "may-widen")])
    assert dsh.complaints == []
