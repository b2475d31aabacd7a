"""What the user chose, validated once."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import UserError
from .rules import ALL_RULES, DEFAULT_RULES, RULES, Rule

DEFAULT_TOOLS = ("bash", "pwsh", "write", "edit", "run_code", "apply_patch")
DEFAULT_TRAIL_MB = 50

Names = str | Iterable[str]
"""Names, one by one or in a comma-separated string. `+name` adds one, and `-name` removes it."""


class SettingsError(UserError, ValueError):
    """A setting is not valid. The message names the value and the remedy."""


class _Unnamed(int):
    """The default limit, where nobody has named one. It stays so through `dataclasses.replace`."""


@dataclass(frozen=True, init=False)
class Settings:
    rules: tuple[Rule, ...]
    tools: tuple[str, ...]
    max_trail_mb: float

    def __init__(
        self,
        rules: Names = DEFAULT_RULES,
        tools: Names = DEFAULT_TOOLS,
        max_trail_mb: float | None = None,
    ) -> None:
        object.__setattr__(self, "rules", _rules(rules, DEFAULT_RULES))
        object.__setattr__(self, "tools", _tools(tools, DEFAULT_TOOLS))
        object.__setattr__(self, "max_trail_mb", _megabytes(max_trail_mb))

    @property
    def names_a_limit(self) -> bool:
        """If not, a trail keeps the limit that it has."""
        return not isinstance(self.max_trail_mb, _Unnamed)

    def __str__(self) -> str:
        rules, tools = ", ".join(self.rules), ", ".join(self.tools)
        return f"rules: {rules}; tools: {tools}; trail: up to {self.max_trail_mb} MB"


def as_config(settings: Settings) -> dict[str, Any]:
    """The settings as a patch row holds them."""
    config: dict[str, Any] = {"rules": list(settings.rules), "tools": list(settings.tools)}
    if settings.names_a_limit:
        config["max_trail_mb"] = settings.max_trail_mb
    return config


def as_settings(given: Settings | Names | None) -> Settings:
    """Rules alone stand for settings that are otherwise the defaults."""
    if given is None:
        return Settings()
    return given if isinstance(given, Settings) else Settings(given)


def read_settings(config: Mapping[str, Any]) -> Settings:
    """The settings in a patch row, which the user may have edited."""
    known = ("rules", "tools", "max_trail_mb")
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


def settings_in(config: Mapping[str, Any]) -> Settings:
    """Those of a row's whole config, with the default in place of each bad one."""
    settings, _ = salvage_settings(config)
    return settings


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A list that starts with a sign starts from `settings`."""
    lists = {
        "rules": _rules(changes.get("rules", settings.rules), settings.rules),
        "tools": _tools(changes.get("tools", settings.tools), settings.tools),
    }
    return Settings(**{**as_config(settings), **changes, **lists})


def is_signed(names: object) -> bool:
    return isinstance(names, str) and names.lstrip(", \t").startswith(("+", "-"))


def is_tool_name(name: str) -> bool:
    return name != "all" and bool(re.fullmatch(r"\w[\w.:-]{0,127}", name, re.ASCII))


def _rules(given: Names, now: Iterable[str]) -> tuple[Rule, ...]:
    names = _names("rules", given, now, {"all": ALL_RULES, "default": DEFAULT_RULES}, _check_rule)
    return tuple(rule for rule in RULES if rule in names)


def _check_rule(name: str) -> None:
    if name not in RULES:
        raise SettingsError(f"unknown rule {name!r}; choose from {', '.join(RULES)}, or all")


def _tools(given: Names, now: Iterable[str]) -> tuple[str, ...]:
    return _names("tools", given, now, {"default": DEFAULT_TOOLS}, _check_tool)


def _check_tool(name: str) -> None:
    if not is_tool_name(name):
        raise SettingsError(f"{name!r} is not a tool's name; list each one, as in bash,write")


def _names(
    setting: str,
    given: object,
    now: Iterable[str],
    groups: Mapping[str, tuple[str, ...]],
    check: Callable[[str], None],
) -> tuple[str, ...]:
    items = _items(setting, given)
    names = list(now) if items and is_signed(items[0]) else []
    for item in items:
        word = item[1:].lstrip() if is_signed(item) else item
        named = groups.get(word, (word,))
        for name in named:
            check(name)
        names = [n for n in names if n not in named] if item[0] == "-" else [*names, *named]
    if not names:
        raise SettingsError(f"{setting} is empty; name at least one, or say default")
    return tuple(dict.fromkeys(names))


def _items(setting: str, given: object) -> list[str]:
    if isinstance(given, str):
        given = given.split(",")
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise SettingsError(f"{setting} must be a list of names, not {given!r}")
    items = list(given)
    for item in items:
        if not isinstance(item, str):
            raise SettingsError(f"{setting} must be a list of names, but holds {item!r}")
    return [item.strip().lower() for item in items if item.strip()]


def _megabytes(given: object) -> float:
    if given is None or isinstance(given, _Unnamed):
        return _Unnamed(DEFAULT_TRAIL_MB)
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0.1 <= given < math.inf:
        raise SettingsError(f"the trail's size must be a number of MB from 0.1 up, not {given!r}")
    return int(given) if given == int(given) else given
