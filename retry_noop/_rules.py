"""Which rejections may be retried, and why the others may not. Pure."""

from dataclasses import dataclass

from . import _rejections as dsh
from ._calls import MODE, ToolCall
from ._rejections import FULL_ACCESS, MODES, READ_ONLY

DEFAULT_RULES = ("same-mode", "narrower-mode")
RULES = (*DEFAULT_RULES, "blank-justification", "lone-justification", "no-request", "unlisted-mode")

_WORDS_FOR_NONE = ("", "null", "none", "default", "use_default")


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a rejection is, whatever the settings say: either a rule's case or a refusal."""

    rule: str | None = None
    refusal: str | None = None
    narrower: bool = False
    """The call asked for less than the session has, so a retry gives it more than it asked for."""
    session_mode: str | None = None


def judge(call: ToolCall, message: str | None) -> Verdict | None:
    """Classify an error. None means that the call was not rejected over the fields."""
    if message is None or not call.carries_escalation:
        return None
    fields, session = call.arguments, call.session_mode
    if named := dsh.mode_named_in(message, fields):
        if session not in (None, named):
            return Verdict(refusal="mode-mismatch", session_mode=session)
        return _compare(
            fields[MODE], named, "same-mode" if fields[MODE] == named else "narrower-mode"
        )
    if dsh.is_malformed_rejection(message, fields):
        return _judge_malformed(call)
    if dsh.names_other_violations(message, fields):
        return Verdict(refusal="other-violations", session_mode=session)
    if dsh.resembles_rejection(message):
        return Verdict(refusal="unknown-wording", session_mode=session)
    return None


def rules_needed(rule: str, narrower: bool) -> set[str]:
    return {rule, "narrower-mode"} if narrower else {rule}


def _judge_malformed(call: ToolCall) -> Verdict:
    requested, session = call.arguments.get(MODE), call.session_mode
    if MODE not in call.arguments:
        return Verdict("lone-justification", session_mode=session)
    if _means_none(requested):
        return Verdict("no-request", session_mode=session)
    if session is None or session not in MODES:
        return Verdict(refusal="session-mode-unknown", session_mode=session)
    if requested in MODES:
        rule = "unlisted-mode" if requested == READ_ONLY else "blank-justification"
        return _compare(str(requested), session, rule)
    if session == FULL_ACCESS:
        return Verdict("unlisted-mode", narrower=_may_be_narrower(requested), session_mode=session)
    return Verdict(refusal="may-widen", session_mode=session)


def _compare(requested: str, session: str, rule: str) -> Verdict:
    if MODES.index(requested) > MODES.index(session):
        return Verdict(refusal="may-widen", session_mode=session)
    return Verdict(rule, narrower=requested != session, session_mode=session)


def _means_none(requested: object) -> bool:
    if isinstance(requested, str):
        return requested.strip().lower() in _WORDS_FOR_NONE
    return requested is None


def _may_be_narrower(requested: object) -> bool:
    """Whether an unlisted request at full access could be a narrower mode, badly spelled."""
    if not isinstance(requested, str):
        return True
    return "".join(filter(str.isalpha, requested.lower())) in ("readonly", "workspacewrite")
