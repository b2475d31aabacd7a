"""Which running DSH has the relay loaded. Only the relay's own word counts."""

import time

from .._home import Home
from .._install.row import Row
from .notes import read_loads

_RELOAD_SECONDS = 4


def loaded_by(home: Home, row: Row | None) -> tuple[list[int], list[int]]:
    """The pids that run `row`, and those that run another install."""
    alive = [load for load in read_loads(home.trail, {}) if load.is_running and not load.is_sdk]
    current = {load.pid for load in alive if row and load.config == row.config}
    return sorted(current), sorted({load.pid for load in alive} - current)


def await_reload(home: Home, row: Row | None) -> tuple[list[int], list[int]]:
    """Give DSH time to load `row`, or to unload ours."""
    # A DSH without the relay cannot be seen, so any home that has been used may have one.
    expects_a_load = row is not None and home.profiles.is_dir()
    deadline = time.monotonic() + _RELOAD_SECONDS
    while True:
        current, behind = loaded_by(home, row)
        if (not behind and (current or not expects_a_load)) or time.monotonic() > deadline:
            return current, behind
        time.sleep(0.05)


def describe_pids(pids: list[int]) -> str:
    return f"DSH (pid {', '.join(map(str, pids))})"
