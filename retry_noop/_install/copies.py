"""Copies of code, which work on when the environment that made them has changed or gone."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from platformdirs import user_data_path

from .._files import holds, is_real_folder, make_own_folder, patiently, write_atomically
from .._home import Home

Files = Mapping[str, bytes]
"""By relative path. A copy is off while the last of them, its entry, is missing."""

BYTECODE = "__pycache__"


def data_folders(home: Home) -> list[Path]:
    """The home comes last: it may be under /tmp, where a confined model can write."""
    folders = [_users_data_folder(), home.path / "retry-noop-data"]
    # For a container's bare user id, `~` stays as it is.
    return [folder for folder in folders if folder.is_absolute()]


def _users_data_folder() -> Path:
    # On every system, so that one remedy moves it.
    named = Path(os.environ.get("XDG_DATA_HOME", "").strip())
    if named.is_absolute():
        return named / "retry-noop"
    try:
        return user_data_path("retry-noop", appauthor=False)
    except RuntimeError:
        return Path("~")


def files_under(folder: Path, *suffixes: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in suffixes:
            yield path.relative_to(folder).as_posix(), path.read_bytes()


def digest_of(files: Files) -> str:
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(f"{name} {len(content)} ".encode())
        digest.update(content)
    return digest.hexdigest()[:12]


def is_whole(folder: Path, files: Files) -> bool:
    if not is_real_folder(folder):
        return False
    if any(BYTECODE not in stray.parts for stray in _strays(folder, files)):
        return False
    return all(holds(folder / name, content) for name, content in files.items())


def lay_down(folder: Path, files: Files) -> None:
    """Make the folder hold these files and no others, not even bytecode."""
    make_own_folder(folder)
    for stray in _strays(folder, files):
        patiently(partial(stray.unlink, missing_ok=True))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)


def _strays(folder: Path, files: Files) -> Iterator[Path]:
    """Every other file, and every link."""
    # Not `rglob`, which fails if another command removes a folder meanwhile.
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if not is_real_folder(Path(parent, name))]
        folders[:] = set(folders).difference(links)
        for path in (Path(parent, name) for name in [*links, *names]):
            if path.is_symlink() or path.relative_to(folder).as_posix() not in files:
                yield path
