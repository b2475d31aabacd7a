"""The relay, as shipped in the package and as copied for a DSH home."""

import os
import shutil
from pathlib import Path

from .._contract import PLUGIN
from .._errors import UserError
from .._home import Home
from .build import build_id, relay_files
from .files import holds, remove_drafts, write_atomically

SHIPPED = PLUGIN / "index.mjs"

_BUILD = "[0-9a-f]" * 12


def modules_folder(home: Home) -> Path:
    """Apart from the trail, which users may delete."""
    folder = home.path / "retry-noop-plugin"
    if node_can_load(folder):
        return folder
    import hashlib  # Both are slow, and rarely needed.

    from platformdirs import user_data_path

    folder = user_data_path("retry-noop") / hashlib.sha256(bytes(folder)).hexdigest()[:12]
    if node_can_load(folder):
        return folder
    raise UserError(
        f"DSH cannot load modules from a path with a backslash, and both {home.path} and "
        f"{folder.parent} have one; set XDG_DATA_HOME to a folder without"
    )


def node_can_load(path: Path) -> bool:
    return os.sep == "\\" or "\\" not in f"{path}{os.path.realpath(path)}"


def copy_modules(parent: Path) -> Path:
    """Return the copy's entry module."""
    directory = parent / build_id()
    # The row is off while the entry module is missing, so that one comes last.
    for path in sorted(relay_files(), key=lambda path: path == SHIPPED):
        copy = directory / path.relative_to(PLUGIN)
        copy.parent.mkdir(parents=True, exist_ok=True)
        remove_drafts(copy)
        write_atomically(copy, path.read_bytes())
    return directory / SHIPPED.name


def is_intact(entry: Path) -> bool:
    return all(holds(entry.parent / p.relative_to(PLUGIN), p.read_bytes()) for p in relay_files())


def remove_modules(parent: Path, keep: Path | None = None) -> None:
    """Whole copies, and what a killed command left of one."""
    for directory in parent.glob(_BUILD):
        if directory / SHIPPED.name != keep:
            # Windows keeps a file that is open. No row names it now, and the next command tries.
            shutil.rmtree(directory, ignore_errors=True)
    if parent.is_dir() and not any(parent.iterdir()):
        parent.rmdir()
