"""From a home's setup and what its calls need, to one command. Pure."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from .._policy.advice import (
    Gap,
    Need,
    Options,
    additions_to,
    dsh_patch_call,
    gap_in,
    install_words,
    spelled_out,
)
from .._policy.rules import ALL_RULES, DEFAULT_RULES, Rule
from .._policy.settings import DEFAULT_TOOLS, Settings
from .._shell import command
from .findings import Diagnosis
from .setup import Setup

Verdict = Literal["nothing-to-rescue", "covered", "narrower-refused", "not-covered", "not-working"]

_MENDED_BY_INSTALL = {"modules-missing", "worker-missing", "worker-exited", "worker-hung"}
_MENDED_BY_HAND = {"row-broken", "bad-settings"}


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
    gap = gap_in(*_in_place(setup, needs), needs)
    is_uncovered = gap.is_open or bool(needs and setup.is_absent)
    verdict = _verdict(diagnosis, is_uncovered, gap.refuses_narrower, bool(needs))
    advice = Advice(verdict, gap.rules, gap.tools, refuses_narrower=gap.refuses_narrower)

    faults = {finding.code for finding in diagnosis.standing}
    is_worn = bool(faults & _MENDED_BY_INSTALL) or setup.is_outdated
    must_renew = setup.mounted_by == "install" and is_worn
    if faults & _MENDED_BY_HAND or not (is_uncovered or must_renew):
        return advice

    if setup.mounted_by == "dsh_patch":
        return advice._replace(command=dsh_patch_call(spelled_out(setup.chosen, gap)))
    options = (additions_to if setup.row or setup.is_copy else spelled_out)(setup.chosen, gap)
    line = _install_with(options, setup)
    return advice._replace(command=line, options=None if setup.is_copy else options)


def install_command(setup: Setup) -> str:
    """The one that renews this home's install with its settings, or makes a first one."""
    if setup.row or setup.is_copy:
        return _install_with({}, setup)
    return _install_with(spelled_out(setup.settings or Settings(ALL_RULES), Gap()), setup)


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


def _install_with(options: Options, setup: Setup) -> str:
    # The command for a copy is to be run on that home's own machine.
    return command(*install_words(options), home=None if setup.is_copy else setup.home)
