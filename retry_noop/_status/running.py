"""Which running DSH has the plugin loaded. Only the plugin's own word counts."""

import socket
import sys
import time
from pathlib import Path

from .._bridge.notes import Mount, announced_mounts
from .._home import Home
from .._install.row import Row

_RELOAD_SECONDS = 4


def loaded_by(home: Home, row: Row | None) -> tuple[list[int], list[int]]:
    """The pids that run `row`, and those that run another install."""
    alive = [m for m in announced_mounts(home) if not m.config.get("sdk") and _is_alive(m)]
    current = {mount.pid for mount in alive if row and mount.config == row.config}
    return sorted(current), sorted({mount.pid for mount in alive} - current)


def await_reload(home: Home, row: Row | None) -> tuple[list[int], list[int]]:
    """Give DSH time to load `row`, or to unload ours."""
    # A DSH without the plugin cannot be seen, so any home that has been used may have one.
    expects_a_load = row is not None and home.profiles.is_dir()
    deadline = time.monotonic() + _RELOAD_SECONDS
    while True:
        current, behind = loaded_by(home, row)
        if (not behind and (current or not expects_a_load)) or time.monotonic() > deadline:
            return current, behind
        time.sleep(0.05)


def describe_pids(pids: list[int]) -> str:
    return f"DSH (pid {', '.join(map(str, pids))})"


def _is_alive(mount: Mount) -> bool:
    if mount.address is None:
        return _is_same_process(mount)
    try:
        _knock(mount.address)
    except (FileNotFoundError, ConnectionRefusedError, ValueError):
        return False
    except OSError:
        pass  # It is there, but too busy to answer.
    return True


def _knock(address: str) -> None:
    if sys.platform == "win32":
        Path("//./pipe", Path(address).name).open("rb").close()
    else:
        with socket.socket(socket.AF_UNIX) as caller:
            caller.settimeout(1)
            caller.connect(address)


def _is_same_process(mount: Mount) -> bool:
    """For the modules of 0.1.0, which have no socket."""
    import psutil

    try:
        process = psutil.Process(mount.pid)
        # A process that is younger than the file has merely been given the same number.
        is_same = process.create_time() <= mount.time.timestamp() + 2
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):
        return False
