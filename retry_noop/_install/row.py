"""The row that mounts the plugin."""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from .._policy.settings import Settings, as_config

ROW_ID = "retry-noop"
_BY_HAND = "# To remove it by hand, delete its `- insert:` entry. Leave [] if there is no other."


@dataclass(frozen=True)
class Row:
    module: str
    """The entry module's file URL."""
    config: dict[str, Any]
    hindrance: str | None = None
    """What else in the patch file keeps the row from working as it reads."""

    @classmethod
    def of(cls, module: Path, settings: Settings, python: str | None = None) -> Self:
        config = {
            "python": python or sys.executable,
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
    def python(self) -> str:
        return str(self.config.get("python"))

    @property
    def settings(self) -> dict[str, Any]:
        """As written, and so not yet validated."""
        return {k: v for k, v in self.config.items() if k not in ("python", "build", "sdk")}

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
        is_gone = f"(() => {{ try {{ return !{read}.length }} catch {{ return true }} }})()"
        return [f"id: {ROW_ID}", f'name: "{self.module}"', f'disabled: !!js "{is_gone}"']

    def _config_pairs(self) -> list[str]:
        return [f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in self.config.items()]
