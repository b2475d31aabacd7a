"""The patch file of `dsh_patch`, and the copies that it names."""

import hashlib
import tempfile
from functools import cache, partial
from pathlib import Path

from .._contract import SHARED_RELAY
from .._files import write_atomically
from .._home import Home
from .._policy.settings import Settings
from .data_folder import in_data_folder
from .dry_run import WorkerError, dry_run
from .modules import copy_modules, node_can_load
from .reach import is_never_confined, within_reach
from .row import Row, Worker
from .worker import copy_worker


def make_patch(settings: Settings) -> tuple[Path, str | None]:
    """Return its path, and any warning."""
    path, entry, worker = in_data_folder(Home.find(), partial(_write_patch, settings))
    if not node_can_load(entry):
        why = f"DSH cannot load {entry}, as that path has a backslash"
        return path, f"retry-noop will rescue nothing: {why}"
    if fault := _why_no_worker_starts():
        return path, f"retry-noop will rescue nothing: {fault}"
    if is_never_confined(worker) and (reach := within_reach(worker)):
        return path, reach.warning
    return path, None


def _write_patch(settings: Settings, folder: Path) -> tuple[Path, Path, Worker]:
    entry = copy_modules(folder / SHARED_RELAY)
    worker = copy_worker(folder)
    patch = Row.of(entry, worker, settings).as_patch()
    path = folder / f"{hashlib.sha256(patch).hexdigest()[:16]}.patch.json"
    write_atomically(path, patch)
    return path, entry, worker


@cache
def _why_no_worker_starts() -> str | None:
    """Asked once, since a model may edit this environment after the first call."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            dry_run(Path(scratch))
        except WorkerError as error:
            return str(error)
    return None
