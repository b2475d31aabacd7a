"""Run the call, judge its error, reissue it once."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Protocol

import msgspec
from tenacity import Retrying, retry_if_result, stop_after_attempt

from ._policy.calls import ToolCall, ToolResult
from ._policy.decision import decide
from ._policy.rejections import is_auto_review_mismatch
from ._policy.rules import Reason
from ._policy.settings import Names, Settings, as_settings
from ._trail.record import Record, ended, opened

Next = Callable[[], Awaitable[ToolResult]]
Reissue = Callable[[ToolCall], Awaitable[ToolResult]]
Recorder = Callable[[Record], object]

_NOT_ASYNC = "record must be a plain function that has stored the record when it returns"
_FAILED = object()


class Logger(Protocol):
    def info(self, event: str, /, **values: Any) -> object: ...


class RetryListener:
    """A `tools/execute` waterfall listener that rescues a call rejected over a needless escalation.

    `reissue` must enter the host's whole pipeline again, gates included. `record` must have stored
    the record by the time it returns; if it raises, the call is not retried. Each record is also
    an event on `logger`, which is the host's own structlog logger if neither is given.
    `settings` is a `Settings`, or just its rules.
    """

    def __init__(
        self,
        *,
        reissue: Reissue,
        record: Recorder | None = None,
        settings: Settings | Names | None = None,
        logger: Logger | None = None,
    ) -> None:
        if inspect.iscoroutinefunction(record):
            raise TypeError(_NOT_ASYNC)
        if record is None and logger is None:
            import structlog  # Slow, and the worker does without it.

            logger = structlog.get_logger("retry_noop")
        self._reissue = reissue
        self._recorders = [] if record is None else [record]
        if logger is not None:
            self._recorders.append(partial(_log, logger))
        self._settings = as_settings(settings)

    async def __call__(self, call: ToolCall, next_: Next) -> ToolResult:
        if call.reissued or not call.carries_escalation:
            return await next_()
        rescue = _Rescue(call, next_, self._reissue, self._recorders, self._settings)
        # One per call: tenacity keeps the state of its attempts on this object.
        # Not AsyncRetrying, which takes twice as long: there is no wait to await.
        # Invariant 3, at most once.
        attempts = Retrying(
            retry=retry_if_result(rescue.approve), stop=stop_after_attempt(2), sleep=_no_wait
        )
        for attempt in attempts:
            result = await rescue.attempt()
            attempt.retry_state.set_result(result)
        return result


class _Rescue:
    """The two attempts at one call."""

    def __init__(
        self,
        call: ToolCall,
        next_: Next,
        reissue: Reissue,
        recorders: Sequence[Recorder],
        settings: Settings,
    ) -> None:
        self._call = call
        self._next = next_
        self._reissue = reissue
        self._recorders = recorders
        self._settings = settings
        self._approved: tuple[Record, ToolResult] | None = None

    async def attempt(self) -> ToolResult:
        return await (self._retry(*self._approved) if self._approved else self._next())

    def approve(self, result: ToolResult) -> bool:
        if self._approved or not (decision := decide(self._call, result.error, self._settings)):
            return False
        record = opened(self._call, decision)
        # Invariant 3, never before its record.
        if self._store(record) and not decision.refusal:
            self._approved = record, result
        return self._approved is not None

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
        """The first recorder decides: once it has a `started`, that retry has to follow."""
        keeper, *others = self._recorders
        returned = _try(keeper, record)
        if inspect.isawaitable(returned) and not self._approved:
            if inspect.iscoroutine(returned):
                returned.close()
            raise TypeError(f"{_NOT_ASYNC}, but it, or the logger, returned an awaitable")
        for recorder in () if returned is _FAILED else others:
            _try(recorder, record)
        return returned is not _FAILED


def _try(recorder: Recorder, record: Record) -> object:
    try:
        return recorder(record)
    except Exception:
        logging.getLogger("retry_noop").exception("could not write to the audit trail")
        return _FAILED


def _log(logger: Logger, record: Record) -> object:
    return logger.info("retry_noop.decision", **msgspec.to_builtins(record))


def _failure(call: ToolCall, result: ToolResult) -> Reason | None:
    if result.error is None:
        return None
    if result.dispatched:
        return "tool-error"
    return "auto-review" if is_auto_review_mismatch(result.error, call.tool) else "denied"


def _no_wait(_: float) -> None:
    """Does not yield, so that no cancellation falls between the record and its retry."""
