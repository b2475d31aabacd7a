"""Why the plugin is not working, as far as files can tell."""

import os
from datetime import UTC, datetime

from .._bridge.notes import Fault, last_fault
from .._errors import UserError
from .._home import Home
from .._install.row import Row


def known_fault(home: Home, row: Row | None) -> Fault | None:
    """What the next call would run into, or else the last fault."""
    # The row of a home that was copied from another machine says nothing about this one.
    if row and _is_own(row, home):
        for code, path in [("modules-missing", str(row.entry)), ("worker-missing", row.python)]:
            if not os.path.isfile(path):  # noqa: PTH113 - never raises
                return Fault(datetime.now(UTC), code, f"{path} is gone", recovered=False)
    return last_fault(home)


def _is_own(row: Row, home: Home) -> bool:
    from .._install.modules import modules_folder

    try:
        return os.path.realpath(row.entry.parent.parent) == os.path.realpath(modules_folder(home))
    except (UserError, ValueError):
        return False
