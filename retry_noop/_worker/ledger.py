"""The worker's hold on the trail: it knows whether that can be written, and what it still owes."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._trail.record import Record
from .._trail.trail import AuditTrail
from .protocol import TrailFault

_MAX_OWED = 10_000


class Ledger:
    def __init__(self, trail: AuditTrail) -> None:
        self._trail = trail
        self._owed: deque[Record] = deque(maxlen=_MAX_OWED)
        self.fault: TrailFault | None = None
        """Why the last attempt to write failed."""

    def write(self, record: Record) -> None:
        """Now, or raise OSError."""
        with self._trying():
            self._trail.write(record)

    def keep(self, record: Record) -> None:
        """Now, or once there is room: it is about a call that may have acted."""
        self._owed.append(record)
        self.settle()

    def settle(self) -> None:
        if self._owed:
            with suppress(OSError), self._trying():
                pass

    def check(self) -> bool:
        with suppress(OSError), self._trying():
            self._trail._try_writing()
        return self.fault is None

    @contextmanager
    def _trying(self) -> Iterator[None]:
        self.fault = None
        try:
            while self._owed:
                self._trail.write(self._owed[0])
                self._owed.popleft()
            yield
        except OSError as error:
            self.fault = TrailFault.of(error)
            raise
