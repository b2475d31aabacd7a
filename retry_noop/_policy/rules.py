"""The names of the rules, and of the reasons for a call not being rescued."""

from typing import Literal, get_args

Rule = Literal[
    "same-mode",
    "narrower-mode",
    "blank-justification",
    "lone-justification",
    "no-request",
    "unlisted-mode",
    "unexplained-request",
    "no-sandbox",
]
RULES: tuple[Rule, ...] = get_args(Rule)
DEFAULT_RULES: tuple[Rule, ...] = ("same-mode", "narrower-mode")
NAMED_ONLY: dict[Rule, str] = {
    "unexplained-request": "runs a call that asks for a wider mode but gives no reason. The call "
    "stays confined to the session's sandbox, with less than it asked for",
    "no-sandbox": "runs a call that carries the fields in a DSH that has no sandbox. The call is "
    "unconfined, like every call there",
}
"""The rules that `all` leaves out, and what each does."""
ALL_RULES: tuple[Rule, ...] = tuple(rule for rule in RULES if rule not in NAMED_ONLY)

Bar = Literal["gates-saw-fields", "outranked", "arguments-locked", "mode-mismatch", "host-changed"]
"""Why the relay cannot retry a call that the rules cover."""
Refusal = Literal[
    "rule-off",
    "tool-off",
    "may-widen",
    "session-mode-unknown",
    "other-violations",
    "unknown-wording",
    Bar,
]
Reason = Literal[
    Refusal, "tool-error", "denied", "auto-review", "exception", "cancelled", "no-end-record"
]

TOOL_FAULTS = ("unknown-wording", "host-changed", "outranked", "arguments-locked")
"""To decline a listed tool's call for one of these is a fault of that tool."""

_MEANINGS: dict[Reason, str] = {
    "may-widen": "the call asked, or may have asked, for more access than the session has",
    "rule-off": "a rule that the call needs is off",
    "tool-off": "the tool is not among those to rescue",
    "session-mode-unknown": "the rule needs the session's mode, and the host gave none",
    "mode-mismatch": "the session's mode changed during the call",
    "other-violations": "other arguments were invalid too",
    "unknown-wording": "the error concerns the fields, but in words that no rule knows",
    "gates-saw-fields": "the gates judged the call with its fields, as they do during a fault",
    "outranked": "another plugin took the place in DSH's pipeline that a safe retry needs",
    "arguments-locked": "DSH or another plugin had made the call's arguments read-only",
    "host-changed": "the call failed one of the checks that a safe retry needs",
    "tool-error": "the call ended in an error of its own, and may have acted",
    "denied": "a gate, guard or wrapper ended the corrected call before the tool",
    "auto-review": "Auto review refused the corrected call, as it differed from the log",
    "exception": "the host raised an exception during the retry",
    "cancelled": "the turn was stopped, or DSH ended, before the call had ended",
    "no-end-record": "the retry began, and its process died before recording the end",
}
MEANINGS: dict[str, str] = {str(reason): words for reason, words in _MEANINGS.items()}
"""By any text, since a trail may hold the reasons of a later release."""


def rules_needed(rule: Rule, narrower: bool) -> set[Rule]:
    return {rule, "narrower-mode"} if narrower else {rule}
