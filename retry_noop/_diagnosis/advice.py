"""From a home's setup and what its calls need, to one command. Pure."""

import json
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from .._policy.rules import ALL_RULES, DEFAULT_RULES, RULES, Rule
from .._policy.settings import DEFAULT_TOOLS, Settings, changed, is_tool_name
from .._shell import command
from .._trail.record import Record
from .findings import Diagnosis
from .setup import Setup

Verdict = Literal["nothing-to-rescue", "covered", "narrower-refused", "not-covered", "not-working"]
Options = dict[str, str | float]

_MENDED_BY_INSTALL = {"modules-missing", "worker-missing", "worker-exited", "worker-hung"}
_MENDED_BY_HAND = {"row-broken", "bad-settings"}


class Need(NamedTuple):
    """What one kind of rejected call needs."""

    rule: str
    narrower: bool = False
    tool: str | None = None
    refusal: str | None = None
    """Why it was declined, which is all that some copies show of their settings."""


class Advice(NamedTuple):
    verdict: Verdict
    rules: tuple[Rule, ...] = ()
    tools: tuple[str, ...] = ()
    """Those to add."""
    command: str | None = None
    options: Options | None = None
    """Those of the command, if it is an `install` for this very home."""
    refuses_narrower: bool = False
    """Some calls would need `narrower-mode`. It is never advised: only a choice turns it off."""


def need_of(record: Record) -> Need | None:
    """What would have rescued a call that the settings left out."""
    if record.rule and record.reason in ("rule-off", "tool-off", "may-widen"):
        return Need(record.rule, record.narrower, record.tool, record.reason)
    return None


def needs_of_the_next_call(setup: Setup) -> set[Need]:
    """A model that sends the fields goes on to other forms of them, which the defaults leave alone.

    Whoever has chosen other rules has decided for themselves.
    """
    is_unknown = setup.is_copy and not setup.settings
    if is_unknown or setup.chosen.rules != DEFAULT_RULES:
        return set()
    return {Need(rule) for rule in ALL_RULES}


def advise(diagnosis: Diagnosis, needs: Collection[Need]) -> Advice:
    setup = diagnosis.setup
    have_rules, have_tools = _in_place(setup, needs)
    known = [need for need in needs if _can_be_named(need)]
    allowed = [need for need in known if "narrower-mode" in have_rules or not need.narrower]

    needed_rules = {need.rule for need in allowed} - have_rules
    rules = tuple(rule for rule in RULES if rule in needed_rules)
    tools = tuple(sorted({need.tool.lower() for need in allowed if need.tool} - have_tools))
    is_uncovered = bool(rules or tools or (allowed and setup.is_absent))
    refuses_narrower = len(allowed) < len(known)
    verdict = _verdict(diagnosis, is_uncovered, refuses_narrower, bool(allowed))
    advice = Advice(verdict, rules, tools, refuses_narrower=refuses_narrower)

    faults = {finding.code for finding in diagnosis.standing}
    is_worn = bool(faults & _MENDED_BY_INSTALL) or setup.is_outdated
    must_renew = setup.mounted_by == "install" and is_worn
    if faults & _MENDED_BY_HAND or not (is_uncovered or must_renew):
        return advice

    options = _options(setup, rules, tools)
    if setup.mounted_by == "dsh_patch":
        arguments = (f"{name}={json.dumps(value)}" for name, value in options.items())
        return advice._replace(command=f"dsh_patch({', '.join(arguments)})")
    line = _install_with(options, setup)
    return advice._replace(command=line, options=None if setup.is_copy else options)


def install_command(setup: Setup) -> str:
    """The one that renews this home's install with its settings, or makes a first one."""
    if setup.row or setup.is_copy:
        return _install_with({}, setup)
    return _install_with(_spelled_out(setup.settings or Settings(ALL_RULES)), setup)


def _verdict(
    diagnosis: Diagnosis, is_uncovered: bool, refuses_narrower: bool, has_needs: bool
) -> Verdict:
    if diagnosis.standing:
        return "not-working"
    if is_uncovered:
        return "not-covered"
    if refuses_narrower:
        return "narrower-refused"
    return "covered" if has_needs else "nothing-to-rescue"


def _in_place(setup: Setup, needs: Collection[Need]) -> tuple[set[str], set[str]]:
    if setup.settings or not setup.is_copy:
        return set(map(str, setup.chosen.rules)), set(setup.chosen.tools)
    rules_off = {need.rule for need in needs if need.refusal == "rule-off"}
    tools_off = {need.tool.lower() for need in needs if need.tool and need.refusal == "tool-off"}
    return set(map(str, DEFAULT_RULES)) - rules_off, set(DEFAULT_TOOLS) - tools_off


def _can_be_named(need: Need) -> bool:
    """These names come out of logs, and end up in a command that the user will paste."""
    return need.rule in RULES and (need.tool is None or is_tool_name(need.tool.lower()))


def _options(setup: Setup, rules: Sequence[Rule], tools: Sequence[str]) -> Options:
    additions: Options = {}
    if rules:
        additions["rules"] = ",".join(f"+{rule}" for rule in with_all(rules, setup.chosen.rules))
    if tools:
        additions["tools"] = ",".join(f"+{tool}" for tool in tools)
    has_row_to_add_to = setup.mounted_by != "dsh_patch" and (setup.row or setup.is_copy)
    return additions if has_row_to_add_to else _spelled_out(changed(setup.chosen, additions))


def _install_with(options: Options, setup: Setup) -> str:
    words = ["install"]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    # The command for a copy is to be run on that home's own machine.
    return command(*words, home=None if setup.is_copy else setup.home)


def _spelled_out(wanted: Settings) -> Options:
    """Every setting that is not the default."""
    default = Settings()
    options: Options = {}
    if wanted.rules != default.rules:
        options["rules"] = ",".join(with_all(wanted.rules, ()))
    if wanted.tools != default.tools:
        options["tools"] = ",".join(wanted.tools)
    if wanted.max_trail_mb != default.max_trail_mb:
        options["max_trail_mb"] = wanted.max_trail_mb
    return options


def with_all(rules: Sequence[Rule], beside: Sequence[Rule]) -> list[str]:
    """Says `all` where that is shorter and means the same."""
    others = [rule for rule in rules if rule not in ALL_RULES]
    is_shorter = len(rules) - len(others) > 1 and {*rules, *beside}.issuperset(ALL_RULES)
    return ["all", *others] if is_shorter else list(rules)
