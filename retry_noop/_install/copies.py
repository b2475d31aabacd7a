"""Copies of code, which work on when the environment that made them has changed or gone."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from .._files import (
    holds,
    is_real_folder,
    is_unreadable,
    make_own_folder,
    patiently,
    write_atomically,
)

Files = Mapping[str, bytes]
"""By relative path. A copy is off while the last of them, its entry, is missing."""

BYTECODE = "__pycache__"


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
    if not is_real_folder(folder) or is_unreadable(folder):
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
