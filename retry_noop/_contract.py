"""What the relay and Python must agree on. It stands once, in a file that both read."""

import json
from pathlib import Path

PLUGIN = Path(__file__).with_name("_bridge") / "plugin"

_shared = json.loads((PLUGIN / "contract.json").read_bytes())

PROTOCOL: int = _shared["protocol"]
FIELDS: tuple[str, str] = tuple(_shared["fields"])
REVIEW_MISMATCHES: list[str] = _shared["reviewMismatches"]
WORKER_ARGUMENTS: list[str] = _shared["workerArguments"]
WORKER_ENVIRONMENT: list[str] = _shared["workerEnvironment"]
PATIENCE_SECONDS: int = _shared["patienceSeconds"]
TRAIL_FOLDER: str = _shared["trailFolder"]
LOADS_FOLDER: str = _shared["loadsFolder"]
FAULT_FILE: str = _shared["faultFile"]
REMEDIES: dict[str, str] = _shared["remedies"]
