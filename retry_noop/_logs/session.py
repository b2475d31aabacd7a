"""Follows one session's events, pairing each call with its result."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from .._policy.calls import FIELDS, PossiblyUnconfinedCall, ToolCall
from .._policy.decision import decide
from .._policy.rejections import FULL_ACCESS, is_refused_escalation, is_unanswered_escalation
from .._policy.settings import Settings
from .events import (
    Event,
    arguments_of,
    as_datetime,
    carries_fields,
    mode_told_in,
    parse_json,
    result_of,
    time_in,
    tools_without_sandbox,
)
from .find import Log
from .lines import LogError, read_lines
from .tally import RejectedCall, Rejection, Tally
from .window import Window

Advance = Callable[[int], object] | None


class _Call(NamedTuple):
    id: str
    data: Event
    time: int


class Session:
    def __init__(
        self,
        log: Log,
        settings: Settings,
        window: Window,
        is_wanted: Callable[[RejectedCall], bool] | None = None,
    ) -> None:
        self.damage: str | None = None
        """Why a part of the log could not be read."""
        self._log = log
        self._settings = settings
        self._since, self._until = window.milliseconds()
        self._is_wanted = is_wanted
        self._is_inheriting = log.seeded
        self._tally = Tally()
        self._mode: str | None = None
        # A DSH composed without its presets logs no mode, but still tells the model.
        self._logs_modes = False
        self._tools_without_fields: set[str] = set()
        self._model = "(unknown)"
        self._rejections_in_a_row = 0
        # Gateways repeat call ids, even within one step. Results come in the order of the calls.
        self._open: dict[str, deque[_Call | None]] = {}
        self._programs: set[str] = set()

    @property
    def tally(self) -> Tally:
        """What the session did itself. A fork's copied calls count with its parent."""
        return Tally() if self._is_inheriting else self._tally

    def read(self, advance: Advance = None) -> None:
        try:
            for number, line in enumerate(read_lines(self._log.source, advance), start=1):
                try:
                    self._see(parse_json(line))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    # An unfinished last line is how any log looks while it is being written.
                    if line.endswith(b"\n") and line.strip():
                        self.damage = self.damage or f"line {number} is not a DSH event"
        except LogError as error:
            self.damage = str(error)

    def _see(self, event: Event) -> None:
        """Raises KeyError, TypeError or the like if the event is not shaped as DSH writes it."""
        match event["type"]:
            case "tool/call":
                call_id = event["data"]["callId"]
                self._open.setdefault(call_id, deque()).append(self._see_call(call_id, event))
            case "tool/result":
                self._see_result(event)
            case "tool/ptc-dispatch" | "tool/code-dispatch":
                # A call inside a program is logged once it has ended, with its result.
                if call := self._see_call(event["data"].get("subCallId"), event):
                    self._programs.add(event["data"]["parentCallId"])
                    self._count(call, event["data"], call.time)
            case "sandbox/mode":
                self._mode = str(event["data"]["mode"])
                self._logs_modes = True
            case "user/message" if not self._logs_modes:
                self._mode = mode_told_in(event["data"]) or self._mode
            case "request/header":
                self._model = str(event["data"]["header"]["config"]["model"])
                self._tools_without_fields = tools_without_sandbox(event["data"]["header"])
            case "turn/start":
                if (time := self._time_if_counted(event)) is not None:
                    self._tally.last_turn = time, time
            case "turn/end":
                self._open.clear()
            case "session/end-seed" if event["data"].get("inherited"):
                # A fork of a fork holds one marker for each generation.
                self._is_inheriting = False
                self._tally = Tally()
                self._rejections_in_a_row = 0

    def _time_if_counted(self, event: Event) -> int | None:
        is_own = not self._log.seed_length or event["seq"] >= self._log.seed_length
        # Early logs may have no times but the header's.
        time = time_in(event) or self._log.created
        return time if is_own and self._since <= time < self._until else None

    def _see_call(self, call_id: str, event: Event) -> _Call | None:
        time = self._time_if_counted(event)
        if time is None:
            return None
        self._tally.tool_calls += 1
        self._tally.has_fields = self._tally.has_fields or carries_fields(event["data"])
        self._extend_turn(time)
        return _Call(call_id, event["data"], time)

    def _see_result(self, event: Event) -> None:
        call_id, result = result_of(event["data"])
        # Compaction writes a result again, with no call still open.
        if not (calls := self._open.get(call_id)):
            return
        call = calls.popleft()
        if not calls:
            del self._open[call_id]
        if call_id in self._programs:
            # A program that ran does not end a run of rejections: the calls inside it decide.
            self._programs.remove(call_id)
        elif call:
            answered = time_in(event) or call.time
            self._extend_turn(answered)
            self._count(call, result, answered)

    def _extend_turn(self, time: int) -> None:
        turn = self._tally.last_turn
        self._tally.last_turn = (turn[0] if turn else time), time

    def _count(self, call: _Call, result: Event, answered: int) -> None:
        error = _error_in(result)
        is_rejected = error is not None and self._count_error(call, error, answered)
        self._rejections_in_a_row = self._rejections_in_a_row + 1 if is_rejected else 0
        self._tally.longest_run = max(self._tally.longest_run, self._rejections_in_a_row)

    def _count_error(self, call: _Call, error: str, answered: int) -> bool:
        """Return whether it is a rejection over the fields."""
        tally = self._tally
        made = self._as_tool_call(call)
        if made.carries_escalation and (
            is_refused_escalation(error) or is_unanswered_escalation(error)
        ):
            tally.refused_escalations += 1
        decision = decide(made, error, self._settings)
        if not decision:
            return False

        tally.rejections[Rejection(made.tool, self._model, decision)] += 1
        tally.by_session[self._log.session_id] += 1
        if self._is_wanted:
            rejected = RejectedCall(made, error, as_datetime(call.time), as_datetime(answered))
            if self._is_wanted(rejected):
                tally.wanted.append(rejected)
        return True

    def _as_tool_call(self, call: _Call) -> ToolCall:
        tool = str(call.data["name"])
        arguments = arguments_of(call.data)
        fields = {name: arguments[name] for name in FIELDS if name in arguments}
        kind, mode = ToolCall, self._mode
        if tool in self._tools_without_fields and mode != FULL_ACCESS:
            # The presets need a sandbox. With them, only this one tool may lack it.
            if self._logs_modes:
                kind = PossiblyUnconfinedCall
            else:
                mode = FULL_ACCESS
        return kind(tool, fields, str(call.id), self._log.session_id, mode)


def _error_in(result: Event) -> str | None:
    if not result.get("isError") or not result["content"]:
        return None
    text: str = result["content"][0].get("text", "")
    return text.removeprefix("Error: ") if text.startswith("Error: ") else None
