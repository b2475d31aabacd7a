"""Mounting the plugin from a program that uses DSH's Python SDK."""

import hashlib
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

from .._files import write_atomically
from .._home import Home
from .._policy.rules import DEFAULT_RULES
from .._policy.settings import DEFAULT_TOOLS, Names, Settings, SettingsError
from .dry_run import WorkerError, dry_run
from .modules import copy_modules, node_can_load
from .reach import IS_NEVER_CONFINED, within_reach
from .row import Row, Worker
from .worker import copy_worker, in_data_folder


def dsh_patch(
    rules: Names | Settings = DEFAULT_RULES,
    tools: Names = DEFAULT_TOOLS,
    max_trail_mb: float | None = None,
) -> str:
    """Return the path of a patch file for `DeepSeekHarness(..., patches=(dsh_patch(),))`.

    It takes the arguments of `Settings`, or one `Settings`.
    """
    if not isinstance(rules, Settings):
        settings = Settings(rules, tools, max_trail_mb)
    elif tools == DEFAULT_TOOLS and max_trail_mb is None:
        settings = rules
    else:
        raise SettingsError("give dsh_patch either one Settings or single settings, not both")

    path, entry, worker = in_data_folder(Home.find(), partial(_write_patch, settings))
    if fault := _fault_of(entry, worker):
        # The SDK keeps DSH's stderr to itself, so nothing else would tell the program.
        warnings.warn(f"retry-noop will rescue nothing: {fault}", RuntimeWarning, stacklevel=2)
    elif IS_NEVER_CONFINED and (reach := within_reach(worker)):
        words = f"retry-noop will rescue nothing in confined sessions: {reach.cause}. {reach.step}"
        warnings.warn(words, RuntimeWarning, stacklevel=2)
    return str(path)


def _write_patch(settings: Settings, folder: Path) -> tuple[Path, Path, Worker]:
    entry = copy_modules(folder / "relay")
    worker = copy_worker(folder)
    patch = Row.of(entry, worker, settings).as_patch()
    path = folder / f"{hashlib.sha256(patch).hexdigest()[:16]}.patch.json"
    write_atomically(path, patch)
    return path, entry, worker


@cache
def _fault_of(entry: Path, worker: Worker) -> str | None:
    if not node_can_load(entry):
        return f"DSH cannot load {entry}, as that path has a backslash"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            dry_run(worker, Path(scratch))
        except WorkerError as error:
            return str(error)
    return None
