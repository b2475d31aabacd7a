"""The settings that would have rescued some calls, and how to ask for them."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from .._home import Home
from .._policy.rules import ALL_RULES, RULES
from .._policy.settings import FORMER_DEFAULT_TOOLS, Settings, is_tool_name
from .._shell import command


class Need(NamedTuple):
    """What one kind of rejected call needed."""

    rule: str
    narrower: bool
    tool: str | None


def within_reach(needs: Iterable[Need], settings: Settings) -> list[Need]:
    """Narrower requests are passed over if `narrower-mode` is off: only a choice turns it off."""
    return [
        need
        for need in needs
        if "narrower-mode" in settings.rules or not need.narrower
        # These names come out of logs, and end up in a command that the user will paste.
        if need.rule in RULES and (need.tool is None or is_tool_name(need.tool.lower()))
    ]


def covering(needs: Iterable[Need], settings: Settings) -> Settings:
    met = within_reach(needs, settings)
    rules = (*settings.rules, *(need.rule for need in met))
    tools = (*settings.tools, *sorted(need.tool for need in met if need.tool))
    return Settings(rules, tools, settings.max_trail_mb)


def with_rules(settings: Settings, *rules: str) -> Settings:
    return Settings((*settings.rules, *rules), settings.tools, settings.max_trail_mb)


def install_command(home: Home, installed: Settings, wanted: Settings | None = None) -> str:
    wanted = wanted or installed
    spelled = dict(_spelled(wanted, installed))
    if wanted.tools == installed.tools == FORMER_DEFAULT_TOOLS:
        del spelled["tools"]  # To name them would keep the newer default tools out.
    flags = (
        word
        for name, value in spelled.items()
        for word in (f"--{name.replace('_', '-')}", str(value))
    )
    return command("install", *flags, home=home)


def dsh_patch_call(wanted: Settings) -> str:
    arguments = (f"{name}={json.dumps(value)}" for name, value in _spelled(wanted, Settings()))
    return f"dsh_patch({', '.join(arguments)})"


def _spelled(wanted: Settings, installed: Settings) -> Iterable[tuple[str, str | float]]:
    """Each setting that is not the default, or that has to go back to it."""
    rules: list[str] = list(wanted.rules)
    if set(ALL_RULES) <= set(rules):
        rules = ["all", *(rule for rule in rules if rule not in ALL_RULES)]
    values: dict[str, str | float] = {
        "rules": ",".join(rules),
        "tools": ",".join(wanted.tools),
        "max_trail_mb": wanted.max_trail_mb,
    }
    for name, value in values.items():
        if len({getattr(settings, name) for settings in (wanted, installed, Settings())}) > 1:
            yield name, value
