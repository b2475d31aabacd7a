"""Runs the listener for one call that lives in DSH's process."""

import asyncio

from msgspec.structs import replace

from .._listener import RetryListener
from .._policy.calls import ToolCall, ToolResult
from .._policy.decision import rejection_behind, unanswered
from .._policy.rules import Bar
from .._policy.settings import Settings
from .._trail.record import Record, ended
from .ledger import Ledger
from .protocol import Action, Cancel, Judge, Result


class Conversation:
    def __init__(self, request: Judge, settings: Settings, ledger: Ledger) -> None:
        self._request = request
        self._ledger = ledger
        error = rejection_behind(request.call, request.error) if request.withheld else request.error
        self._rejection = ToolResult(error=error)
        self.first_record: Record | None = None
        self._bar: Bar | None = None
        self._actions: asyncio.Queue[Action] = asyncio.Queue()
        self._retried: asyncio.Future[ToolResult] = asyncio.Future()
        listener = RetryListener(reissue=self._reissue, record=self._record, settings=settings)
        call = unanswered(request.call) if request.is_forecast else request.call
        self._task = asyncio.create_task(listener(call, self._first_result))
        self._task.add_done_callback(self._conclude)

    def hear(self, request: Result | Cancel) -> None:
        if isinstance(request, Cancel):
            self._bar = request.bar
            self._task.cancel()
        else:
            self._retried.set_result(ToolResult(error=request.error))

    async def action(self) -> Action:
        action = await self._actions.get()
        if self._task.done() and not self._task.cancelled():
            self._task.result()  # A bug in the listener ends the worker, and DSH reports it.
        return action

    async def _first_result(self) -> ToolResult:
        return self._rejection

    async def _reissue(self, _: ToolCall) -> ToolResult:
        self._actions.put_nowait("reissue")
        return await self._retried

    def _record(self, record: Record) -> None:
        earlier_id = self._request.record_id
        if earlier_id:
            record = replace(record, id=earlier_id)
        if self.first_record:
            self._ledger.keep(ended(record, "declined", self._bar) if self._bar else record)
            return
        self.first_record = record
        if not earlier_id:
            # If this raises, the listener does not retry.
            self._ledger.write(self._request.dated(record))

    def _conclude(self, task: asyncio.Task[ToolResult]) -> None:
        if task.cancelled() or task.exception() or task.result() is not self._rejection:
            self._actions.put_nowait("keep-retry")
        else:
            self._actions.put_nowait("keep-first" if self.first_record else "no-rejection")
