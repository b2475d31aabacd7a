"""What the relay and Python must agree on. It stands once, in a file that both read."""

import json
from pathlib import Path

PLUGIN = Path(__file__).parents[1] / "_relay"

_shared = json.loads((PLUGIN / "contract.json").read_bytes())

WORKER_ARGUMENTS: list[str] = _shared["workerArguments"]
WORKER_ENVIRONMENT: list[str] = _shared["workerEnvironment"]
PATIENCE_SECONDS: int = _shared["patienceSeconds"]
BAD_SETTINGS_EXIT_CODE: int = _shared["badSettingsExitCode"]
REMEDIES: dict[str, dict[str, str]] = _shared["remedies"]
