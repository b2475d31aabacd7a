"""Finds the DSH that the user runs."""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ..._errors import UserError
from ..._home import Home
from ..home_notes import read_dsh_note
from .dsh import bundled_dsh

Origin = Literal["named", "loaded", "path", "home", "bundled"]

_ORIGINS: dict[Origin, str] = {
    "named": "the DSH that you named",
    "loaded": "the DSH that has loaded retry-noop in this home",
    "path": "the dsh on your PATH",
    "home": "this home's own copy of DSH",
    "bundled": "the bundled DSH of retry-noop's dsh extra, not your own",
}


class FoundDsh(NamedTuple):
    command: tuple[str, ...]
    origin: Origin

    def __str__(self) -> str:
        return self.command[-1]

    @property
    def description(self) -> str:
        return _ORIGINS[self.origin]


def named_dsh(name: str) -> FoundDsh:
    path = os.path.expanduser(name)  # noqa: PTH111 - Path would drop a leading ./
    if not (command := _in_node(Path(path)) if path.endswith(".js") else _runnable(path)):
        or_node = ", or node is missing" if path.endswith(".js") else ""
        raise UserError(f"{name} is not a program{or_node}")
    return FoundDsh(command, "named")


def found_dshs(home: Home) -> Iterator[FoundDsh]:
    """The likeliest first."""
    if (note := read_dsh_note(home)).can_be_run:
        yield FoundDsh(note.command, "loaded")
    copy = _in_node(home.profiles / "node_modules" / "@deepseek-ai" / "dsh" / "lib" / "bin.js")
    bundled, on_path = bundled_dsh(), _runnable("dsh")
    # In an activated environment, the extra's own launcher is on the PATH.
    if bundled and on_path and Path(on_path[0]).parent == Path(sysconfig.get_path("scripts")):
        on_path = None
    own: list[tuple[tuple[str, ...] | None, Origin]] = [(on_path, "path"), (copy, "home")]
    # The desktop app has its own DSH, whatever is on the PATH.
    for command, origin in reversed(own) if home.is_desktop else own:
        if command:
            yield FoundDsh(command, origin)
    if bundled:
        yield FoundDsh((bundled,), "bundled")


def _runnable(name: str) -> tuple[str, ...] | None:
    # Of npm's three launchers, Windows can start only this one.
    shims = [f"{name.removesuffix('.ps1')}.cmd"] if os.name == "nt" else []
    for found in map(shutil.which, [name, *shims]):
        if found and (os.name != "nt" or Path(found).suffix.lower() not in ("", ".ps1")):
            return (str(Path(found).absolute()),)
    return None


def _in_node(script: Path) -> tuple[str, ...] | None:
    node = _runnable("node")
    return (*node, str(script.absolute())) if node and script.is_file() else None
