"""Finds the plugins in a home whose names suggest another fix of the same loop."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._errors import UserError
from .._home import PATCH, Home
from .patch_file import PatchFile
from .row import ROW_ID

# `sandbox` alone would also name real sandboxes and security plugins, which have to stay.
_SUGGESTS_A_FIX = re.compile(
    r"escalation|justification|strictly.?wider"
    r"|(sandbox|permission).*(fix|compat|shim|strip|sanitiz|normaliz|noop|workaround)"
    r"|(fix|strip|drop|redundant).*(sandbox|permission)",
    re.IGNORECASE,
)
_DSHS_OWN = ("@deepseek-ai/", "cordis:")


class OtherFix(NamedTuple):
    name: str
    file: Path
    profile: str | None = None
    """Set if `dsh plugin` has added it to that profile. Otherwise it is a row of a patch file."""


def other_fixes(home: Home) -> Iterator[OtherFix]:
    """A file that cannot be read is passed over: this is only ever a remark."""
    for path in [home.patch, *sorted(home.profiles.glob(f"*/{PATCH}"))]:
        with suppress(UserError):
            for row_id, name in PatchFile(path).plugins():
                # The folders far above a plugin's file say nothing of it.
                own_name = "/".join(name.split("/")[-3:])
                is_known = row_id == ROW_ID or name.startswith(_DSHS_OWN)
                if not is_known and any(map(_SUGGESTS_A_FIX.search, (row_id, own_name))):
                    yield OtherFix(name, path)
    for path in sorted(home.profiles.glob("*/package.json")):
        for name in _packages_in(path):
            if not name.startswith(_DSHS_OWN) and _SUGGESTS_A_FIX.search(name):
                yield OtherFix(name, path, path.parent.name)


def _packages_in(manifest: Path) -> list[str]:
    try:
        content = json.loads(manifest.read_bytes())
        bundles = content.get("dsh", {}).get("profile", {}).get("bundles", [])
        return sorted(map(str, {*bundles, *content.get("dependencies", ())}))
    except (OSError, ValueError, AttributeError, TypeError):
        return []
