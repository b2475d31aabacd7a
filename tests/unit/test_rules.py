import pytest
from hypothesis import given
from hypothesis import strategies as st

from retry_noop import ToolCall
from retry_noop._rules import judge

from ..calls import CONFINED, FULL, NARROWER, READ_ONLY, asking, not_wider

WIDTH = {READ_ONLY: 0, CONFINED: 1, FULL: 2}
NOT_A_STRING = '"sandbox_permissions" must be a string'
NOT_LISTED = '"sandbox_permissions" must be one of ["workspace-write","danger-full-access"]'
BAD_REASON = '"justification" must be a string'
NO_REASON = "invalid escalation: sandbox_permissions requires a justification"
MESSAGES = [
    *(not_wider(requested, session) for requested in WIDTH for session in WIDTH),
    NO_REASON,
    "invalid justification: expected a non-empty sentence",
    "invalid escalation: justification is only valid together with sandbox_permissions",
    *(f"invalid arguments: {violation}" for violation in (NOT_A_STRING, NOT_LISTED, BAD_REASON)),
    *(f"invalid arguments: {mode}; {BAD_REASON}" for mode in (NOT_A_STRING, NOT_LISTED)),
]

modes = st.sampled_from(list(WIDTH))
anything = st.none() | st.booleans() | st.integers() | st.text() | st.lists(modes)
words = st.sampled_from(["", " ", "None", "use_default", "require_escalated", FULL.upper()])
fields = st.fixed_dictionaries(
    {},
    optional={
        "sandbox_permissions": modes | words | anything,
        "justification": st.just("Needed.") | words | anything,
    },
)
calls = st.builds(ToolCall, st.just("bash"), fields, session_mode=modes | st.none() | words)


def retried(call, messages=MESSAGES):
    verdicts = ((message, judge(call, message)) for message in messages)
    return {message: verdict for message, verdict in verdicts if verdict and verdict.rule}


@given(calls)
def test_no_message_makes_a_rule_retry_a_request_wider_than_the_session(call):
    requested = call.arguments.get("sandbox_permissions")
    if requested is None or str(requested).strip().lower() in (
        ("", "null", "none", "default", "use_default")
    ):
        return
    # A word that nobody knows could mean the widest mode.
    width = WIDTH.get(str(requested), WIDTH[FULL])
    for message in retried(call):
        named = [mode for mode in WIDTH if message.endswith(f'"{mode}" mode')]
        sessions = [mode for mode in (call.session_mode, *named) if mode is not None]
        assert sessions
        assert all(width <= WIDTH[session] for session in sessions)


@given(calls, st.text(min_size=1))
def test_no_rule_matches_part_of_a_message(call, extra):
    for message in retried(call):
        assert not retried(call, [message + extra, extra + message, message[:-1], message.upper()])


@given(st.text(), modes)
def test_a_call_without_the_fields_is_never_judged(name, mode):
    call = ToolCall("bash", {f"x{name}": mode}, session_mode=mode)
    assert [judge(call, message) for message in MESSAGES] == [None] * len(MESSAGES)


@given(fields)
def test_with_all_rules_every_form_has_a_rule_at_full_access(fields):
    assert bool(retried(ToolCall("bash", fields, session_mode=FULL))) == bool(fields)


@pytest.mark.parametrize(
    ("fields", "session", "message", "refusal"),
    [
        ({"sandbox_permissions": CONFINED}, None, NO_REASON, "session-mode-unknown"),
        (asking(READ_ONLY), "jail", f"invalid arguments: {NOT_LISTED}", "session-mode-unknown"),
        (NARROWER, READ_ONLY, not_wider(CONFINED, FULL), "mode-mismatch"),
        (asking(FULL), None, not_wider(FULL, CONFINED), "may-widen"),
        (NARROWER, FULL, "sandbox escalation is pointless here", "unknown-wording"),
        (asking("x"), FULL, f'invalid arguments: {NOT_LISTED}; "x" is odd', "other-violations"),
    ],
)
def test_a_refusal_names_its_reason(fields, session, message, refusal):
    verdict = judge(ToolCall("bash", fields, session_mode=session), message)
    assert (verdict.rule, verdict.refusal) == (None, refusal)
