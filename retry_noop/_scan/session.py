"""Follows one session's events, pairing each call with its result."""

from collections import deque

from .._logs.events import Event, arguments_of, result_of
from .._logs.find import Log
from .._policy.calls import ToolCall
from .._policy.decision import decide
from .._policy.settings import Settings
from .._window import Window
from .tally import Rejection, Tally


class Session:
    def __init__(self, log: Log, settings: Settings, window: Window) -> None:
        self._log = log
        self._settings = settings
        self._since, self._until = window.milliseconds()
        self._inheriting = log.seeded
        self._tally = Tally()
        self._mode: str | None = None
        self._model = "(unknown)"
        self._run = 0
        # Gateways repeat call ids, even within one step. Results come in the order of the calls.
        self._open: dict[str, deque[Event | None]] = {}
        self._programs: set[str] = set()

    @property
    def tally(self) -> Tally:
        """What the session did itself. A fork's copied calls count with its parent."""
        return Tally() if self._inheriting else self._tally

    def see(self, event: Event) -> None:
        """Raises KeyError, TypeError or the like if the event is not shaped as DSH writes it."""
        match event["type"]:
            case "tool/call":
                counts = self._counts(event)
                self._tally.tool_calls += counts
                calls = self._open.setdefault(event["data"]["callId"], deque())
                calls.append(event["data"] if counts else None)
            case "tool/result":
                self._see_result(*result_of(event["data"]))
            case "tool/ptc-dispatch" | "tool/code-dispatch" if self._counts(event):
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
                self._inheriting, self._tally, self._run = False, Tally(), 0

    def _counts(self, event: Event) -> bool:
        is_own = not self._log.seed_length or event["seq"] >= self._log.seed_length
        # Early logs may have no times but the header's.
        time: int = event.get("time", self._log.created)
        return is_own and self._since <= time < self._until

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
            self._count(self._rejection(call, result))

    def _rejection(self, call: Event, result: Event) -> Rejection | None:
        if not result.get("isError"):
            return None
        text = "".join(block.get("text", "") for block in result["content"][:1])
        if not text.startswith("Error: "):
            return None
        made = ToolCall(str(call["name"]), arguments_of(call), session_mode=self._mode)
        decision = decide(made, text.removeprefix("Error: "), self._settings)
        return Rejection(made.tool, self._model, decision) if decision else None

    def _count(self, rejection: Rejection | None) -> None:
        self._run = self._run + 1 if rejection else 0
        if rejection:
            self._tally.rejections[rejection] += 1
            self._tally.by_session[self._log.session_id] += 1
            self._tally.longest_run = max(self._tally.longest_run, self._run)
