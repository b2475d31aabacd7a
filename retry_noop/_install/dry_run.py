"""Starts a worker the way the relay does, to learn whether it would serve.

It has all of the user's access, so it runs from this command's own files, and not from the copy.
"""

import os
import subprocess
from pathlib import Path

import msgspec

from .._contract import WORKER_ARGUMENTS, WORKER_ENVIRONMENT
from .._errors import UserError
from .._worker.protocol import Reply, Report, Start, TrailFault
from .interpreter import base_python
from .worker import own_entry

_SECONDS = 20


class WorkerError(UserError):
    def __init__(self, code: str, python: str, cause: object) -> None:
        super().__init__(f"the worker does not start with {python}: {cause}")
        self.code = code


def dry_run(trail: Path) -> TrailFault | None:
    """Return why the trail cannot be written, if it cannot. Raise if the worker does not answer."""
    python = base_python()
    start = msgspec.json.encode(Start(str(trail), {})).decode()
    try:
        done = subprocess.run(
            [python, *WORKER_ARGUMENTS, "-c", own_entry(), start],
            input=msgspec.json.encode(Report(0)) + b"\n",
            env={name: os.environ[name] for name in WORKER_ENVIRONMENT if name in os.environ},
            capture_output=True,
            timeout=_SECONDS,
        )
    except OSError as error:
        raise WorkerError("worker-missing", python, error.strerror) from None
    except subprocess.TimeoutExpired:
        raise WorkerError("worker-hung", python, f"no answer in {_SECONDS} s") from None

    try:
        return msgspec.json.decode(done.stdout, type=Reply).fault
    except (msgspec.DecodeError, UnicodeDecodeError):
        if done.returncode == 0 and done.stdout:
            raise WorkerError("worker-garbled", python, f"it said {done.stdout[:80]!r}") from None
        last_words = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
        cause = last_words[0] if last_words else f"exit code {done.returncode}"
        raise WorkerError("worker-exited", python, cause) from None
