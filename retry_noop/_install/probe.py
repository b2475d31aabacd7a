"""Starts a worker the way the relay does, to learn whether it would serve."""

import os
import subprocess
from pathlib import Path
from typing import Any

import msgspec

from .._contract import PROTOCOL, WORKER_ARGUMENTS, WORKER_ENVIRONMENT
from .._errors import UserError
from .._protocol import Reply, Report, Start

_SECONDS = 20


def protocol_of(entry: Path) -> int:
    """The one that this copy of the relay speaks. The first had no contract."""
    try:
        return int(msgspec.json.decode(entry.with_name("contract.json").read_bytes())["protocol"])
    except (OSError, ValueError, LookupError, TypeError, msgspec.DecodeError):
        return 1


def probe_worker(
    python: str, settings: dict[str, Any], trail: Path, protocol: int = PROTOCOL
) -> str | None:
    """Return why the trail cannot be written, if it cannot. Raise if the worker does not answer."""
    start = msgspec.json.encode(Start(protocol, str(trail), settings)).decode()
    try:
        done = subprocess.run(
            [python, *WORKER_ARGUMENTS, start],
            input=msgspec.json.encode(Report(0)) + b"\n",
            env={name: os.environ[name] for name in WORKER_ENVIRONMENT if name in os.environ},
            capture_output=True,
            timeout=_SECONDS,
        )
        return msgspec.json.decode(done.stdout, type=Reply).fault
    except OSError as error:
        cause = error.strerror
    except subprocess.TimeoutExpired:
        cause = f"no answer in {_SECONDS} s"
    except (msgspec.DecodeError, UnicodeDecodeError):
        said = done.stderr.decode(errors="replace").strip().splitlines()
        cause = said[-1] if said else f"it answered {done.stdout[:80]!r}"
    raise UserError(f"the worker does not start with {python}: {cause}")
