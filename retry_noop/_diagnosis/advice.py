"""From a home's state and what its calls need, to one command. Pure."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Literal, NamedTuple

from .._policy.rules import ALL_RULES, DEFAULT_RULES, RULES, Rule
from .._policy.settings import DEFAULT_TOOLS, Settings, changed, is_tool_name
from .._shell import command
from .state import State

Verdict = Literal["nothing-to-rescue", "covered", "narrower-refused", "not-covered", "not-working"]

_MENDED_BY_INSTALL = ("modules-missing", "worker-missing", "worker-exited", "worker-hung")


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
    options: dict[str, str | float] | None = None
    """Those of the command, if it is an `install` for this very home."""
    refuses_narrower: bool = False
    """Some calls would need `narrower-mode`. It is never advised: only a choice turns it off."""


def advise(state: State, needs: Collection[Need]) -> Advice:
    have_rules, have_tools = _in_place(state, needs)
    known = [need for need in needs if _can_be_named(need)]
    met = [need for need in known if "narrower-mode" in have_rules or not need.narrower]
    rules = tuple(
        rule for rule in RULES if rule not in have_rules and any(n.rule == rule for n in met)
    )
    tools = tuple(sorted({need.tool.lower() for need in met if need.tool} - have_tools))
    is_uncovered = bool(rules or tools or (met and not state.mounted_by and not state.is_copy))
    refuses_narrower = len(met) < len(known)
    verdict = _verdict(state, is_uncovered, refuses_narrower, bool(met))
    advice = Advice(verdict, rules, tools, refuses_narrower=refuses_narrower)

    code = state.fault and state.fault.code
    must_renew = state.mounted_by == "install" and (state.is_outdated or code in _MENDED_BY_INSTALL)
    # No command gets past a row that has to be mended by hand.
    if code in ("row-broken", "bad-settings") or not (is_uncovered or must_renew):
        return advice
    return _with_command(advice, state)


def _verdict(state: State, is_uncovered: bool, refuses_narrower: bool, has_needs: bool) -> Verdict:
    if state.fault:
        return "not-working"
    if is_uncovered:
        return "not-covered"
    if refuses_narrower:
        return "narrower-refused"
    return "covered" if has_needs else "nothing-to-rescue"


def _in_place(state: State, needs: Collection[Need]) -> tuple[set[str], set[str]]:
    if state.settings or not state.is_copy:
        return set(map(str, state.chosen.rules)), set(state.chosen.tools)
    rules_off = {need.rule for need in needs if need.refusal == "rule-off"}
    tools_off = {need.tool.lower() for need in needs if need.tool and need.refusal == "tool-off"}
    return set(map(str, DEFAULT_RULES)) - rules_off, set(DEFAULT_TOOLS) - tools_off


def _can_be_named(need: Need) -> bool:
    """These names come out of logs, and end up in a command that the user will paste."""
    return need.rule in RULES and (need.tool is None or is_tool_name(need.tool.lower()))


def _with_command(advice: Advice, state: State) -> Advice:
    lists = {"rules": _with_all(advice.rules, state.chosen.rules), "tools": list(advice.tools)}
    options: dict[str, str | float] = {
        name: ",".join(f"+{item}" for item in items) for name, items in lists.items() if items
    }
    # With no row to add to, the command has to spell every setting that is not the default.
    if state.mounted_by == "dsh_patch" or not (state.row or state.is_copy):
        options = dict(_spelled(changed(state.chosen, options)))
    if state.mounted_by == "dsh_patch":
        arguments = (f"{name}={json.dumps(value)}" for name, value in options.items())
        return advice._replace(command=f"dsh_patch({', '.join(arguments)})")
    flags = (w for name, v in options.items() for w in (f"--{name.replace('_', '-')}", str(v)))
    if state.is_copy:
        return advice._replace(command=command("install", *flags))
    return advice._replace(command=command("install", *flags, home=state.home), options=options)


def _spelled(wanted: Settings) -> Iterable[tuple[str, str | float]]:
    lists = {"rules": ",".join(_with_all(wanted.rules, ())), "tools": ",".join(wanted.tools)}
    for name, value in asdict(wanted).items():
        if value != getattr(Settings(), name):
            yield name, lists.get(name, value)


def _with_all(rules: Sequence[Rule], beside: Sequence[Rule]) -> list[str]:
    """Says `all` where that is shorter and means the same."""
    others = [rule for rule in rules if rule not in ALL_RULES]
    is_shorter = len(rules) - len(others) > 1 and {*rules, *beside}.issuperset(ALL_RULES)
    return ["all", *others] if is_shorter else list(rules)
