"""Finds a DSH home, and names the paths in it."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from ._errors import UserError

PATCH = "cordis.patch.yml"
TRAIL_FOLDER = "retry-noop"
LOADS_FOLDER = "loads"
INSTALLS_FOLDER = "installs"
"""These two are in the trail's folder."""

_IN_A_HOME = {PATCH, "profiles", "sessions", TRAIL_FOLDER, f"{TRAIL_FOLDER}-plugin"}
_IN_A_TRAIL = re.compile(
    rf"audit-\d+\.jsonl|audit\.lock|max-trail-mb|{LOADS_FOLDER}|{INSTALLS_FOLDER}"
)


class Home(NamedTuple):
    path: Path
    is_named: bool = False
    """The user named it, so a suggested command has to name it too."""
    other: Path | None = None
    """A second home that the user may have meant."""
    is_only_a_trail: bool = False

    @classmethod
    def named(cls, path: str | Path) -> "Home":
        """A trail's own folder stands for its home, or for itself if it has none."""
        path = absolute(path)
        if path.name == TRAIL_FOLDER and (is_trail(path) or (path.is_dir() and not _names(path))):
            return cls(path.parent, is_named=True)
        return cls(path, is_named=True, is_only_a_trail=is_trail(path))

    @classmethod
    def find(cls) -> "Home":
        # As DSH reads it: blank is unset, but nothing is trimmed, and `~user` is a plain name.
        if (variable := os.environ.get("DSH_HOME", "")).strip():
            path = _absolute(re.sub(r"^~([/\\]|\Z)", lambda _: f"{_user()}/", variable))
            return cls.named(path) if is_trail(path) else cls(path)
        usual, desktop = _usual_home(), _desktop_home()
        if not os.path.isdir(desktop):  # noqa: PTH112 - never raises
            return cls(usual)
        return cls(usual, other=desktop) if usual.is_dir() else cls(desktop)

    @classmethod
    def holding(cls, trail: Path) -> "Home":
        return cls(trail.parent, is_named=trail.parent != _usual_home())

    @property
    def is_desktop(self) -> bool:
        return self.path == _desktop_home()

    @property
    def patch(self) -> Path:
        return self.path / PATCH

    @property
    def profiles(self) -> Path:
        """DSH makes it at its first start."""
        return self.path / "profiles"

    @property
    def sessions(self) -> Path:
        return self.path / "sessions"

    @property
    def trail(self) -> Path:
        return self.path if self.is_only_a_trail else self.path / TRAIL_FOLDER

    def require(self) -> None:
        if not self.path.is_dir():
            raise UserError(f"no DSH home at {self.path}; name yours with --dsh-home")


def is_home(path: Path) -> bool:
    return bool(_IN_A_HOME & _names(path))


def is_trail(path: Path) -> bool:
    return any(map(_IN_A_TRAIL.fullmatch, _names(path))) and not is_home(path)


def homes_in(path: Path) -> list[Path]:
    folders = (path / name for name in sorted(_names(path)))
    return [folder for folder in folders if is_home(folder) or is_trail(folder)]


def absolute(path: str | os.PathLike[str]) -> Path:
    return _absolute(os.path.expanduser(path))  # noqa: PTH111 - never raises


def _names(path: Path) -> set[str]:
    try:
        return set(os.listdir(path))  # noqa: PTH208 - only the names
    except (OSError, ValueError):
        return set()


def _user() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 - never raises


def _usual_home() -> Path:
    return _user() / ".dsh"


def _desktop_home() -> Path:
    if sys.platform == "win32":
        base = os.environ.get("APPDATA") or _user() / "AppData" / "Roaming"
    elif sys.platform == "darwin":
        base = _user() / "Library" / "Application Support"
    else:
        base = os.environ.get("XDG_CONFIG_HOME") or _user() / ".config"
    return Path(base, "dsh-desktop", "harness")


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - drops `..` without following links, as DSH does
