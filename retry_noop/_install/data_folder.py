"""The folder for the copies that all of a user's homes share."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from platformdirs import user_data_path

from .._errors import UserError
from .._files import make_own_folder, make_private_folder
from .._home import Home

_T = TypeVar("_T")
_LOCK_SECONDS = 60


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


def in_data_folder(home: Home, write: Callable[[Path], _T], rather: Path | None = None) -> _T:
    """Run `write` on the first that can be written. Any other program that does so waits."""
    from filelock import FileLock  # Slow, and the commands that only read take no lock.

    errors = []
    for folder in filter(None, [rather, *data_folders(home)]):
        try:
            # The user may have linked their own data folder elsewhere. One in the home is ours.
            make_folder = make_own_folder if folder.parent == home.path else make_private_folder
            make_folder(folder)
            if sys.platform == "linux" and os.statvfs(folder).f_flag & os.ST_NOEXEC:
                raise OSError("it is mounted noexec")
            with FileLock(folder / ".lock", timeout=_LOCK_SECONDS):
                # Python from the Microsoft Store keeps its files elsewhere than it says.
                return write(Path(os.path.realpath(folder)))
        except OSError as error:
            errors.append(f"{folder} ({error.strerror or error})")
    tried = f" in {' or '.join(errors)}" if errors else ", as this user has no home folder"
    raise UserError(f"there is no place for the worker's copy{tried}; name one in XDG_DATA_HOME")
