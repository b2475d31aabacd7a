"""DSH's exact words when it rejects a call over the escalation fields."""

import re
from collections.abc import Mapping

from .._contract import MODES
from .calls import FIELDS, MODE, REASON

READ_ONLY, CONFINED, FULL_ACCESS = MODES

_INVALID_ARGUMENTS = "invalid arguments: "
_UNAVAILABLE_WHERE = (
    "in this composition (no sandboxing executor to escalate)",
    "in this composition (no sandboxing filesystem to escalate)",
    "for this PTC runtime",
)
"""How the shell tools, the file tools and `run_code` say that they have no sandbox."""
_MODE_UNAVAILABLE = [f"{MODE} is not available {where}" for where in _UNAVAILABLE_WHERE]
_FIELDS_UNAVAILABLE = [
    f"{_INVALID_ARGUMENTS}{MODE} and {REASON} are not available {where}"
    for where in _UNAVAILABLE_WHERE
]
"""The same after DSH 0.2.2-rc.2, which says it of either field."""
NO_SANDBOX = _FIELDS_UNAVAILABLE[0]
_BEFORE_IT_ACTS = re.compile(
    r"invalid \w+: |unknown tool |tool call aborted before dispatch$"
    r"|\w+ must be a non-empty string$|old_string and new_string must differ$"
)
_SYSTEM_ERROR = re.compile(r"E[A-Z0-9]+: ")
_QUOTED_OR_PATH = re.compile(r""""[^"]*"?|(?<!\w)'[^']*'?|\S*[/\\]\S*""")
# What JavaScript's trim() removes. Python's strip() has other ideas.
_WHITESPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def is_wider(requested: object, session: object) -> bool:
    """Whether both are listed modes, and the request is for the wider one."""
    return any(session == mode and requested in MODES[n + 1 :] for n, mode in enumerate(MODES))


def expected_rejection(fields: Mapping[str, object], session: str | None) -> str:
    """What DSH says to these fields if it rejects them."""
    return next(iter(malformed_rejections(fields)), _not_wider(fields.get(MODE), session))


def mode_named_in(message: str, fields: Mapping[str, object]) -> str | None:
    """The session's mode, if this is the "not strictly wider" rejection of the requested mode.

    The reason has no part in it, since another fix may have filled in a blank one.
    """
    requested = fields.get(MODE)
    if requested not in MODES:
        return None
    return next((mode for mode in MODES if message == _not_wider(requested, mode)), None)


def has_reason(fields: Mapping[str, object]) -> bool:
    reason = fields.get(REASON)
    return isinstance(reason, str) and bool(reason.strip(_WHITESPACE))


def malformed_rejections(fields: Mapping[str, object]) -> list[str]:
    """What DSH may say to these very fields before it compares any modes, the likeliest first."""
    rejections = []
    if violations := _schema_violations(fields):
        # DSH lists violations in the order of each tool's own schema.
        for order in (violations, violations[::-1]):
            rejections.append(_INVALID_ARGUMENTS + "; ".join(order))
    # A tool whose schema lacks the fields comes to this check whatever they hold.
    if rejection := _pairing_rejection(fields):
        rejections.append(rejection)
    return rejections


def _pairing_rejection(fields: Mapping[str, object]) -> str | None:
    if MODE not in fields:
        return f"invalid escalation: {REASON} is only valid together with {MODE}"
    if REASON not in fields:
        return f"invalid escalation: {MODE} requires a {REASON}"
    if fields[REASON] is None:
        return "Cannot read properties of null (reading 'trim')"
    if isinstance(fields[REASON], str) and not has_reason(fields):
        return f"invalid {REASON}: expected a non-empty sentence"
    return None


def lacks_sandbox(message: str, fields: Mapping[str, object]) -> bool:
    """Whether this is what a DSH with no sandbox says to these very fields."""
    return message in _FIELDS_UNAVAILABLE or (MODE in fields and message in _MODE_UNAVAILABLE)


def names_other_violations(message: str, fields: Mapping[str, object]) -> bool:
    """Whether an inexact message faults the fields along with other arguments."""
    listed = message.removeprefix(_INVALID_ARGUMENTS).split("; ")
    ours = _schema_violations(fields)
    return message.startswith(_INVALID_ARGUMENTS) and bool(ours) and set(ours) < set(listed)


def resembles_rejection(message: str, fields: Mapping[str, object]) -> bool:
    """Whether an inexact message is about the fields. Good for a record, never for a retry."""
    if message.startswith(_INVALID_ARGUMENTS):
        return any(f'"{name}"' in message for name in FIELDS)
    if message.startswith("sandbox escalation"):
        # A well-formed escalation that found no approver is not a fault of the fields.
        return "approval" not in message
    # With no sandbox the fields have no schema, and DSH trips over a reason that is no text.
    if message.endswith(f"{REASON}.trim is not a function"):
        return not isinstance(fields.get(REASON, ""), str)
    return message.startswith(
        ("invalid escalation", f"invalid {REASON}", "unsupported sandbox escalation", f"{MODE} ")
    )


def mentions_escalation(message: str, other_mode: object = None) -> bool:
    """Whether the first line speaks of the fields, or quotes that mode."""
    is_about_approval = message.startswith("approval for ") or is_unanswered_escalation(message)
    if is_about_approval or is_refused_escalation(message) or _SYSTEM_ERROR.match(message):
        return False
    first_line, _, _ = message.partition("\n")
    if any(f'"{word}"' in first_line for word in (*FIELDS, other_mode) if word):
        return True
    # An error may quote a command or a file's name, which can hold any word.
    own_words = _QUOTED_OR_PATH.sub("", first_line)
    return bool(re.search(f"{MODE}|{REASON}|escalat", own_words))


def precedes_any_effect(message: str) -> bool:
    """Whether one of DSH's tools says this before it looks at the fields."""
    return bool(_BEFORE_IT_ACTS.match(message))


def is_withheld_escalation(message: str, fields: Mapping[str, object]) -> bool:
    """What DSH says when the relay has cancelled a request for approval, or ended its dispatch."""
    mode = fields.get(MODE)
    return message in (
        f'approval for escalating to "{mode}" was cancelled',
        f'sandbox escalation to "{mode}" requires approval, but no approval channel is available',
    )


def is_refused_escalation(message: str) -> bool:
    """By the user, or by the approval policy `never`, which DSH reports in the same words."""
    return message.startswith("the user rejected escalating this ")


def is_unanswered_escalation(message: str) -> bool:
    """Nobody could be asked, as in a headless run."""
    return bool(re.match(r'sandbox escalation to "[\w-]+" requires approval, but ', message))


def is_auto_review_mismatch(message: str | None, tool: str) -> bool:
    """Whether Auto review refused a call only because it differs from the one in the log."""
    return message in [
        f'Auto review of tool "{tool}" failed; its body was not executed: auto-review: '
        f"the pending {kind} call disagrees with its logged action"
        for kind in ("native", "PTC")
    ]


def _not_wider(requested: object, session: str | None) -> str:
    current = f'this call\'s current "{session}" mode'
    return f'sandbox escalation to "{requested}" is not strictly wider than {current}'


def _schema_violations(fields: Mapping[str, object]) -> list[str]:
    violations = []
    for name in FIELDS:
        if name not in fields:
            continue
        if not isinstance(fields[name], str):
            violations.append(f'"{name}" must be a string')
        elif name == MODE and fields[name] not in MODES[1:]:
            violations.append(f'"{name}" must be one of ["workspace-write","danger-full-access"]')
    return violations
