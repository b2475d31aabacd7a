"""From a call, its error and the settings to a decision. Pure."""

from dataclasses import dataclass, replace

from .._contract import MODES, WORDS_FOR_NONE
from . import rejections as dsh
from .calls import MODE, REASON, PossiblyUnconfinedCall, ToolCall
from .rejections import FULL_ACCESS, READ_ONLY
from .rules import Refusal, Rule, rules_needed
from .settings import DEFAULT_TOOLS, Settings


@dataclass(frozen=True, slots=True)
class Decision:
    rule: Rule | None = None
    """The rule whose case this is, on or off."""
    refusal: Refusal | None = None
    """Why the call may not be retried. None means that it may."""
    narrower: bool = False
    """The call asked for less than the session has, so a retry gives it more than it asked for."""
    unexplained: bool = False
    """The call asked for more than the session has, and gave no reason."""
    session_mode: str | None = None


def decide(call: ToolCall, error: str | None, settings: Settings) -> Decision | None:
    """None means that the call was not rejected over the fields."""
    if error is None or not call.carries_escalation or not (case := _classify(call, error)):
        return None
    if case.rule is None:
        return case
    if case.unexplained and case.rule not in settings.rules:
        return replace(case, refusal="may-widen")
    if call.tool.lower() not in settings.tools:
        return replace(case, refusal="tool-off")
    if not rules_needed(case.rule, case.narrower).issubset(settings.rules):
        return replace(case, refusal="rule-off")
    return case


def forecast(call: ToolCall, settings: Settings) -> Decision | None:
    """The decision to retry that DSH's rejection would bring, or None if it would bring none."""
    rejections = [_expected(call)]
    # Only at full access, or with a request that is no wider, can this hide no real escalation.
    if call.session_mode == FULL_ACCESS or isinstance(call, PossiblyUnconfinedCall):
        rejections.append(dsh.NO_SANDBOX)
    for rejection in rejections:
        decision = decide(unanswered(call), rejection, settings)
        if decision and not decision.refusal:
            return decision
    return None


def forecast_rejection(call: ToolCall, decision: Decision) -> str:
    """The words on which a forecast rests."""
    return dsh.NO_SANDBOX if decision.rule == "no-sandbox" else _expected(call)


def unanswered(call: ToolCall) -> ToolCall:
    """The call, for judging an error that its tool has not really given."""
    if isinstance(call, PossiblyUnconfinedCall):
        return replace(call, has_answered=False)
    return call


def case_of(call: ToolCall) -> Decision | None:
    """What the fields are, whatever the settings, and whether or not DSH rejects them."""
    return _classify(unanswered(call), _expected(call))


def decide_reworded(call: ToolCall, error: str | None) -> Decision | None:
    """For needless fields that one of DSH's tools has faulted, in words that no rule knows."""
    # The error of a program may quote a rejection from inside it.
    if error is None or call.tool.lower() not in DEFAULT_TOOLS or call.tool == "run_code":
        return None
    case = case_of(call)
    if not case or not case.rule or case.unexplained:
        return None
    # The sandbox's own errors name the session's mode, so only another mode is a sign.
    requested = call.arguments.get(MODE)
    other_mode = requested if requested in MODES and requested != call.session_mode else None
    if not dsh.mentions_escalation(error, other_mode):
        return None
    return Decision(refusal="unknown-wording", session_mode=case.session_mode)


def decide_accepted(call: ToolCall, error: str | None) -> Decision | None:
    """For a call that no known rejection ended. Only a narrower request is worth a record."""
    if not (case := case_of(call)) or not case.narrower:
        return None
    if error is None:
        return case
    # The error of another plugin's tool may be its own way to reject the fields.
    if call.tool.lower() not in DEFAULT_TOOLS or dsh.precedes_any_effect(error):
        return None
    return case


def decide_unseen(call: ToolCall, error: str | None) -> Decision | None:
    """For a wider request that no gate saw, and that another fix got past DSH's rejection."""
    if not (case := case_of(call)) or not case.unexplained:
        return None
    if error is None:
        return case
    return replace(case, refusal="may-widen") if dsh.is_refused_escalation(error) else None


def rejection_behind(call: ToolCall, error: str) -> str:
    """For a call whose escalation the relay itself has withheld, so that nobody was asked.

    A fix that fills in a blank reason inside the tool gets DSH that far, past its own rejection.
    """
    case = case_of(call)
    is_hidden = case and case.unexplained and dsh.is_withheld_escalation(error, call.arguments)
    return _expected(call) if is_hidden else error


def _expected(call: ToolCall) -> str:
    return dsh.expected_rejection(call.arguments, call.session_mode)


def _classify(call: ToolCall, error: str) -> Decision | None:
    if dsh.lacks_sandbox(error, call.arguments):
        return _classify_no_sandbox(call)
    named_mode = dsh.mode_named_in(error, call.arguments)
    case = _classify_not_wider(call, named_mode) if named_mode else _classify_other(call, error)
    if not case or not isinstance(call, PossiblyUnconfinedCall):
        return case
    # Only a tool with a sandbox names its mode.
    if named_mode and call.has_answered:
        return case
    # A retry may run with full access, so a request for anything less counts as narrower.
    narrower = case.rule is not None and _may_ask_for_confinement(call)
    return replace(case, narrower=narrower, session_mode=None)


def _classify_not_wider(call: ToolCall, named_mode: str) -> Decision:
    if call.session_mode not in (None, named_mode):
        return Decision(refusal="mode-mismatch", session_mode=call.session_mode)
    requested = call.arguments[MODE]
    if not dsh.has_reason(call.arguments):
        return _compare(requested, named_mode, _rule_for_no_reason(requested))
    if requested == named_mode:
        return _compare(requested, named_mode, "same-mode")
    return _compare(requested, named_mode, "narrower-mode")


def _classify_no_sandbox(call: ToolCall) -> Decision:
    # Had its tool only hidden the fields, this would have been a real escalation. So it is never
    # corrected, and no rule can rescue it.
    is_wider = dsh.is_wider(call.arguments.get(MODE), call.session_mode)
    if is_wider and isinstance(call, PossiblyUnconfinedCall):
        return Decision(refusal="may-widen", session_mode=FULL_ACCESS)
    return Decision("no-sandbox", narrower=_may_ask_for_confinement(call), session_mode=FULL_ACCESS)


def _classify_other(call: ToolCall, error: str) -> Decision | None:
    fields = call.arguments
    if error in dsh.malformed_rejections(fields):
        return _classify_malformed(call)
    if dsh.names_other_violations(error, fields):
        return Decision(refusal="other-violations", session_mode=call.session_mode)
    if dsh.resembles_rejection(error, fields):
        return Decision(refusal="unknown-wording", session_mode=call.session_mode)
    return None


def _classify_malformed(call: ToolCall) -> Decision:
    requested, session = call.arguments.get(MODE), call.session_mode
    if MODE not in call.arguments:
        return Decision("lone-justification", session_mode=session)
    if _means_none(requested):
        return Decision("no-request", session_mode=session)
    if session is None or session not in MODES:
        return Decision(refusal="session-mode-unknown", session_mode=session)
    if dsh.is_wider(requested, session) and isinstance(call.arguments.get(REASON), str | None):
        return Decision("unexplained-request", unexplained=True, session_mode=session)
    if requested in MODES:
        return _compare(requested, session, _rule_for_no_reason(requested))
    if session == FULL_ACCESS:
        return Decision("unlisted-mode", narrower=_may_be_narrower(requested), session_mode=session)
    return Decision(refusal="may-widen", session_mode=session)


def _rule_for_no_reason(requested: object) -> Rule:
    return "unlisted-mode" if requested == READ_ONLY else "blank-justification"


def _compare(requested: object, session: str, rule: Rule) -> Decision:
    if dsh.is_wider(requested, session):
        return Decision(refusal="may-widen", session_mode=session)
    return Decision(rule, narrower=requested != session, session_mode=session)


def _may_ask_for_confinement(call: ToolCall) -> bool:
    requested = call.arguments.get(MODE)
    return not _means_none(requested) and _may_be_narrower(requested)


def _means_none(requested: object) -> bool:
    if isinstance(requested, str):
        return requested.strip().lower() in WORDS_FOR_NONE
    return requested is None


def _may_be_narrower(requested: object) -> bool:
    """Whether an unlisted request at full access could be a narrower mode, badly spelled."""
    if not isinstance(requested, str):
        return True
    return "".join(filter(str.isalpha, requested.lower())) in ("readonly", "workspacewrite")
