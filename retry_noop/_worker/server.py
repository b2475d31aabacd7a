"""Answers the relay's requests."""

from collections.abc import Callable
from contextlib import suppress

from .._policy.decision import forecast, forecast_rejection
from .._policy.rules import MEANINGS, TOOL_FAULTS
from .._policy.settings import read_settings
from .._trail.record import Record
from .._trail.trail import AuditTrail
from . import protocol
from .conversation import Conversation
from .endings import records_of
from .ledger import Ledger
from .protocol import Reply, ToolFault
from .report import report_later


class Server:
    def __init__(self, start: protocol.Start, send: Callable[[Reply], None]) -> None:
        self._start = start
        self._send = send
        self._settings = read_settings(start.settings)
        self._ledger = Ledger(AuditTrail(start.folder, self._settings))
        self._ledger.check()
        self._retrying: dict[int, Conversation] = {}

    async def hear(self, request: protocol.Request) -> None:
        match request:
            case protocol.Forecast():
                self._reply(self._forecast(request))
            case protocol.Judge() | protocol.Result() | protocol.Cancel():
                self._reply(await self._converse(request))
            case protocol.Ending():
                self._reply(self._note(request))
            case protocol.Report():
                self._report(request)

    def close(self) -> None:
        self._ledger.settle()

    def _reply(self, reply: Reply) -> None:
        """Each reply tells how the trail stands."""
        reply.fault = self._ledger.fault
        self._send(reply)

    def _forecast(self, request: protocol.Forecast) -> Reply:
        decision = forecast(request.call, self._settings)
        if decision or self._ledger.fault:
            self._ledger.check()
        if not decision or self._ledger.fault:
            return Reply(request.id, "leave")
        rejection = forecast_rejection(request.call, decision)
        return Reply(request.id, "correct", decision.narrower, rejection)

    async def _converse(self, request: protocol.Judge | protocol.Result | protocol.Cancel) -> Reply:
        if isinstance(request, protocol.Judge):
            conversation = Conversation(request, self._settings, self._ledger)
        else:
            conversation = self._retrying.pop(request.id)
            conversation.hear(request)
        action = await conversation.action()
        if action == "reissue":
            self._retrying[request.id] = conversation
        reply = Reply(request.id, action)
        if isinstance(request, protocol.Judge) and conversation.first_record:
            reply.record_id = conversation.first_record.id
            reply.tool_fault = self._tool_fault(conversation.first_record)
        return reply

    def _note(self, ending: protocol.Ending) -> Reply:
        reply = Reply(ending.id, "noted")
        for record in map(ending.dated, records_of(ending, self._settings)):
            if record.outcome != "declined":
                self._ledger.keep(record)
                continue
            reply.tool_fault = self._tool_fault(record)
            with suppress(OSError):
                self._ledger.write(record)
        return reply

    def _tool_fault(self, record: Record) -> ToolFault | None:
        if record.reason not in TOOL_FAULTS or record.tool.lower() not in self._settings.tools:
            return None
        # DSH may have reworded one rejection and kept the others, so no rescue proves it gone.
        return ToolFault(MEANINGS[record.reason], lasts=record.reason == "unknown-wording")

    def _report(self, request: protocol.Report) -> None:
        if self._ledger.check() and request.session_id is not None:
            report_later(request.id, request.session_id, self._start, self._send)
        else:
            self._reply(Reply(request.id, "show"))
