"""What a decision was about. The trail does not say, so it comes from DSH's own session log."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property

from .._home import Home
from .._policy.calls import FIELDS, ToolCall
from .._trail.reader import TrailReader
from .._trail.record import Record, as_recorded
from .events import arguments_of
from .lines import file_at
from .paths import as_usual, logs_of
from .session import LoggedCall, Session

# By tool, since a model may add any other argument to a call, and the tool ignores it.
_SUBJECT = {
    "bash": ["command"],
    "pwsh": ["command"],
    "write": ["file_path"],
    "edit": ["file_path"],
    "run_code": ["code"],
}
_ANY_SUBJECT = ["command", "cmd", "file_path", "path"]
_PATCHED_FILE = re.compile(
    r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE
)

# Python's clock on Windows can lag DSH's by a tick.
_WINDOWS_TICK_MS = 16
_LATEST_FIRST = """
    SELECT end, summary FROM calls WHERE key = ? AND start <= ? ORDER BY start DESC, rowid DESC"""

_Row = tuple[str, int, int | None, bytes | None]


class Subjects:
    """Reads a session's log when the first of its decisions is asked about, and never again."""

    def __init__(self, home: Home, on_damage: Callable[[str, str], object]) -> None:
        """`on_damage` hears of each log that cannot be read whole, and why."""
        self._on_damage = on_damage
        self._trail = home.trail
        self._logs: dict[str, list[str]] = {}
        for folder, log in logs_of(home, {}):
            self._logs.setdefault(folder, []).append(log)
        self._read: dict[str, int] = {}
        # A nameless database moves to a deleted temporary file as it grows, so memory stays flat.
        self._index = sqlite3.connect("")
        self._index.execute("CREATE TABLE calls (key, start, end, summary)")
        self._index.execute("CREATE INDEX by_start ON calls (key, start)")

    def summary(self, record: Record, began: datetime) -> str | None:
        """Gateways repeat ids, so it is the call with this id that was under way at that moment."""
        if record.session_id is None:
            return None
        if (session := self._read.get(record.session_id)) is None:
            session = self._read[record.session_id] = len(self._read)
            rows = self._rows(session, record.session_id)
            self._index.executemany("INSERT INTO calls VALUES (?, ?, ?, ?)", rows)
        moment = int(began.timestamp() * 1000)
        key = ascii((session, record.call_id, record.tool, record.requested_mode))
        found = set()
        for end, text in self._index.execute(_LATEST_FIRST, (key, moment)):
            is_under_way = self._may_lack_its_result(record) if end is None else moment <= end
            # Calls with one id end in their order, so no earlier one was still under way either.
            if not is_under_way:
                break
            found.add(text)
        summary: bytes | None = found.pop() if len(found) == 1 else None
        return None if summary is None else summary.decode(errors="surrogatepass")

    def _may_lack_its_result(self, record: Record) -> bool:
        """DSH may not have outlived it. But a log that is cut may end in an earlier call."""
        is_interrupted = record.outcome == "interrupted"
        return is_interrupted and self._uses_of_ids[hash((record.session_id, record.call_id))] == 1

    @cached_property
    def _uses_of_ids(self) -> Counter[int]:
        return Counter(hash((r.session_id, r.call_id)) for r in TrailReader(self._trail))

    def _rows(self, number: int, session_id: str) -> Iterator[_Row]:
        for log in self._logs.get(_folder_name(session_id), []):
            session = Session(file_at(log), skims=True)
            for logged in session.read():
                if session.header.session_id != session_id:
                    break
                if not isinstance(logged, LoggedCall) or not logged.may_carry_fields:
                    continue
                call = ToolCall(logged.data["name"], arguments_of(logged.data), logged.id)
                if call.carries_escalation:
                    start = logged.began - _WINDOWS_TICK_MS * session.header.is_from_windows
                    text = _summary(call)
                    summary = None if text is None else text.encode(errors="surrogatepass")
                    yield ascii((number, *as_recorded(call))), start, logged.ended, summary
            if session.damage:
                self._on_damage(as_usual(log), session.damage)


def _summary(call: ToolCall) -> str | None:
    texts = {name: value for name, value in call.arguments.items() if isinstance(value, str)}
    if call.tool == "apply_patch":
        patches = (_PATCHED_FILE.findall(t) for name, t in texts.items() if name not in FIELDS)
        found = [", ".join(files) for files in patches if files]
    else:
        found = [texts[name] for name in _SUBJECT.get(call.tool, _ANY_SUBJECT) if name in texts]
    return found[0] if len(found) == 1 else None


def _folder_name(session_id: str) -> str:
    """DSH writes each UTF-16 unit of an unusual character as ~XXXX."""

    def escaped(unusual: re.Match[str]) -> str:
        return "~" + unusual[0].encode("utf-16-be").hex("~", 2).upper()

    return re.sub(r"[^A-Za-z0-9._-]", escaped, session_id)
