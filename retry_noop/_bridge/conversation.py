"""Runs the listener for one call that lives in DSH's process."""

import asyncio

from .._listener import Recorder, RetryListener
from .._policy.calls import ToolCall, ToolResult
from .._policy.settings import Settings
from .._trail.record import Record, ended
from .protocol import Cancel, Judge, Reply, Result


class Conversation:
    def __init__(self, request: Judge, settings: Settings, write: Recorder) -> None:
        self._request = request
        self._write = write
        self._rejection = ToolResult(error=request.error)
        self._recorded = False
        self._fault: str | None = None
        self._replies: asyncio.Queue[Reply] = asyncio.Queue()
        self._retried: asyncio.Future[ToolResult] = asyncio.Future()
        self._mode_changed = False
        listener = RetryListener(reissue=self._reissue, record=self._record, settings=settings)
        self._task = asyncio.create_task(listener(request.call, self._first_result))
        self._task.add_done_callback(self._conclude)

    def hear(self, request: Result | Cancel) -> None:
        if isinstance(request, Cancel):
            self._mode_changed = request.mode_changed
            self._task.cancel()
        else:
            self._retried.set_result(ToolResult(error=request.error, dispatched=request.dispatched))

    async def reply(self) -> Reply:
        reply = await self._replies.get()
        if self._task.done() and not self._task.cancelled():
            self._task.result()  # A bug in the listener ends the worker, and DSH reports it.
        return reply

    async def _first_result(self) -> ToolResult:
        return self._rejection

    async def _reissue(self, _: ToolCall) -> ToolResult:
        self._replies.put_nowait(Reply(self._request.id, "reissue"))
        return await self._retried

    def _record(self, record: Record) -> None:
        if self._mode_changed:
            record = ended(record, "declined", "mode-mismatch")
        try:
            self._write(record if self._recorded else self._request.dated(record))
        except OSError as error:
            self._fault = str(error)
            raise
        self._recorded = True

    def _conclude(self, task: asyncio.Task[ToolResult]) -> None:
        first = not (task.cancelled() or task.exception()) and task.result() is self._rejection
        reply = Reply(self._request.id, "keep-first" if first else "keep-retry")
        reply.recorded, reply.fault = self._recorded, self._fault
        self._replies.put_nowait(reply)
