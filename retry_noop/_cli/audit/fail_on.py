"""`--fail-on`: what in a run should fail its job."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from ..._health.diagnose import name_if_gone
from ..._health.findings import Diagnosis
from ..._home import Home
from ..._trail.reader import TrailReader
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

    def cannot_judge(
        self, reader: TrailReader, diagnosis: Diagnosis, since: datetime | None
    ) -> list[str]:
        """The evidence that it needs, and that is damaged or gone."""
        if not self.words:
            return []
        trail = diagnosis.setup.home.trail
        unknown = [f"{path} cannot be read ({why})" for path, why in reader.skipped.items()]
        if reader.unreadable_until and (not since or reader.unreadable_until > since):
            unknown.append(f"a line in {trail} is no record; a later --since passes over it")
        if set(self.words) != {"fault"}:
            unknown += name_if_gone(f"records in {trail}", reader.dropped_until(), since)
        return [*unknown, *diagnosis.unchecked] if "fault" in self.words else unknown
