"""`--fail-on`: what in a run should fail its job."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from .._diagnosis.state import State
from .._evidence.notes import Fault
from .._home import Home
from .._trail.record import Record
from .._window import Window
from .presence import absence
from .selection import KINDS, Entry, is_any_of

WORDS = (*KINDS, "fault")


class FailOn:
    def __init__(self, words: Collection[str], keep: int) -> None:
        self._words = words
        self._homes_with_decisions: set[Home] = set()
        self.found: Counter[str] = Counter()
        self.offenders: deque[Entry] = deque(maxlen=keep)

    def watch(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self._homes_with_decisions.add(entry[2])
            if self.judge(entry[0]):
                self.offenders.append(entry)
            yield entry

    def judge(self, record: Record) -> bool:
        if offends := is_any_of(record, self._words):
            self.found[record.outcome if record.outcome in self._words else "narrower"] += 1
        return offends

    def fault_of(self, state: State, window: Window, last_turn: datetime | None) -> Fault | None:
        """Only here is it a fault that the plugin was not there."""
        has_decisions = state.home in self._homes_with_decisions
        fault = state.fault or absence(state, window, has_decisions, last_turn)
        self.found.update(["fault"] * bool(fault))
        return fault
