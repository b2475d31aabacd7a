"""Names the plugins of a home that may be another fix of the same loop. It is only a remark."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._errors import UserError
from .._home import PATCH, Home
from .._install.patch_file import PatchFile
from .._install.row import ROW_ID
from .._shell import command
from .output import say, say_verbatim

# `sandbox` alone would also name real sandboxes and security plugins, which have to stay.
_SUGGESTS_A_FIX = re.compile(
    r"escalation|justification|strictly.?wider"
    r"|(sandbox|permission).*(fix|compat|shim|strip|sanitiz|normaliz|noop|workaround)"
    r"|(fix|strip|drop|redundant).*(sandbox|permission)",
    re.IGNORECASE,
)
_DSHS_OWN = ("@deepseek-ai/", "cordis:")


def name_other_fixes(home: Home) -> None:
    rows, packages = list(_likely_rows(home)), list(_likely_packages(home))
    if rows or packages:
        say()
        say(
            "Another fix of this loop can make a command run twice, or keep it out of the record. "
            "If one is named here, remove it and restart DSH."
        )
    for name, file in rows:
        say(
            f"{name} may be one. To remove it, delete its entry from {file}, and leave [] if "
            "that was the only one."
        )
    for name, profile in packages:
        say(f"{name} may be one. To remove it, run this with DSH_HOME set to {home.path}")
        say_verbatim(command("plugin", "--profile", profile, "remove", name, program="dsh"))


def _likely_rows(home: Home) -> Iterator[tuple[str, Path]]:
    for path in [home.patch, *sorted(home.profiles.glob(f"*/{PATCH}"))]:
        with suppress(UserError):
            for row_id, name in PatchFile(path).plugins():
                # The folders far above a plugin's file say nothing of it.
                own_name = "/".join(name.split("/")[-3:])
                is_known = row_id == ROW_ID or name.startswith(_DSHS_OWN)
                if not is_known and any(map(_SUGGESTS_A_FIX.search, (row_id, own_name))):
                    yield name, path


def _likely_packages(home: Home) -> Iterator[tuple[str, str]]:
    """Each one that `dsh plugin` has added, and to which profile."""
    for manifest in sorted(home.profiles.glob("*/package.json")):
        with suppress(OSError, ValueError, AttributeError, TypeError):
            content = json.loads(manifest.read_bytes())
            bundles = content.get("dsh", {}).get("profile", {}).get("bundles", [])
            for name in sorted(map(str, {*bundles, *content.get("dependencies", ())})):
                if not name.startswith(_DSHS_OWN) and _SUGGESTS_A_FIX.search(name):
                    yield name, manifest.parent.name
