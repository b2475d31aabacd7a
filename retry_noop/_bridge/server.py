"""Answers requests on stdin until DSH closes the pipe."""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from .._audit.reader import TrailReader
from .._audit.record import OUTCOMES
from .._audit.trail import AuditTrail
from .._settings import read_settings
from .conversation import Conversation
from .protocol import Judge, Reply, Report, Request, Start


class Server:
    def __init__(self, start: Start) -> None:
        self._settings = read_settings(start.settings)
        self._directory = Path(start.trail)
        self._trail = AuditTrail(self._directory, self._settings)
        self._retrying: dict[int, Conversation] = {}

    async def serve(self) -> None:
        decode = msgspec.json.Decoder(Request).decode
        # Blocking the loop is safe: a conversation only ever waits for the next line. Retries still
        # open at the end are cancelled by asyncio.run, and so recorded as interrupted.
        for line in sys.stdin.buffer:
            reply = await self._answer(decode(line))
            # DSH may be gone, with the ends of other retries still waiting to be recorded.
            with suppress(OSError):
                sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
                sys.stdout.buffer.flush()

    async def _answer(self, request: Request) -> Reply:
        if isinstance(request, Report):
            return self._report(request)
        if isinstance(request, Judge):
            conversation = Conversation(request, self._settings, self._trail.write)
        else:
            conversation = self._retrying.pop(request.id)
            conversation.hear(request)
        reply = await conversation.reply()
        if reply.action == "reissue":
            self._retrying[request.id] = conversation
        return reply

    def _report(self, request: Report) -> Reply:
        try:
            self._trail._probe()
            decisions = TrailReader(self._directory) if request.session_id else ()
            counts = Counter(d.outcome for d in decisions if d.session_id == request.session_id)
        except OSError as error:
            return Reply(request.id, "show", fault=str(error))
        done = [f"{counts[name]} {name}" for name in OUTCOMES if counts[name] or name == "rescued"]
        return Reply(request.id, "show", text=", ".join(done), recorded=True)
