"""The `install` command that would have rescued some calls."""

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from ._rules import RULES, rules_needed
from ._settings import TOOL_NAME, Settings


@dataclass
class Needs:
    """The rules and tools that some rejected calls needed."""

    rules: set[str] = field(default_factory=set)
    tools: set[str] = field(default_factory=set)

    def add(self, rule: str, narrower: bool, tool: str) -> None:
        # These names come out of logs, and end up in a command that the user will paste.
        if rule in RULES and TOOL_NAME.fullmatch(tool) and tool.lower() != "all":
            self.rules |= rules_needed(rule, narrower)
            self.tools.add(tool)

    def added_to(self, settings: Settings) -> Settings:
        rules, tools = (*settings.rules, *self.rules), (*settings.tools, *sorted(self.tools))
        return replace(settings, rules=rules, tools=tools)


def install_command(settings: Settings, home: Path | None) -> str:
    """Spells out every setting that is not the default. `home` is the one the user named."""
    default = Settings()
    words = ["retry-noop install"]
    if settings.rules != default.rules:
        words += ["--rules", "all" if settings.rules == RULES else ",".join(settings.rules)]
    if settings.tools != default.tools:
        words += ["--tools", ",".join(settings.tools)]
    if settings.max_trail_mb != default.max_trail_mb:
        words += ["--max-trail-mb", str(settings.max_trail_mb)]
    if home:
        words += ["--dsh-home", f'"{home}"' if os.name == "nt" else shlex.quote(str(home))]
    return " ".join(words)
