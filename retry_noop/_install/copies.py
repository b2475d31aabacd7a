"""Copies of code, which work on when the environment that made them has changed or gone."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_data_path

from .._errors import UserError
from .._home import Home, make_private_folder
from .files import holds, patiently, write_atomically

Files = Mapping[str, bytes]
"""By relative path. A copy is off while the last of them, its entry, is missing."""

_T = TypeVar("_T")
_BYTECODE = "__pycache__"
_LOCK_SECONDS = 60


def data_folders(home: Home) -> list[Path]:
    """The home comes last: it may be under /tmp, where a confined model can write."""
    return [user_data_path("retry-noop", appauthor=False), home.path / "retry-noop-data"]


def in_data_folder(home: Home, write: Callable[[Path], _T]) -> _T:
    """Run `write` on the first that can be written. Any other program that does so waits."""
    errors = []
    for folder in data_folders(home):
        try:
            make_private_folder(folder)
            with FileLock(folder / ".lock", timeout=_LOCK_SECONDS):
                # Python from the Microsoft Store keeps its files elsewhere than it says.
                return write(Path(os.path.realpath(folder)))
        except OSError as error:
            errors.append(f"{folder} ({error.strerror or error})")
    raise UserError(f"there is no place for the worker's copy in {' or '.join(errors)}")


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
    if any(_BYTECODE not in stray.parts for stray in _strays(folder, files)):
        return False
    return all(holds(folder / name, content) for name, content in files.items())


def lay_down(folder: Path, files: Files) -> None:
    """Make the folder hold these files and no others, not even bytecode."""
    for stray in _strays(folder, files):
        patiently(stray.unlink)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)


def _strays(folder: Path, files: Files) -> list[Path]:
    found = (path for path in folder.rglob("*") if not path.is_dir())
    return [path for path in found if path.relative_to(folder).as_posix() not in files]
