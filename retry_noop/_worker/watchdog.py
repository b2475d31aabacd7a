"""Ends a worker that is stuck. The end of its input stops a healthy one."""

import os
import threading
import time
from collections.abc import Iterable, Iterator


class Watchdog:
    """By the time it acts, DSH has given up on the worker or has gone, on any system."""

    def __init__(self, seconds: int) -> None:
        self.replying = threading.Lock()
        """Held while a reply is written, which waits for as long as DSH is too busy to read."""
        self._is_idle = False
        self._busy_seconds = 0
        threading.Thread(target=self._watch, args=(seconds,), daemon=True).start()

    def idle_between(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        self._is_idle = True
        for line in lines:
            self._is_idle, self._busy_seconds = False, 0
            yield line
            self._is_idle = True
        self._is_idle, self._busy_seconds = False, 0

    def _watch(self, seconds: int) -> None:
        # Ticks, not the clock, so that a machine that slept does not look stuck.
        while self._busy_seconds < seconds:
            time.sleep(1)
            self._busy_seconds += not (self._is_idle or self.replying.locked())
        os._exit(1)
