"""Finds a DSH home, and names the paths in it."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from ._contract import TRAIL_FOLDER
from ._errors import UserError

PATCH = "cordis.patch.yml"


class Home(NamedTuple):
    path: Path
    is_named: bool = False
    """The user named it, so a suggested command has to name it too."""
    other: Path | None = None
    """A second home that the user may have meant."""

    @classmethod
    def named(cls, path: str | Path) -> "Home":
        return cls(_absolute(os.path.expanduser(path)), is_named=True)  # noqa: PTH111 - never raises

    @classmethod
    def find(cls) -> "Home":
        # As DSH reads it: blank is unset, but nothing is trimmed, and `~user` is a plain name.
        if (variable := os.environ.get("DSH_HOME", "")).strip():
            return cls(_absolute(re.sub(r"^~([/\\]|\Z)", lambda _: f"{_user()}/", variable)))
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
        return self.path / TRAIL_FOLDER

    def require(self) -> None:
        if not self.path.is_dir():
            raise UserError(f"no DSH home at {self.path}; name yours with --dsh-home")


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
