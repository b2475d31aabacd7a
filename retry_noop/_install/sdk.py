"""Mounting the plugin from a program that uses DSH's Python SDK."""

import hashlib
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from .._errors import UserError
from .._home import make_private_folder
from .._policy.rules import DEFAULT_RULES
from .._policy.settings import (
    DEFAULT_TOOLS,
    Names,
    Settings,
    SettingsError,
    as_settings,
)
from .files import write_atomically
from .modules import SHIPPED, node_can_load
from .probe import probe_worker
from .row import Row


def dsh_patch(
    rules: Names | Settings = DEFAULT_RULES,
    tools: Names = DEFAULT_TOOLS,
    max_trail_mb: float | None = None,
    *,
    settings: Settings | Names | None = None,
) -> str:
    """Return the path of a patch file for `DeepSeekHarness(..., patches=(dsh_patch(),))`.

    It takes the arguments of `Settings`, or one `Settings`.
    """
    if isinstance(rules, Settings) and settings is None:
        settings, rules = rules, DEFAULT_RULES
    spelled_out = None if isinstance(rules, Settings) else Settings(rules, tools, max_trail_mb)
    if spelled_out is None or (settings is not None and spelled_out != Settings()):
        raise SettingsError("give dsh_patch either one Settings or single settings, not both")
    patch = Row.of(SHIPPED, spelled_out if settings is None else as_settings(settings)).as_patch()
    if fault := _worker_fault():
        # The SDK keeps DSH's stderr to itself, so nothing else would tell the program.
        warnings.warn(f"retry-noop will rescue nothing: {fault}", RuntimeWarning, stacklevel=2)
    # Not the temporary folder: a confined model may write there, and a patch names code to run.
    directory = user_cache_path("retry-noop", appauthor=False)
    make_private_folder(directory)
    path = directory / f"{hashlib.sha256(patch).hexdigest()[:16]}.patch.json"
    write_atomically(path, patch)
    return str(path)


@cache
def _worker_fault() -> str | None:
    if not node_can_load(SHIPPED):
        return f"DSH cannot load {SHIPPED}, as that path has a backslash"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            probe_worker(sys.executable, {}, Path(scratch))
        except UserError as error:
            return f"{error}. It ignores PYTHONPATH, so install the package in that environment"
    return None
