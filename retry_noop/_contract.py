"""What the relay and Python must agree on. It stands once, in a file that both read."""

from pathlib import Path

from msgspec import json

RELAY = Path(__file__).with_name("_relay")
_CONTRACT = json.decode((RELAY / "contract.json").read_bytes())
MODES: tuple[str, ...] = tuple(_CONTRACT["modes"])
"""From the narrowest to the widest. The tools' schema offers all but the first."""
WORDS_FOR_NONE: list[str] = _CONTRACT["wordsForNone"]
WORKER_ARGUMENTS: list[str] = _CONTRACT["workerArguments"]
WORKER_ENVIRONMENT: list[str] = _CONTRACT["workerEnvironment"]
HIDDEN_FOLDERS: list[str] = _CONTRACT["hiddenFolders"]
PATIENCE_SECONDS: int = _CONTRACT["patienceSeconds"]
BAD_SETTINGS_EXIT_CODE: int = _CONTRACT["badSettingsExitCode"]
DSH_NOTE: str = _CONTRACT["dshNote"]
EXPOSURE_NOTE: str = _CONTRACT["exposureNote"]
SHARED_RELAY: str = _CONTRACT["sharedRelay"]
"""The name of `dsh_patch`'s copy of the relay, in the data folder."""
REMEDIES: dict[str, dict[str, str]] = _CONTRACT["remedies"]
