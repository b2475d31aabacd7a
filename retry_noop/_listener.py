"""Run the call, judge its error, reissue it once."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, retry_if_result, stop_after_attempt

from ._audit.record import Record, ended, opened
from ._calls import ToolCall, ToolResult
from ._rejections import is_auto_review_mismatch
from ._rules import Verdict, judge, rules_needed
from ._settings import Settings

Next = Callable[[], Awaitable[ToolResult]]
Reissue = Callable[[ToolCall], Awaitable[ToolResult]]
Recorder = Callable[[Record], object]


class RetryListener:
    """A `tools/execute` waterfall listener that rescues a call rejected over a needless escalation.

    `reissue` must enter the host's whole pipeline again, gates included. `record` must have stored
    the record by the time it returns; if it raises, the call is not retried.
    """

    def __init__(
        self, *, reissue: Reissue, record: Recorder, settings: Settings | None = None
    ) -> None:
        if inspect.iscoroutinefunction(record):
            raise TypeError("record must be a plain function: a retry may not outrun its record")
        self._reissue = reissue
        self._record = record
        self._settings = settings or Settings()

    async def __call__(self, call: ToolCall, next_: Next) -> ToolResult:
        if call.reissued or not call.carries_escalation:
            return await next_()
        rescue = _Rescue(call, next_, self._reissue, self._record, self._settings)
        # One per call: tenacity keeps the state of its attempts on this object.
        retrying = AsyncRetrying(
            retry=retry_if_result(rescue.approve), stop=stop_after_attempt(2), sleep=_no_wait
        )
        return await retrying(rescue.attempt)


class _Rescue:
    """The two attempts at one call."""

    def __init__(
        self, call: ToolCall, next_: Next, reissue: Reissue, record: Recorder, settings: Settings
    ) -> None:
        self._call = call
        self._next = next_
        self._reissue = reissue
        self._record = record
        self._settings = settings
        self._approved: tuple[Record, ToolResult] | None = None

    async def attempt(self) -> ToolResult:
        return await (self._retry(*self._approved) if self._approved else self._next())

    def approve(self, result: ToolResult) -> bool:
        verdict = None if self._approved else judge(self._call, result.error)
        if verdict is None:
            return False
        refusal = self._refusal(verdict)
        record = opened(self._call, verdict, refusal)
        if self._store(record) and refusal is None:
            self._approved = record, result
        return self._approved is not None

    def _refusal(self, verdict: Verdict) -> str | None:
        if verdict.rule is None:
            return verdict.refusal
        if self._call.tool.lower() not in self._settings.tools:
            return "tool-off"
        if not rules_needed(verdict.rule, verdict.narrower).issubset(self._settings.rules):
            return "rule-off"
        return None

    async def _retry(self, start: Record, rejection: ToolResult) -> ToolResult:
        try:
            result = await self._reissue(self._call.corrected())
        except asyncio.CancelledError:
            self._store(ended(start, "interrupted", "cancelled"))
            raise
        except Exception:
            self._store(ended(start, "failed", "exception"))
            raise
        reason = _failure(self._call, result)
        self._store(ended(start, "failed" if reason else "rescued", reason))
        # The model can act on DSH's rejection, but not on a denial of a call that it never made.
        return rejection if reason == "auto-review" else result

    def _store(self, record: Record) -> bool:
        try:
            self._record(record)
        except Exception:
            logging.getLogger("retry_noop").exception("could not write to the audit trail")
            return False
        return True


def _failure(call: ToolCall, result: ToolResult) -> str | None:
    if result.error is None:
        return None
    if result.dispatched:
        return "tool-error"
    return "auto-review" if is_auto_review_mismatch(result.error, call.tool) else "denied"


async def _no_wait(_: float) -> None:
    """Does not yield, so that no cancellation falls between the record and its retry."""
