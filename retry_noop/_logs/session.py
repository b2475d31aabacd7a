"""Follows one session's events, pairing each call with its result."""

from collections import deque

from .._policy.calls import PossiblyUnconfinedCall, ToolCall
from .._policy.decision import decide
from .._policy.rejections import FULL_ACCESS, is_refused_escalation
from .._policy.settings import Settings
from .._window import Window
from .events import (
    Event,
    arguments_of,
    mode_told_in,
    result_of,
    time_in,
    tools_without_sandbox,
)
from .find import Log
from .tally import Rejection, Tally


class Session:
    def __init__(self, log: Log, settings: Settings, window: Window, covered_since: float) -> None:
        self._covered_since = covered_since
        self._log = log
        self._settings = settings
        self._since, self._until = window.milliseconds()
        self._inheriting = log.seeded
        self._tally = Tally()
        self._mode: str | None = None
        # A DSH composed without its presets logs no mode, but still tells the model.
        self._logs_modes = False
        self._tools_without_fields: set[str] = set()
        self._model = "(unknown)"
        self._run = 0
        # Gateways repeat call ids, even within one step. Results come in the order of the calls.
        self._open: dict[str, deque[tuple[Event, int] | None]] = {}
        self._programs: set[str] = set()

    @property
    def tally(self) -> Tally:
        """What the session did itself. A fork's copied calls count with its parent."""
        return Tally() if self._inheriting else self._tally

    def see(self, event: Event) -> None:
        """Raises KeyError, TypeError or the like if the event is not shaped as DSH writes it."""
        match event["type"]:
            case "tool/call":
                time = self._time_if_counted(event)
                self._tally.tool_calls += time is not None
                calls = self._open.setdefault(event["data"]["callId"], deque())
                calls.append(None if time is None else (event["data"], time))
            case "tool/result":
                self._see_result(*result_of(event["data"]))
            case "tool/ptc-dispatch" | "tool/code-dispatch" if (
                time := self._time_if_counted(event)
            ) is not None:
                data = event["data"]
                self._tally.tool_calls += 1
                self._programs.add(data["parentCallId"])
                self._count(data, time, data)
            case "sandbox/mode":
                self._mode, self._logs_modes = str(event["data"]["mode"]), True
            case "user/message" if not self._logs_modes:
                self._mode = mode_told_in(event["data"]) or self._mode
            case "request/header":
                self._model = str(event["data"]["header"]["config"]["model"])
                self._tools_without_fields = tools_without_sandbox(event["data"]["header"])
            case "turn/start":
                self._time_if_counted(event)
            case "turn/end":
                self._open.clear()
            case "session/end-seed" if event["data"].get("inherited"):
                # A fork of a fork holds one marker for each generation.
                self._inheriting, self._tally, self._run = False, Tally(), 0

    def _time_if_counted(self, event: Event) -> int | None:
        is_own = not self._log.seed_length or event["seq"] >= self._log.seed_length
        # Early logs may have no times but the header's.
        time = time_in(event) or self._log.created
        if not is_own or not self._since <= time < self._until:
            return None
        self._tally.last_active = time
        return time

    def _see_result(self, call_id: str, result: Event) -> None:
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
            self._count(*call, result)

    def _count(self, call: Event, time: int, result: Event) -> None:
        rejection = self._rejection(call, result) if result.get("isError") else None
        self._run = self._run + 1 if rejection else 0
        if not rejection:
            return
        tally = self._tally
        tally.rejections[rejection] += 1
        tally.by_session[self._log.session_id] += 1
        tally.longest_run = max(tally.longest_run, self._run)
        if time > self._covered_since and not rejection.decision.refusal:
            tally.missed, tally.last_missed = tally.missed + 1, time

    def _rejection(self, call: Event, result: Event) -> Rejection | None:
        text = "".join(block.get("text", "") for block in result["content"][:1])
        if (error := text.removeprefix("Error: ")) == text:
            return None
        tool = str(call["name"])
        made = self._as_tool_call(tool, arguments_of(call))
        self._tally.refused_escalations += made.carries_escalation and is_refused_escalation(error)
        decision = decide(made, error, self._settings)
        return Rejection(made.tool, self._model, decision) if decision else None

    def _as_tool_call(self, tool: str, arguments: Event) -> ToolCall:
        if tool not in self._tools_without_fields or self._mode == FULL_ACCESS:
            return ToolCall(tool, arguments, session_mode=self._mode)
        # The presets need a sandbox. With them, only this one tool may lack it.
        if self._logs_modes:
            return PossiblyUnconfinedCall(tool, arguments, session_mode=self._mode)
        return ToolCall(tool, arguments, session_mode=FULL_ACCESS)
