"""What mends each fault, with the command for the home that has it."""

from typing import Any

from .._worker.contract import REMEDIES
from .advice import install_command
from .findings import Remedy
from .setup import Setup

# The relay words the others itself when the worker is down, so they stand in the contract.
_REMEDIES: dict[str, dict[str, Any]] = REMEDIES | {
    "row-broken": {"text": "Mend that, and install retry-noop again.", "run": "install"},
    "calls-missed": {"text": "Restart DSH, so that it loads retry-noop."},
    "not-installed": {
        "text": "Install retry-noop before DSH starts, or pass dsh_patch() to DSH's SDK.",
        "run": "install",
    },
    "not-loaded": {"text": "DSH has to start after the install, and use this very home."},
}


def remedy_for(code: str, setup: Setup, is_dsh_patch: bool = False) -> Remedy:
    remedy = _REMEDIES.get(code, {"text": "Upgrade retry-noop, which does not know this fault."})
    if is_dsh_patch and "withDshPatch" in remedy:
        return Remedy(remedy["withDshPatch"])

    text = remedy.get("text", "Install retry-noop again.")
    if "run" not in remedy:
        return Remedy(text)
    if setup.is_copy:
        text += " Do so on the machine that wrote this home."
    return Remedy(text, install_command(setup))
