"""The folder for the copies that all of a user's homes share."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from platformdirs import user_data_path

from .._errors import UserError
from .._files import lies_in, make_own_folder, make_private_folder
from .._home import Home

_T = TypeVar("_T")
_LOCK_SECONDS = 60


def data_folders(home: Home, rather: Path | None = None) -> list[Path]:
    """The home comes last: it may be under /tmp, where a confined model can write."""
    folders = filter(None, [rather, _users_data_folder(), home.path / "retry-noop-data"])
    # For a container's bare user id, `~` stays as it is.
    return [one for one in folders if one.is_absolute() and not _is_in_a_trail(one, home)]


def _is_in_a_trail(folder: Path, home: Home) -> bool:
    """A worker may write there. `dsh_patch` is not told its home, so another home's counts too."""
    other = Home(folder.parent)
    is_a_home = any(map(os.path.exists, [other.patch, other.profiles]))
    return lies_in(folder, home.trail) or (is_a_home and folder == other.trail)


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
    for folder in data_folders(home, rather):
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
