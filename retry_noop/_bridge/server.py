"""Answers the requests of the ES modules."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from .._home import Home
from .._policy.calls import ToolCall
from .._policy.decision import Decision, decide, forecast
from .._policy.settings import read_settings
from .._shell import command
from .._trail.reader import TrailReader
from .._trail.record import OUTCOMES, Record, ended, opened
from .._trail.trail import AuditTrail
from .conversation import Conversation
from .protocol import Decline, Forecast, Judge, Note, Reply, Report, Request, Start


class Server:
    def __init__(self, start: Start) -> None:
        self._settings = read_settings(start.settings)
        self._directory = Path(start.trail)
        self._trail = AuditTrail(self._directory, self._settings)
        self._retrying: dict[int, Conversation] = {}

    async def answer(self, request: Request) -> Reply:
        match request:
            case Forecast():
                return self._forecast(request)
            case Decline():
                return self._write(request, self._declined(request))
            case Note():
                return self._write(request, self._noted(request))
            case Report():
                return self._report(request)
            case Judge():
                conversation = Conversation(request, self._settings, self._trail.write)
            case _:
                conversation = self._retrying.pop(request.id)
                conversation.hear(request)
        reply = await conversation.reply()
        if reply.action == "reissue":
            self._retrying[request.id] = conversation
        return reply

    def _forecast(self, request: Forecast) -> Reply:
        if not (decision := forecast(request.call, self._settings)):
            return Reply(request.id, "leave")
        try:
            self._trail._probe()
        except OSError as error:
            return Reply(request.id, "leave", fault=str(error))
        return Reply(request.id, "correct", widens=decision.unexplained)

    def _declined(self, request: Decline) -> Record | None:
        if not (decision := self._decision(request.call, request.error)):
            return None
        return opened(request.call, replace(decision, refusal=decision.refusal or request.reason))

    def _noted(self, request: Note) -> Record | None:
        decision = self._decision(request.call, request.first_error)
        if not decision or decision.refusal:
            return None
        start = opened(request.call, decision)
        if request.error is None:
            return ended(start, "rescued", None)
        if request.cancelled:
            return ended(start, "interrupted", "cancelled")
        return ended(start, "failed", "tool-error")

    def _decision(self, call: ToolCall, error: str | None) -> Decision | None:
        """By DSH's own words if it has had the fields, and otherwise by the forecast."""
        if error is None:
            return forecast(call, self._settings)
        return decide(call, error, self._settings)

    def _write(self, request: Decline | Note, record: Record | None) -> Reply:
        try:
            if record:
                self._trail.write(request.dated(record))
        except OSError as error:
            return Reply(request.id, "noted", fault=str(error))
        return Reply(request.id, "noted", recorded=record is not None)

    def _report(self, request: Report) -> Reply:
        try:
            self._trail._probe()
        except OSError as error:
            return Reply(request.id, "show", fault=str(error))
        reader = TrailReader(self._directory)
        decisions = reader if request.session_id else ()
        counts = Counter(d.outcome for d in decisions if d.session_id == request.session_id)
        done = [f"{counts[name]} {name}" for name in OUTCOMES if counts[name] or name == "rescued"]
        advice = [f"Not counted: {path.name} ({why})." for path, why in reader.skipped.items()]
        if counts.total() > counts["rescued"]:
            session = ["--session", str(request.session_id)]
            home = Home.holding(self._directory)
            advice.append(f"To see why, run: {command('audit', *session, home=home)}")
        text = ", ".join(done)
        return Reply(request.id, "show", text=text, advice=" ".join(advice), recorded=True)
