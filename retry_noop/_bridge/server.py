"""Answers the relay's requests."""

import threading
from collections.abc import Callable
from contextlib import suppress

from .._policy.decision import forecast, likely_rejection
from .._policy.settings import read_settings
from .._protocol import (
    Cancel,
    Decline,
    Ending,
    Forecast,
    Judge,
    Note,
    Reply,
    Report,
    Request,
    Result,
    Start,
)
from .._trail.trail import AuditTrail
from .conversation import Conversation
from .endings import records_of
from .ledger import Ledger
from .report import report


class Server:
    def __init__(self, start: Start, send: Callable[[Reply], None]) -> None:
        self._start = start
        self._send = send
        self._settings = read_settings(start.settings)
        self._ledger = Ledger(AuditTrail(start.trail, self._settings))
        self._retrying: dict[int, Conversation] = {}

    async def hear(self, request: Request) -> None:
        match request:
            case Forecast():
                self._reply(self._forecast(request))
            case Judge() | Result() | Cancel():
                self._reply(await self._converse(request))
            case Ending():
                self._reply(self._note(request))
            case Decline() | Note():
                self._reply(self._note(request.as_ending()))
            case Report():
                self._report(request)

    def close(self) -> None:
        self._ledger.settle()

    def _reply(self, reply: Reply) -> None:
        """Each reply tells how the trail stands, so that any of them can clear a fault."""
        if not self._ledger.was_tried:
            self._ledger.check()
        reply.fault, reply.recorded = self._ledger.fault, self._ledger.fault is None
        self._send(reply)

    def _forecast(self, request: Forecast) -> Reply:
        decision = forecast(request.call, self._settings)
        if decision or self._ledger.fault:
            self._ledger.check()
        if not decision or self._ledger.fault:
            return Reply(request.id, "leave")
        rejection = likely_rejection(request.call, decision.rule)
        return Reply(request.id, "correct", decision.unexplained, decision.narrower, rejection)

    async def _converse(self, request: Judge | Result | Cancel) -> Reply:
        if isinstance(request, Judge):
            conversation = Conversation(request, self._settings, self._ledger)
        else:
            conversation = self._retrying.pop(request.id)
            conversation.hear(request)
        action = await conversation.action()
        if action == "reissue":
            self._retrying[request.id] = conversation
        elif action == "no-rejection" and self._start.protocol < 3:
            action = "keep-first"
        return Reply(request.id, action)

    def _note(self, ending: Ending) -> Reply:
        for record in map(ending.dated, records_of(ending, self._settings)):
            with suppress(OSError):
                (self._ledger.write if record.outcome == "declined" else self._ledger.keep)(record)
        return Reply(ending.id, "noted")

    def _report(self, request: Report) -> None:
        if not self._ledger.check() or (session_id := request.session_id) is None:
            self._reply(Reply(request.id, "show"))
            return
        # A long trail takes seconds to read, and no call may wait for that.
        threading.Thread(
            target=lambda: self._send(report(request.id, session_id, self._start))
        ).start()
