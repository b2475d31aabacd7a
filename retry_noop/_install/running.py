"""Which DSH processes are running, and whether they have loaded the plugin."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from .home import Home
from .row import Row
from .status import Mount, announced_mounts

_RELOAD_SECONDS = 4
_DSH_PROGRAM = re.compile(r"(^|[/\\])dsh($|[/\\.])|deepseek.harness", re.IGNORECASE)


def mounts(home: Home) -> list[Mount]:
    """Those that `install` made and that are still alive."""
    return [
        mount
        for mount in announced_mounts(home)
        if not mount.config.get("sdk") and _is_alive(mount)
    ]


def await_reload(home: Home, row: Row | None) -> tuple[list[int], list[int]]:
    """Wait for DSH to load `row`, or to unload ours. Return the pids that run it, and the rest."""

    def split() -> tuple[list[int], list[int]]:
        alive = mounts(home)
        current = {mount.pid for mount in alive if mount.runs(row)}
        behind = {mount.pid for mount in alive} - current
        if row is not None:
            behind |= {pid for pid, kin in processes.items() if not kin & current}
        return sorted(current), sorted(behind)

    processes = _dsh_processes(home)
    _wait(lambda: not split()[1])
    return split()


def describe_pids(pids: list[int]) -> str:
    return f"DSH (pid {', '.join(map(str, pids))})"


def _dsh_processes(home: Home) -> dict[int, set[int]]:
    """Each process that looks like a DSH of this home, with its launchers and helpers."""
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if _is_dsh(process, home):
                kin = [process, *process.parents(), *process.children(recursive=True)]
                found[process.pid] = {relative.pid for relative in kin}
    return found


def _is_dsh(process: psutil.Process, home: Home) -> bool:
    # The program itself, or the script that Node runs.
    program = [word for word in process.cmdline() if not word.startswith("-")][:2]
    name = Path(program[0]).name if program else ""
    if not _DSH_PROGRAM.search(program[-1] if "node" in name else name):
        return False
    its_home = Home(Path(process.environ().get("DSH_HOME", "").strip() or "~/.dsh"))
    return os.path.realpath(its_home.path) == os.path.realpath(home.path)


def _wait(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _RELOAD_SECONDS
    while not is_done() and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_alive(mount: Mount) -> bool:
    try:
        process = psutil.Process(mount.pid)
        # A process that is younger than the file has merely been given the same number.
        is_same = process.create_time() <= mount.time.timestamp() + 2
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):
        return False
