"""The Python that runs the worker."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from .._errors import UserError


@cache
def base_python() -> str:
    """The interpreter behind this environment."""
    if getattr(sys, "frozen", False):
        raise UserError(
            f"{sys.executable} is a frozen program, and retry-noop's worker needs a Python. "
            "Leave dsh_patch() out of it, and run `retry-noop install` from a Python instead."
        )
    guessed: str = sys._base_executable  # type: ignore[attr-defined]
    # A resolved link does not outlast an upgrade by Homebrew. The `home` in pyvenv.cfg does.
    folder = getattr(sys, "_home", None)
    if not folder or os.name == "nt":
        return guessed
    # A venv made with --copies has no link to follow, so there Python guesses by name alone.
    of_this_version = Path(folder, f"python3.{sys.version_info.minor}{sys.abiflags}")
    if os.access(of_this_version, os.X_OK):
        return str(of_this_version)
    for name in ("python3", "python"):
        with suppress(OSError):
            if Path(folder, name).samefile(guessed):
                return str(Path(folder, name))
    return guessed
