"""When each call with the fields was under way, by one session's log."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from .._policy.calls import ToolCall
from .events import Event, arguments_of, parse_json, result_of, time_in
from .lines import LogError, Source, read_lines

# Python's clock on Windows can lag DSH's by a tick.
_WINDOWS_TICK_MS = 16
_MAY_BE_A_CALL_OR_TURN = re.compile(rb'"t(?:ool|urn)/')


@dataclass(slots=True)
class Span:
    """A time in which at least one call with this id was open. Most hold a single call."""

    start: int
    end: int | None = None
    """None if the log has no result for it, or no time for that."""
    calls: list[ToolCall] = field(default_factory=list)
    unanswered: int = 0


def read_spans(source: Source, session_id: str) -> Iterator[Span]:
    """As far as the log can be read. Nothing if it is another session's."""
    spans = _Spans()
    with suppress(LogError):
        for number, line in enumerate(read_lines(source)):
            if number and not _MAY_BE_A_CALL_OR_TURN.search(line):
                continue
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                event = parse_json(line)
                if number == 0 and event["id"] != session_id:
                    return
                yield from spans.see(event)
    yield from spans.open.values()


class _Spans:
    def __init__(self) -> None:
        self.open: dict[str, Span] = {}
        self._lag = 0
        self._last_time = 0

    def see(self, event: Event) -> list[Span]:
        """Return the spans that the event ends."""
        self._last_time = time_in(event) or self._last_time
        match event["type"]:
            case "tool/call":
                self._begin(event["data"]["callId"], event)
            case "tool/result":
                return self._end(result_of(event["data"])[0], event)
            case "tool/ptc-dispatch-start" | "tool/code-dispatch-start":
                self._begin(event["data"]["subCallId"], event)
            case "tool/ptc-dispatch" | "tool/code-dispatch":
                return self._end(event["data"]["subCallId"], event)
            case "turn/start":
                abandoned, self.open = self.open, {}
                return list(abandoned.values())
            case "session" if not event["cwd"].startswith("/"):
                self._lag = _WINDOWS_TICK_MS
        return []

    def _begin(self, call_id: str, event: Event) -> None:
        call = ToolCall(str(event["data"]["name"]), arguments_of(event["data"]), str(call_id))
        # With no time of its own, it began no earlier than the event before it.
        span = self.open.setdefault(call_id, Span(self._last_time - self._lag))
        span.unanswered += 1
        if call.carries_escalation:
            span.calls.append(call)

    def _end(self, call_id: str, event: Event) -> list[Span]:
        span = self.open[call_id]
        span.unanswered -= 1
        if span.unanswered:
            return []
        span.end = time_in(event)
        return [self.open.pop(call_id)]
