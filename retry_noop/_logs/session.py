"""The one parser of session logs. It pairs each call with its result."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from .._policy.calls import FIELDS, MODE, REASON, PossiblyUnconfinedCall, ToolCall
from .._policy.rejections import FULL_ACCESS
from . import events
from .events import Event, Header, time_in
from .lines import LogError, Opener, read_blocks

_IDLE_STARTS = (b'{"type":"step/', b'{"type":"assistant/', b'{"type":"session-', b'{"type":"job/')


@dataclass(slots=True)
class LoggedCall:
    id: str
    data: Event
    began: int
    ended: int | None = None
    """None if the log ends first, or gives no time. Both are in milliseconds."""
    error: str | None = None
    has_inner_calls: bool = False
    """It is a `run_code` program that has called other tools."""

    @property
    def may_carry_fields(self) -> bool:
        """Most calls do not, and the look at their text spares parsing it."""
        text = self.data["arguments"]
        return not isinstance(text, str) or MODE in text or REASON in text


class TurnStart(NamedTuple):
    time: int


class EndOfInheritance:
    """What came before, a fork has copied from its parent. There is one for each generation."""


Item = LoggedCall | TurnStart | EndOfInheritance


class Session:
    """Its attributes say how things stood at the item that `read` has last given."""

    def __init__(self, open_log: Opener, skims: bool = False) -> None:
        """To skim is to pass over most lines unchecked, as is safe in a log with checksums."""
        self._idle_starts = _IDLE_STARTS if skims else ()
        self.header = Header()
        self.model = "(unknown)"
        self.damage: str | None = None
        """Why a part of the log could not be read."""
        self._blocks = read_blocks(open_log)
        self._time = 0
        self._mode: str | None = None
        # A DSH composed without its presets logs no mode, but still tells the model.
        self._logs_modes = False
        self._tools_without_fields: set[str] = set()
        # Gateways repeat call ids, even within one step. Results come in the order of the calls.
        self._under_way: dict[str, deque[LoggedCall]] = {}

    def read(self) -> Iterator[Item]:
        """A call comes once it has ended, or else at the end of the log."""
        lines = chain.from_iterable(block.splitlines(keepends=True) for block in self._blocks)
        try:
            # A DSH that was killed as the session began leaves an empty log.
            if first := next(lines, None):
                self.header = events.header_in(first)
                self._time = self.header.created
            for number, line in enumerate(lines, start=2):
                if line.startswith(self._idle_starts):
                    continue
                try:
                    yield from self._see(events.parse_json(line))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    # An unfinished last line is how any log looks while it is being written.
                    if line.endswith(b"\n") and line.strip():
                        self.damage = self.damage or f"line {number} is not a DSH event"
        except LogError as error:
            self.damage = str(error)
        yield from self._abandon_calls(None)

    def as_tool_call(self, call: LoggedCall) -> ToolCall:
        """With the fields as its only arguments."""
        tool = call.data["name"]
        arguments = events.arguments_of(call.data)
        fields = {name: arguments[name] for name in FIELDS if name in arguments}
        kind, mode = ToolCall, self._mode
        if tool in self._tools_without_fields and mode != FULL_ACCESS:
            # The presets need a sandbox. With them, only this one tool may lack it.
            if self._logs_modes:
                kind = PossiblyUnconfinedCall
            else:
                mode = FULL_ACCESS
        return kind(tool, fields, call.id, self.header.session_id, mode)

    def _see(self, event: Event) -> Sequence[Item]:
        """Raises KeyError, TypeError or the like if the event is not shaped as DSH writes it."""
        match event["type"]:
            case "tool/call":
                self._begin(event["data"]["callId"], event)
            case "tool/result" if not events.is_made_up(event["data"]):
                return self._end(*events.result_of(event["data"]), event)
            case "tool/ptc-dispatch-start" | "tool/code-dispatch-start":
                self._begin(event["data"]["subCallId"], event)
            case "tool/ptc-dispatch" | "tool/code-dispatch":
                for program in self._under_way.get(event["data"]["parentCallId"], ()):
                    program.has_inner_calls = True
                if event["data"]["subCallId"] not in self._under_way:
                    self._begin(event["data"]["subCallId"], event)
                return self._end(event["data"]["subCallId"], event["data"], event)
            case "sandbox/mode":
                self._mode = str(event["data"]["mode"])
                self._logs_modes = True
            case "user/message" if not self._logs_modes:
                self._mode = events.mode_told_in(event["data"]) or self._mode
            case "request/header":
                self.model = str(event["data"]["header"]["config"]["model"])
                self._tools_without_fields = events.tools_without_sandbox(event["data"]["header"])
            case "turn/start" if self._is_own(event):
                self._time = time_in(event) or self._time
                return [*self._abandon_calls(self._time), TurnStart(self._time)]
            case "session/end-seed" if event["data"].get("inherited"):
                self._under_way.clear()
                return [EndOfInheritance()]
        return ()

    def _is_own(self, event: Event) -> bool:
        return not self.header.seed_length or event["seq"] >= self.header.seed_length

    def _begin(self, call_id: str, event: Event) -> None:
        if not self._is_own(event):
            return
        # With no time of its own, it began no earlier than what came before it.
        self._time = time_in(event) or self._time
        data = {"name": str(event["data"]["name"]), "arguments": event["data"]["arguments"]}
        call = LoggedCall(str(call_id), data, self._time)
        self._under_way.setdefault(call_id, deque()).append(call)

    def _end(self, call_id: str, result: Event, event: Event) -> list[LoggedCall]:
        # Compaction writes a result again, with no call still under way.
        if not (calls := self._under_way.get(call_id)):
            return []
        calls[0].error = events.error_in(result)
        calls[0].ended = time_in(event)
        if len(calls) == 1:
            del self._under_way[call_id]
        return [calls.popleft()]

    def _abandon_calls(self, time: int | None) -> list[LoggedCall]:
        abandoned = list(chain.from_iterable(self._under_way.values()))
        self._under_way.clear()
        for call in abandoned:
            call.ended = time
        return abandoned
