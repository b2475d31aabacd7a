"""Follows one session's events, pairing each call with its result."""

import json
from collections import deque

from .._calls import ToolCall
from .._rules import judge
from .logs import Event, Log
from .tally import Rejection, Tally


class Session:
    def __init__(self, log: Log) -> None:
        self._seed_length = log.seed_length
        self._inheriting = log.seeded
        self._tally = Tally(sessions=1)
        self._mode: str | None = None
        self._model = "(unknown)"
        self._run = 0
        # Gateways repeat call ids, even within one step. Results come in the order of the calls.
        self._open: dict[str, deque[Event]] = {}
        self._programs: set[str] = set()

    @property
    def tally(self) -> Tally:
        """What the session did itself. A fork's copied calls count with its parent."""
        return Tally(sessions=1) if self._inheriting else self._tally

    def see(self, event: Event) -> None:
        """Raises KeyError, TypeError or the like if the event is not shaped as DSH writes it."""
        match event["type"]:
            case "tool/call" if self._is_own(event):
                self._tally.tool_calls += 1
                self._open.setdefault(event["data"]["callId"], deque()).append(event["data"])
            case "tool/result":
                self._see_result(event["data"]["message"])
            case "tool/ptc-dispatch" | "tool/code-dispatch" if self._is_own(event):
                data = event["data"]
                self._tally.tool_calls += 1
                self._programs.add(data["parentCallId"])
                self._count(self._rejection(data, data))
            case "sandbox/mode":
                self._mode = str(event["data"]["mode"])
            case "request/header":
                self._model = str(event["data"]["header"]["config"]["model"])
            case "turn/end":
                self._open.clear()
            case "session/end-seed" if event["data"].get("inherited"):
                # A fork of a fork holds one marker for each generation.
                self._inheriting, self._tally, self._run = False, Tally(sessions=1), 0

    def _is_own(self, event: Event) -> bool:
        return not self._seed_length or event["seq"] >= self._seed_length

    def _see_result(self, message: Event) -> None:
        # Before format 4 the result is the message's one block.
        result = message if "toolCallId" in message else message["content"][0]
        call_id = result["toolCallId"]
        # Compaction writes a result again, with no call still open.
        if not (calls := self._open.get(call_id)):
            return
        call = calls.popleft()
        if not calls:
            del self._open[call_id]
        if call_id in self._programs:
            # A program that ran does not end a run of rejections: the calls inside it decide.
            self._programs.remove(call_id)
        else:
            self._count(self._rejection(call, result))

    def _rejection(self, call: Event, result: Event) -> Rejection | None:
        if not result.get("isError"):
            return None
        text = "".join(block.get("text", "") for block in result["content"][:1])
        tool, arguments = str(call["name"]), call["arguments"]
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        except ValueError:
            return None  # The model sent broken JSON, and DSH logged it as it came.
        if not isinstance(arguments, dict) or not text.startswith("Error: "):
            return None
        made = ToolCall(tool, arguments, session_mode=self._mode)
        verdict = judge(made, text.removeprefix("Error: "))
        return Rejection(tool, self._model, verdict) if verdict else None

    def _count(self, rejection: Rejection | None) -> None:
        self._run = self._run + 1 if rejection else 0
        if rejection:
            self._tally.rejections[rejection] += 1
            self._tally.longest_run = max(self._tally.longest_run, self._run)
