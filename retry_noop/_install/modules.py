"""The relay, as shipped in the package and as copied for a DSH home."""

import hashlib
import os
import shutil
from functools import cache
from pathlib import Path

from .._contract import RELAY
from .._errors import UserError
from .._files import is_real_folder, make_own_folder
from .._home import Home
from .copies import Files, digest_of, files_under, is_whole, lay_down
from .data_folder import data_folders

SHIPPED = RELAY / "index.mjs"

_BUILD = "[0-9a-f]" * 12


@cache
def relay_files() -> Files:
    """Read once, so that a model which edits this package cannot change a later copy."""
    files = dict(files_under(RELAY, ".mjs", ".json"))
    files[SHIPPED.name] = files.pop(SHIPPED.name)
    return files


@cache
def build_id() -> str:
    """Changes with any code. DSH caches modules by URL, so new code needs a new folder."""
    return digest_of({**relay_files(), **dict(files_under(RELAY.parent, ".py"))})


def modules_folder(home: Home) -> Path:
    """Apart from the trail, which users may delete."""
    folder = home.path / "retry-noop-plugin"
    if node_can_load(folder):
        return folder
    folder = data_folders(home)[0] / hashlib.sha256(bytes(folder)).hexdigest()[:12]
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
    make_own_folder(parent)
    directory = parent / build_id()
    lay_down(directory, relay_files())
    return directory / SHIPPED.name


def is_intact(entry: Path) -> bool:
    return is_whole(entry.parent, relay_files())


def remove_modules(parent: Path, keep: Path | None = None) -> None:
    """Whole copies, and what a killed command left of one."""
    if not is_real_folder(parent):
        parent.unlink(missing_ok=True)
        return
    for directory in parent.glob(_BUILD):
        if not is_real_folder(directory):
            directory.unlink()
        elif directory / SHIPPED.name != keep:
            # Windows keeps a file that is open. No row names it now, and the next command tries.
            shutil.rmtree(directory, ignore_errors=True)
    if not any(parent.iterdir()):
        parent.rmdir()
