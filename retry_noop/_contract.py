"""What the ES modules and Python must agree on. It stands once, in a file that both read."""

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
RUNNING_FOLDER: str = _shared["runningFolder"]
FAULT_FILE: str = _shared["faultFile"]
SDK_FILE: str = _shared["sdkFile"]
REMEDIES: dict[str, str] = _shared["remedies"]
