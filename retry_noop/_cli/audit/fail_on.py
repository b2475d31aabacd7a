"""`--fail-on`: what in a run should fail its job."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator

from ..._health.findings import Diagnosis
from ..._home import Home
from ..._trail.record import Record
from .selection import KINDS, Entry, is_any_of

WORDS = (*KINDS, "fault")


class FailOn:
    def __init__(self, words: Collection[str], keep: int) -> None:
        self.words = words
        self.found: defaultdict[Home, Counter[str]] = defaultdict(Counter)
        self.offenders: deque[Entry] = deque(maxlen=keep)

    def watch(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            record, _, home = entry
            if self.judge(record, home):
                self.offenders.append(entry)
            yield entry

    def judge(self, record: Record, home: Home) -> bool:
        if not is_any_of(record, self.words):
            return False
        word = record.outcome if record.outcome in self.words else "narrower"
        self.found[home][word] += 1
        return True

    def judge_health(self, diagnosis: Diagnosis) -> None:
        if "fault" in self.words and diagnosis.failing:
            self.found[diagnosis.setup.home]["fault"] += len(diagnosis.failing)
