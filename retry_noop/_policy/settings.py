"""What the user chose, validated once."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from .._errors import UserError
from .rules import ALL_RULES, DEFAULT_RULES, RULES, Rule

FORMER_DEFAULT_TOOLS = ("bash", "pwsh", "write", "edit", "run_code")
"""Those of release 0.1.0. `install` brings a row that holds just these up to date."""
DEFAULT_TOOLS = (*FORMER_DEFAULT_TOOLS, "apply_patch")
DEFAULT_TRAIL_MB = 50

Names = str | Iterable[str]
"""Names, one by one or in a comma-separated string."""


class SettingsError(UserError, ValueError):
    """A setting is not valid. The message names the value and the remedy."""


@dataclass(frozen=True, init=False)
class Settings:
    rules: tuple[Rule, ...]
    tools: tuple[str, ...]
    max_trail_mb: float

    def __init__(
        self,
        rules: Names = DEFAULT_RULES,
        tools: Names = DEFAULT_TOOLS,
        max_trail_mb: float = DEFAULT_TRAIL_MB,
    ) -> None:
        object.__setattr__(self, "rules", _rules(rules))
        object.__setattr__(self, "tools", _tools(tools))
        object.__setattr__(self, "max_trail_mb", _megabytes(max_trail_mb))

    def __str__(self) -> str:
        rules, tools = ", ".join(self.rules), ", ".join(self.tools)
        return f"rules: {rules}; tools: {tools}; trail: up to {self.max_trail_mb} MB"


def read_settings(config: Mapping[str, Any]) -> Settings:
    """The settings in a patch row, which the user may have edited."""
    known = [field.name for field in fields(Settings)]
    for name in config:
        if name not in known:
            raise SettingsError(f"unknown setting {name!r}; choose from {', '.join(known)}")
    return Settings(**config)


def salvage_settings(config: Mapping[str, Any]) -> tuple[Settings, dict[str, str]]:
    """The settings with the default in place of each bad one, and what was bad."""
    good, bad = {}, {}
    for name, value in config.items():
        try:
            read_settings({name: value})
            good[name] = value
        except SettingsError as error:
            bad[name] = str(error)
    return Settings(**good), bad


def is_tool_name(name: str) -> bool:
    return name != "all" and bool(re.fullmatch(r"\w[\w.:-]{0,127}", name, re.ASCII))


def _rules(given: Names) -> tuple[Rule, ...]:
    names = _names("rules", given, {"all": ALL_RULES, "default": DEFAULT_RULES})
    for name in names:
        if name not in RULES:
            raise SettingsError(f"unknown rule {name!r}; choose from {', '.join(RULES)}, or all")
    return tuple(rule for rule in RULES if rule in names)


def _tools(given: Names) -> tuple[str, ...]:
    names = _names("tools", given, {"default": DEFAULT_TOOLS})
    for name in names:
        if not is_tool_name(name):
            raise SettingsError(f"{name!r} is not a tool's name; list each one, as in bash,write")
    return names


def _names(setting: str, given: object, groups: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    if isinstance(given, str):
        given = given.split(",")
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise SettingsError(f"{setting} must be a list of names, not {given!r}")
    names: list[str] = []
    for item in given:
        if not isinstance(item, str):
            raise SettingsError(f"{setting} must be a list of names, but holds {item!r}")
        if name := item.strip().lower():
            names += groups.get(name, [name])
    if not names:
        raise SettingsError(f"{setting} is empty; name at least one, or say default")
    return tuple(dict.fromkeys(names))


def _megabytes(given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0.1 <= given < math.inf:
        raise SettingsError(f"the trail's size must be a number of MB from 0.1 up, not {given!r}")
    return int(given) if given == int(given) else given
