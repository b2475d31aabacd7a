"""The row that mounts the plugin."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from .._policy.settings import Settings, as_config
from .modules import SHIPPED

ROW_ID = "retry-noop"
_NOT_SETTINGS = ("python", "worker", "build", "sdk")
_BY_HAND = "# To remove it by hand, delete its `- insert:` entry. Leave [] if there is no other."


class Worker(NamedTuple):
    python: str
    folder: str
    """Its copy, which that interpreter runs."""


def worker_in(config: Mapping[str, Any]) -> Worker | None:
    """None for a row from before release 0.5, which names no copy."""
    if "worker" not in config:
        return None
    return Worker(str(config.get("python")), str(config["worker"]))


@dataclass(frozen=True)
class Row:
    module: str
    """The entry module's file URL."""
    config: dict[str, Any]
    hindrance: str | None = None
    """What else in the patch file keeps the row from working as it reads."""

    @classmethod
    def of(cls, module: Path, worker: Worker, settings: Settings) -> Self:
        config = {
            "python": worker.python,
            "worker": worker.folder,
            "build": module.parent.name,
            **as_config(settings),
        }
        return cls(module.as_uri(), config)

    @property
    def entry(self) -> Path:
        """The entry module. What is left of the URL of a network share is that share's path."""
        prefix = r"^file:(///(?=\w:))?" if os.name == "nt" else "^file://"
        return Path(unquote(re.sub(prefix, "", self.module), errors="surrogateescape"))

    @property
    def worker(self) -> Worker | None:
        return worker_in(self.config)

    @property
    def settings(self) -> dict[str, Any]:
        """As written, and so not yet validated."""
        return {name: value for name, value in self.config.items() if name not in _NOT_SETTINGS}

    def as_patch(self) -> bytes:
        """A patch file of its own. The row has no id, so no second mount can clash with it."""
        row = {"name": self.module, "config": {**self.config, "sdk": True}}
        return json.dumps([{"insert": [row]}], ensure_ascii=False).encode()

    def as_block(self) -> list[str]:
        first, *others = self._head()
        config = [f"  {pair}" for pair in self._config_pairs()]
        return [f"{first}  {_BY_HAND}", *others, "config:", *config]

    def as_flow(self) -> str:
        config = f"config: {{{', '.join(self._config_pairs())}}}"
        return f"{{{', '.join([*self._head(), config])}}}"

    def _head(self) -> list[str]:
        # DSH 0.1 will not boot with a row whose file it cannot load, as in a copied home.
        read = f"process.getBuiltinModule('fs').readFileSync(new URL('{self.module}'))"
        is_damaged = f"{read}.length !== {SHIPPED.stat().st_size}"
        is_gone = f"(() => {{ try {{ return {is_damaged} }} catch {{ return true }} }})()"
        return [f"id: {ROW_ID}", f'name: "{self.module}"', f'disabled: !!js "{is_gone}"']

    def _config_pairs(self) -> list[str]:
        return [f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in self.config.items()]
