"""The one parser of session logs. It pairs each call with its result."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from .._policy.calls import FIELDS, MODE, REASON, PossiblyUnconfinedCall, ToolCall
from .._policy.rejections import FULL_ACCESS
from .events import (
    Event,
    Header,
    arguments_of,
    error_in,
    header_in,
    is_made_up,
    mode_told_in,
    parse_json,
    result_of,
    time_in,
    tools_without_sandbox,
)
from .lines import Advance, LogError, Opener, read_blocks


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

    def __init__(self, open_log: Opener) -> None:
        self.header = Header()
        self.model = "(unknown)"
        self.damage: str | None = None
        """Why a part of the log could not be read."""
        self._open_log = open_log
        self._time = 0
        self._mode: str | None = None
        # A DSH composed without its presets logs no mode, but still tells the model.
        self._logs_modes = False
        self._tools_without_fields: set[str] = set()
        # Gateways repeat call ids, even within one step. Results come in the order of the calls.
        self._under_way: dict[str, deque[LoggedCall]] = {}

    def read(self, advance: Advance = None) -> Iterator[Item]:
        """A call comes once it has ended, or else at the end of the log."""
        blocks = read_blocks(self._open_log, advance)
        lines = chain.from_iterable(block.splitlines(keepends=True) for block in blocks)
        try:
            # A DSH that was killed as the session began leaves an empty log.
            if first := next(lines, None):
                self.header = header_in(first)
                self._time = self.header.created
            for number, line in enumerate(lines, start=2):
                try:
                    event = parse_json(line)
                    if see := _READERS.get(event["type"]):
                        yield from see(self, event) or ()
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
        arguments = arguments_of(call.data)
        fields = {name: arguments[name] for name in FIELDS if name in arguments}
        kind, mode = ToolCall, self._mode
        if tool in self._tools_without_fields and mode != FULL_ACCESS:
            # The presets need a sandbox. With them, only this one tool may lack it.
            if self._logs_modes:
                kind = PossiblyUnconfinedCall
            else:
                mode = FULL_ACCESS
        return kind(tool, fields, call.id, self.header.session_id, mode)

    # Each of these raises KeyError, TypeError or the like if its event is not as DSH writes it.

    def _see_call(self, event: Event) -> None:
        self._begin(event["data"]["callId"], event)

    def _see_result(self, event: Event) -> list[LoggedCall]:
        call_id, result = result_of(event["data"])
        return [] if is_made_up(event["data"]) else self._end(call_id, result, event)

    def _see_inner_call(self, event: Event) -> None:
        self._begin(event["data"]["subCallId"], event)

    def _see_inner_result(self, event: Event) -> list[LoggedCall]:
        data = event["data"]
        for program in self._under_way.get(data["parentCallId"], ()):
            program.has_inner_calls = True
        if data["subCallId"] not in self._under_way:
            self._see_inner_call(event)
        return self._end(data["subCallId"], data, event)

    def _see_mode(self, event: Event) -> None:
        self._mode = str(event["data"]["mode"])
        self._logs_modes = True

    def _see_message(self, event: Event) -> None:
        if not self._logs_modes:
            self._mode = mode_told_in(event["data"]) or self._mode

    def _see_request(self, event: Event) -> None:
        self.model = str(event["data"]["header"]["config"]["model"])
        self._tools_without_fields = tools_without_sandbox(event["data"]["header"])

    def _see_turn(self, event: Event) -> list[LoggedCall | TurnStart]:
        if not self._is_own(event):
            return []
        self._time = time_in(event) or self._time
        return [*self._abandon_calls(self._time), TurnStart(self._time)]

    def _see_end_of_seed(self, event: Event) -> list[EndOfInheritance]:
        if not event["data"].get("inherited"):
            return []
        self._under_way.clear()
        return [EndOfInheritance()]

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
        calls[0].error = error_in(result)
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


_READERS: dict[str, Callable[[Session, Event], Sequence[Item] | None]] = {
    "tool/call": Session._see_call,
    "tool/result": Session._see_result,
    "tool/ptc-dispatch-start": Session._see_inner_call,
    "tool/ptc-dispatch": Session._see_inner_result,
    "tool/code-dispatch-start": Session._see_inner_call,
    "tool/code-dispatch": Session._see_inner_result,
    "sandbox/mode": Session._see_mode,
    "user/message": Session._see_message,
    "request/header": Session._see_request,
    "turn/start": Session._see_turn,
    "session/end-seed": Session._see_end_of_seed,
}
