"""Every form of the fields, in every mode, under every choice of rules."""

from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retry_noop import Settings, ToolCall
from retry_noop._policy.calls import PossiblyUnconfinedCall
from retry_noop._policy.decision import Decision, decide, decide_reworded, forecast
from retry_noop._policy.rules import RULES

from ..calls import CONFINED, FULL, NARROWER, READ_ONLY, asking, not_wider

pytestmark = pytest.mark.any_os

NOT_A_STRING = '"sandbox_permissions" must be a string'
NOT_LISTED = '"sandbox_permissions" must be one of ["workspace-write","danger-full-access"]'
BAD_REASON = '"justification" must be a string'
BLANK_REASON = "invalid justification: expected a non-empty sentence"
NO_REASON = "invalid escalation: sandbox_permissions requires a justification"
NO_MODE = "invalid escalation: justification is only valid together with sandbox_permissions"

GONE = object()
REQUESTS = {
    "missing": [GONE],
    "nothing": [None, "", " ", "null", "None", " DEFAULT ", "use_default"],
    "read-only": [READ_ONLY],
    "confined": [CONFINED],
    "full": [FULL],
    "misspelt": ["Workspace_Write", "readonly", 3, [FULL], False],
    "unknown": ["require_escalated", FULL.upper(), "none at all"],
}
REASONS = {"given": ["Why.", "\x1f"], "blank": [GONE, None, "", " \n\ufeff"], "odd": [3, {}]}
REASONS["any"] = [reason for reasons in REASONS.values() for reason in reasons]
SESSIONS = [READ_ONLY, CONFINED, FULL, None]
# A cell is a rule, with < if the call asked for less than the session has, or ! and a refusal.
# A host that gives no mode is at full access.
TABLE = """
    request   reason  read-only     confined    full        (not given)
    missing   any     lone          lone        lone        lone
    nothing   any     no-request    no-request  no-request  no-request
    read-only any     unlisted      unlisted<   unlisted<   !session
    confined  given   !may-widen    same        narrower<   narrower<
    confined  blank   unexplained   blank       blank<      !session
    confined  odd     !may-widen    blank       blank<      !session
    full      given   !may-widen    !may-widen  same        same
    full      blank   unexplained   unexplained blank       !session
    full      odd     !may-widen    !may-widen  blank       !session
    misspelt  any     !may-widen    !may-widen  unlisted<   !session
    unknown   any     !may-widen    !may-widen  unlisted    !session
"""
CELLS = [
    (request, reason, session, cell)
    for request, reason, *cells in map(str.split, TABLE.strip().splitlines()[1:])
    for session, cell in zip(SESSIONS, cells, strict=True)
]
EVERY_RULE = Settings(RULES)
CHOICES = [Settings(rules) for n in range(1, 8) for rules in combinations(RULES[:7], n)]


def forms(request, reason):
    for values in product(REQUESTS[request], REASONS[reason]):
        pairs = zip(["sandbox_permissions", "justification"], values, strict=True)
        if fields := {name: value for name, value in pairs if value is not GONE}:
            yield fields


def dsh_says(fields, session):
    """tests/runtime/test_reported_calls.py sends such forms to the real DSH."""
    mode, reason = fields.get("sandbox_permissions", FULL), fields.get("justification", "")
    violations = [
        *[NOT_LISTED if isinstance(mode, str) else NOT_A_STRING] * (mode not in [CONFINED, FULL]),
        *[BAD_REASON] * (not isinstance(reason, str)),
    ]
    if violations:
        return f"invalid arguments: {'; '.join(violations)}"
    if len(fields) == 1:
        return NO_MODE if "justification" in fields else NO_REASON
    return not_wider(mode, session or FULL) if reason.strip(" \n\ufeff") else BLANK_REASON


def with_no_schema_dsh_says(fields):
    if len(fields) == 1:
        return NO_MODE if "justification" in fields else NO_REASON
    return BLANK_REASON if fields["justification"] in ("", " \n\ufeff") else None


def expected(cell, settings):
    """The rule and the refusal."""
    if cell.startswith("!"):
        return None, "may-widen" if cell == "!may-widen" else "session-mode-unknown"
    [rule] = [rule for rule in RULES if rule.startswith(cell.rstrip("<"))]
    if rule == "unexplained-request" and rule not in settings.rules:
        return rule, "may-widen"
    is_on = rule in settings.rules and ("narrower-mode" in settings.rules or "<" not in cell)
    return rule, None if is_on else "rule-off"


def test_the_table_has_a_row_for_every_form():
    rows = {(request, reason) for request, reason, _, _ in CELLS}
    for request, reason in product(REQUESTS, ["given", "blank", "odd"]):
        assert len(rows & {(request, reason), (request, "any")}) == 1


@pytest.mark.parametrize(("request_", "reason", "session", "cell"), CELLS)
def test_the_decision_and_its_forecast(request_, reason, session, cell):
    for fields, settings in product(forms(request_, reason), CHOICES):
        call = ToolCall("Bash", {"command": "ls", **fields}, session_mode=session)
        error = dsh_says(fields, session)
        mode = session or (FULL if "wider" in error else None)
        decision = Decision(*expected(cell, settings), "<" in cell, cell == "unexplained", mode)
        assert decide(call, error, settings) == decision, (fields, settings)
        can_tell = decision.refusal is None and mode == session
        assert forecast(call, settings) == (decision if can_tell else None), (fields, settings)


@pytest.mark.parametrize(("request_", "reason", "session", "cell"), CELLS)
def test_only_the_message_for_those_very_fields_and_a_listed_tool(request_, reason, session, cell):
    for fields in forms(request_, reason):
        call, error = ToolCall("bash", fields, session_mode=session), dsh_says(fields, session)
        inexact = [f"{error} ", f"Error: {error}", error[:-1], error.upper(), "", None]
        others = [m for m in MESSAGES if m != error and (session or "wider" not in m)]
        others = [m for m in others if not m.startswith(f'sandbox escalation to "{READ_ONLY}"')]
        # Another fix may fill in the reason, and DSH then compares the modes.
        filled_in = not_wider(fields.get("sandbox_permissions"), session)
        # And a tool whose schema lacks the fields only checks that they come as a pair.
        others = [m for m in others if m not in (filled_in, with_no_schema_dsh_says(fields))]
        assert retried(call, inexact + others) == []
        unlisted = decide(call, error, Settings(RULES, "write"))
        assert unlisted.refusal == (expected(cell, EVERY_RULE)[1] or "tool-off")


WIDTH = {READ_ONLY: 0, CONFINED: 1, FULL: 2}
MESSAGES = [
    *(not_wider(requested, session) for requested in WIDTH for session in WIDTH),
    *(NO_REASON, BLANK_REASON, NO_MODE),
    *(f"invalid arguments: {violation}" for violation in (NOT_A_STRING, NOT_LISTED, BAD_REASON)),
    *(f"invalid arguments: {mode}; {BAD_REASON}" for mode in (NOT_A_STRING, NOT_LISTED)),
]
modes = st.sampled_from(list(WIDTH))
anything = modes | st.none() | st.booleans() | st.integers() | st.text() | st.lists(modes)
calls = st.builds(
    ToolCall,
    st.just("bash"),
    st.fixed_dictionaries({"sandbox_permissions": anything}, optional={"justification": anything}),
    session_mode=modes | st.none() | st.text(),
)


def retried(call, messages, settings=EVERY_RULE):
    return [m for m in messages if (made := decide(call, m, settings)) and not made.refusal]


@given(calls)
def test_with_all_no_message_brings_a_retry_of_a_request_wider_than_the_session(call):
    requested = str(call.arguments["sandbox_permissions"])
    if requested.strip().lower() in ("", "null", "none", "default", "use_default"):
        return
    for message in retried(call, MESSAGES, Settings("all")):
        named = [mode for mode in WIDTH if message.endswith(f'"{mode}" mode')]
        sessions = [mode for mode in (call.session_mode, *named) if mode is not None]
        assert sessions
        # A word that nobody knows could mean the widest mode.
        assert all(WIDTH.get(requested, WIDTH[FULL]) <= WIDTH[session] for session in sessions)


def test_a_call_without_the_fields_is_never_judged():
    call = ToolCall("bash", {"Justification": "Why.", "sandbox": FULL}, session_mode=FULL)
    assert {decide(call, message, EVERY_RULE) for message in MESSAGES} == {None}
    assert forecast(call, EVERY_RULE) is None


@pytest.mark.parametrize(
    ("fields", "session", "message", "refusal"),
    [
        (asking(READ_ONLY), "jail", f"invalid arguments: {NOT_LISTED}", "session-mode-unknown"),
        (NARROWER, READ_ONLY, not_wider(CONFINED, FULL), "mode-mismatch"),
        (asking(FULL), None, not_wider(FULL, CONFINED), "may-widen"),
        (NARROWER, FULL, "sandbox escalation is pointless here", "unknown-wording"),
        (NARROWER, FULL, 'unsupported sandbox escalation from "a" to "b"', "unknown-wording"),
        (NARROWER, FULL, 'invalid arguments: "justification" is too long', "unknown-wording"),
        (asking("x"), FULL, f'invalid arguments: {NOT_LISTED}; "x" is odd', "other-violations"),
    ],
)
def test_a_refusal_names_its_reason(fields, session, message, refusal):
    decision = decide(ToolCall("bash", fields, session_mode=session), message, EVERY_RULE)
    assert (decision.rule, decision.refusal) == (None, refusal)


@pytest.mark.parametrize(
    "message",
    ["no such file", 'invalid arguments: "x" is odd', "sandbox escalation needs an approval"],
)
def test_another_error_is_no_decision(message):
    assert decide(ToolCall("bash", NARROWER, session_mode=FULL), message, EVERY_RULE) is None


NO_SANDBOX = (
    "sandbox_permissions is not available in this composition (no sandboxing %s to escalate)"
)


@pytest.mark.parametrize("part", ["executor", "filesystem"])
@pytest.mark.parametrize(
    ("mode", "narrower"), [(FULL, False), (None, False), (CONFINED, True), ("Read_Only", True)]
)
def test_no_sandbox_is_on_only_when_named(part, mode, narrower):
    call, error = ToolCall("bash", asking(mode), session_mode=FULL), NO_SANDBOX % part
    for rules, is_on in [("all", False), ("no-sandbox", not narrower), ("all,no-sandbox", True)]:
        decision = decide(call, error, Settings(rules))
        assert decision == Decision(
            "no-sandbox", None if is_on else "rule-off", narrower, False, FULL
        )
    assert bool(forecast(call, Settings("no-sandbox"))) == (not narrower)
    assert retried(call, [f"{error}.", NO_SANDBOX % "network"]) == []
    assert retried(ToolCall("bash", {"justification": "Why."}), [error]) == []


def test_no_sandbox_never_hides_a_real_escalation_from_the_gates():
    assert forecast(ToolCall("bash", asking(FULL), session_mode=CONFINED), EVERY_RULE) is None


def test_a_plugins_tool_may_offer_read_only_and_then_reject_it():
    call = ToolCall("bash", asking(READ_ONLY))
    assert decide(call, not_wider(READ_ONLY, READ_ONLY), EVERY_RULE).rule == "same-mode"
    assert decide(call, not_wider(READ_ONLY, FULL), EVERY_RULE).rule == "narrower-mode"


def test_violations_may_come_in_either_order():
    call = ToolCall("bash", {"sandbox_permissions": None, "justification": None})
    assert retried(call, [f"invalid arguments: {BAD_REASON}; {NOT_A_STRING}"])


@pytest.mark.parametrize("reason", [{}, {"justification": " "}, {"justification": None}])
def test_a_reason_that_another_fix_filled_in_is_still_a_blank_one(reason):
    call = ToolCall("bash", {"sandbox_permissions": CONFINED, **reason}, session_mode=FULL)
    for rules, refusal in [
        ("all", None),
        ("default", "rule-off"),
        ("all,-narrower-mode", "rule-off"),
    ]:
        decision = decide(call, not_wider(CONFINED, FULL), Settings(rules))
        assert decision == Decision("blank-justification", refusal, True, False, FULL)


@pytest.mark.parametrize(
    "where",
    [
        "in this composition (no sandboxing executor to escalate)",
        "in this composition (no sandboxing filesystem to escalate)",
        "for this PTC runtime",
    ],
)
@pytest.mark.parametrize(
    "words",
    [
        "sandbox_permissions is not available",
        "invalid arguments: sandbox_permissions and justification are not available",
    ],
)
def test_every_tool_and_release_has_its_own_words_for_no_sandbox(words, where):
    decision = decide(ToolCall("write", asking(FULL)), f"{words} {where}", EVERY_RULE)
    assert decision == Decision("no-sandbox", session_mode=FULL)


@pytest.mark.parametrize(("request_", "reason"), list(product(REQUESTS, ["given", "blank"])))
def test_a_tool_that_may_be_unconfined_never_runs_a_request_for_confinement(request_, reason):
    settings = Settings([rule for rule in RULES if rule != "narrower-mode"])
    for fields in forms(request_, reason):
        call = PossiblyUnconfinedCall("bash", fields, session_mode=CONFINED)
        decision = forecast(call, settings)
        if request_ in ("read-only", "confined", "misspelt"):
            assert decision is None
        elif decision:
            assert decision.session_mode in (None, FULL)


def test_a_tool_that_only_hides_the_fields_keeps_its_escalations_and_its_known_mode():
    real = PossiblyUnconfinedCall("bash", asking(FULL), session_mode=CONFINED)
    assert forecast(real, EVERY_RULE) is None
    needless = PossiblyUnconfinedCall("bash", asking(CONFINED), session_mode=CONFINED)
    decision = decide(needless, not_wider(CONFINED, CONFINED), Settings("same-mode"))
    assert decision == Decision("same-mode", session_mode=CONFINED)


@pytest.mark.parametrize(
    ("message", "is_reworded"),
    [
        ("A justification must not be empty.", True),
        ('the argument "sandbox_permissions" is not needed', True),
        (f"{not_wider(CONFINED, FULL)}; omit it, no approval is needed", True),
        (f'requested sandbox mode "{CONFINED}" does not widen the current mode', True),
        ('cannot edit "my justification.md": not found', False),
        ("ENAMETOOLONG: name too long, open '/a/it's an escalation plan'", False),
        ("The argument must have no null bytes. Received 'echo an escalation...", False),
        ("file access denied\n[sandbox: escalation available]", False),
        (f'approval for escalating to "{CONFINED}" was cancelled', False),
        (f'sandbox mode "{FULL}" cannot be had on this host', False),
    ],
)
def test_which_unknown_errors_are_about_the_fields(message, is_reworded):
    call = ToolCall("write", NARROWER, session_mode=FULL)
    assert bool(decide_reworded(call, message)) == is_reworded
