"""Warns ahead of the relay, which will not start an unconfined worker that a model can reach."""

import os
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from .._contract import HIDDEN_FOLDERS, REMEDIES
from .._files import lies_in
from .row import Worker


class Reach(NamedTuple):
    cause: str
    remedy: str

    @property
    def warning(self) -> str:
        step = REMEDIES[self.remedy]["first"]
        return f"retry-noop will rescue no confined call: {self.cause}. {step}"


def is_never_confined(worker: Worker) -> bool:
    """Whatever sandbox DSH has."""
    hidden = [*HIDDEN_FOLDERS, *map(os.path.realpath, HIDDEN_FOLDERS)]
    is_hidden = any(Path(path).is_relative_to(folder) for path in worker for folder in hidden)
    return os.name == "nt" or is_hidden


def within_reach(worker: Worker) -> Reach | None:
    """Of a confined model whose workspace is the current folder."""
    folders = [Path("/tmp"), Path(gettempdir())]
    workspace = Path.cwd()
    # As for the relay, no place is safe from a model that has the user's whole home.
    if not lies_in(os.path.expanduser("~"), workspace):  # noqa: PTH111 - never raises
        folders.append(workspace)
    reached = [path for path in worker if any(lies_in(path, folder) for folder in folders)]
    if not reached:
        return None
    remedies = {worker.python: "worker-python-exposed", worker.folder: "worker-copy-exposed"}
    remedy = remedies[reached[0]] if len(reached) == 1 else "worker-exposed"
    cause = f"a confined model that works here may write to {' and '.join(reached)}"
    return Reach(cause, remedy)
