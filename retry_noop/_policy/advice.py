"""From some settings and what their calls need, to the settings that would cover those calls."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .rules import ALL_RULES, DEFAULT_RULES, RULES, Rule
from .settings import Settings, changed, is_tool_name

Options = dict[str, str | float]
"""Settings by name, as `install` and `dsh_patch` take them."""


class Need(NamedTuple):
    """What one kind of rejected call needs."""

    rule: str
    narrower: bool = False
    tool: str | None = None


class Gap(NamedTuple):
    """What some settings lack."""

    rules: tuple[Rule, ...] = ()
    tools: tuple[str, ...] = ()
    refuses_narrower: bool = False
    """Some calls would need `narrower-mode`. It is never advised: only a choice turns it off."""

    @property
    def is_open(self) -> bool:
        return bool(self.rules or self.tools)


def gap_in(settings: Settings, needs: Collection[Need], expects_more: bool = False) -> Gap:
    """`expects_more` says that the model may go on to other forms of the fields."""
    # Whoever has chosen other rules than the default has decided for themselves.
    if expects_more and settings.rules == DEFAULT_RULES:
        needs = [*needs, *map(Need, ALL_RULES)]
    known = [need for need in needs if _can_be_named(need)]
    allowed = [need for need in known if "narrower-mode" in settings.rules or not need.narrower]
    missing_rules = {need.rule for need in allowed}.difference(settings.rules)
    missing_tools = {need.tool.lower() for need in allowed if need.tool} - {*settings.tools}
    return Gap(
        tuple(rule for rule in RULES if rule in missing_rules),
        tuple(sorted(missing_tools)),
        refuses_narrower=len(allowed) < len(known),
    )


def additions_to(settings: Settings, gap: Gap) -> Options:
    """For a row, which keeps whatever these leave out."""
    options: Options = {}
    if gap.rules:
        options["rules"] = ",".join(f"+{rule}" for rule in with_all(gap.rules, settings.rules))
    if gap.tools:
        options["tools"] = ",".join(f"+{tool}" for tool in gap.tools)
    return options


def spelled_out(settings: Settings, gap: Gap) -> Options:
    """Every setting that is not the default, once the gap is closed."""
    wanted = changed(settings, additions_to(settings, gap))
    default = Settings()
    options: Options = {}
    if wanted.rules != default.rules:
        options["rules"] = ",".join(with_all(wanted.rules))
    if wanted.tools != default.tools:
        options["tools"] = ",".join(wanted.tools)
    if wanted.max_trail_mb != default.max_trail_mb:
        options["max_trail_mb"] = wanted.max_trail_mb
    return options


def install_words(options: Options) -> list[str]:
    words = ["install"]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    return words


def dsh_patch_call(options: Options) -> str:
    arguments = (f"{name}={json.dumps(value)}" for name, value in options.items())
    return f"dsh_patch({', '.join(arguments)})"


def with_all(rules: Sequence[Rule], beside: Sequence[Rule] = ()) -> list[str]:
    """Says `all` where that is shorter and means the same."""
    others = [rule for rule in rules if rule not in ALL_RULES]
    is_shorter = len(rules) - len(others) > 1 and {*rules, *beside}.issuperset(ALL_RULES)
    return ["all", *others] if is_shorter else list(rules)


def _can_be_named(need: Need) -> bool:
    """These names come out of logs, and end up in a command that the user will paste."""
    return need.rule in RULES and (need.tool is None or is_tool_name(need.tool.lower()))
