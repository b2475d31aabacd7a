"""What a decision was about. The trail does not say, so it comes from DSH's own session log."""

import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

from .._home import Home
from .._policy.calls import FIELDS, ToolCall
from .._trail.reader import TrailReader
from .._trail.record import Record, as_recorded
from .find import LOG_NAME
from .lines import Source
from .paths import extended
from .spans import read_spans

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

# The spans of one key do not overlap, or by no more than a clock's tick.
_LATEST = "SELECT end, summary FROM spans WHERE key = ? AND start <= ? ORDER BY start DESC LIMIT 4"

_Row = tuple[str, int, int | None, bytes | None]


class Subjects:
    """Reads a session's log when the first of its decisions is asked about, and never again."""

    def __init__(self, home: Home) -> None:
        self._trail = home.trail
        self._folders: dict[str, list[Path]] = {}
        for folder in extended(home.sessions).glob("*/*"):
            self._folders.setdefault(folder.name, []).append(folder)
        self._read: dict[str, int] = {}
        # A nameless database moves to a deleted temporary file as it grows, so memory stays flat.
        self._index = sqlite3.connect("")
        self._index.execute("CREATE TABLE spans (key, start, end, summary)")
        self._index.execute("CREATE INDEX by_start ON spans (key, start)")

    def summary(self, record: Record, began: datetime) -> str | None:
        """Gateways repeat ids, so it is the call with this id that was under way at that moment."""
        if record.session_id is None:
            return None
        if (session := self._read.get(record.session_id)) is None:
            session = self._read[record.session_id] = len(self._read)
            rows = self._rows(session, record.session_id)
            self._index.executemany("INSERT INTO spans VALUES (?, ?, ?, ?)", rows)
        moment = int(began.timestamp() * 1000)
        key = ascii((session, record.call_id, record.tool, record.requested_mode))
        latest = self._index.execute(_LATEST, (key, moment)).fetchall()
        found = {summary for end, summary in latest if end is not None and moment <= end}
        if latest and latest[0][0] is None and self._may_lack_its_result(record):
            found.add(latest[0][1])
        summary: bytes | None = found.pop() if len(found) == 1 else None
        return None if summary is None else summary.decode(errors="surrogatepass")

    def _may_lack_its_result(self, record: Record) -> bool:
        """DSH may not have outlived it. But a log that is cut may end in an earlier call."""
        is_interrupted = record.outcome == "interrupted"
        return is_interrupted and self._uses_of_ids[hash((record.session_id, record.call_id))] == 1

    @cached_property
    def _uses_of_ids(self) -> Counter[int]:
        return Counter(hash((r.session_id, r.call_id)) for r in TrailReader(self._trail))

    def _rows(self, session: int, session_id: str) -> Iterator[_Row]:
        for log in filter(None, map(_newest_log, self._folders.get(_folder_name(session_id), []))):
            for span in read_spans(Source(log), session_id):
                summaries: dict[str, bytes | None] = {}
                for call in span.calls:
                    key, text = ascii((session, *as_recorded(call))), _summary(call)
                    summary = None if text is None else text.encode(errors="surrogatepass")
                    summaries[key] = summary if summaries.get(key, summary) == summary else None
                yield from ((key, span.start, span.end, text) for key, text in summaries.items())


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


def _newest_log(folder: Path) -> Path | None:
    """A migration leaves the older format beside the new one."""

    def format_of(path: Path) -> int:
        return int(version[1]) if (version := re.search(r"\.v(\d+)\.", path.name)) else 0

    logs = (path for path in folder.glob("*") if LOG_NAME.fullmatch(path.name))
    return max(filter(os.path.isfile, logs), key=format_of, default=None)
