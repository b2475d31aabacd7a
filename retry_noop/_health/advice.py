"""What to run: to mend a fault, or to rescue more calls. Pure."""

from collections.abc import Collection
from typing import NamedTuple

from .._contract import REMEDIES
from .._policy import advice as policy
from .._policy.advice import Gap, Need, Options
from .._policy.rules import ALL_RULES, DEFAULT_RULES
from .._policy.settings import Settings
from .._shell import command
from .findings import Diagnosis, Remedy
from .setup import Setup

# The relay words the others itself, so they stand in the contract.
_REMEDIES = REMEDIES | {
    "row-broken": {"text": "Mend that, and install retry-noop again.", "run": "install"},
    "calls-missed": {"text": "Restart DSH, so that it loads retry-noop."},
    "not-installed": {
        "text": "Install retry-noop before DSH starts, or pass dsh_patch() to DSH's SDK.",
        "run": "install",
    },
    "not-loaded": {"text": "DSH has to start after the install, and use this very home."},
}
_MENDED_BY_HAND = ("row-broken", "bad-settings")


class Advice(NamedTuple):
    """For one way of mounting retry-noop."""

    is_for_dsh_patch: bool
    gap: Gap
    command: str | None = None
    options: Options | None = None
    """Those of the command, if it is an `install` for this very home."""


def remedy_for(code: str, setup: Setup, is_dsh_patch: bool = False) -> Remedy:
    remedy = _REMEDIES.get(code, {"text": "Upgrade retry-noop, which does not know this fault."})
    if "run" not in remedy:
        return Remedy(remedy["text"])
    first = remedy.get("first")
    if is_dsh_patch and code.startswith("worker-"):
        return Remedy(
            f"{first} Then run your program again." if first else "Run your program again."
        )
    text = remedy.get("text", "Install retry-noop again.")
    if first:
        text = f"{first} Then install retry-noop again."
    if setup.is_copy:
        text += " Do so on the machine that wrote this home."
    return Remedy(text, install_command(setup))


def install_command(setup: Setup) -> str:
    """The one that renews this home's install with its settings, or makes a first one."""
    return _install_with(_install_options(setup, Gap()), setup)


def advise(
    diagnosis: Diagnosis, needs: Collection[Need], expects_more: bool = False
) -> list[Advice]:
    """A home that has both a row and `dsh_patch` loads gets advice for both."""
    setup = diagnosis.setup
    advice = []
    if setup.mounted_by != "dsh_patch" or _must_renew(diagnosis):
        advice.append(advise_on_the_row(diagnosis, needs, expects_more))
    if settings := setup.dsh_patch_settings:
        gap = policy.gap_in(settings, needs, expects_more)
        call = policy.dsh_patch_call(policy.spelled_out(settings, gap)) if gap.is_open else None
        advice.append(Advice(True, gap, call))
    return advice


def advise_on_the_row(
    diagnosis: Diagnosis, needs: Collection[Need], expects_more: bool = False
) -> Advice:
    setup = diagnosis.setup
    gap = policy.gap_in(_settings_to_add_to(setup), needs, expects_more)
    is_first_install = setup.is_absent and (expects_more or bool(needs))
    is_called_for = gap.is_open or is_first_install or _must_renew(diagnosis)
    if not is_called_for or any(one.code in _MENDED_BY_HAND for one in diagnosis.standing):
        return Advice(False, gap)
    options = _install_options(setup, gap)
    return Advice(False, gap, _install_with(options, setup), None if setup.is_copy else options)


def _settings_to_add_to(setup: Setup) -> Settings:
    """A copy may not show its settings. A first install is advised to take `all`."""
    return setup.row_settings or Settings(DEFAULT_RULES if setup.is_copy else ALL_RULES)


def _must_renew(diagnosis: Diagnosis) -> bool:
    return diagnosis.setup.is_outdated or any(one.remedy.command for one in diagnosis.standing)


def _install_options(setup: Setup, gap: Gap) -> Options:
    has_row_to_add_to = setup.row or setup.is_copy
    as_options = policy.additions_to if has_row_to_add_to else policy.spelled_out
    return as_options(_settings_to_add_to(setup), gap)


def _install_with(options: Options, setup: Setup) -> str:
    # The command for a copy is to be run on that home's own machine.
    return command(*policy.install_words(options), home=None if setup.is_copy else setup.home)
