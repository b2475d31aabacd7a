"""The listener as a `tools/execute` listener on deepseek-cordis."""

import asyncio
from types import MappingProxyType

import pytest
import structlog
from deepseek_cordis import Context

from retry_noop import RetryListener, Settings, ToolCall, ToolResult

from ..calls import CONFINED, FULL, MISMATCH, NARROWER, not_wider

REJECTION = ToolResult(error=not_wider(CONFINED, FULL))
REDUNDANT = ToolCall("bash", MappingProxyType({"command": "ls", **NARROWER}), "call", "session")


async def rejects_the_fields(call):
    await asyncio.sleep(0)
    return REJECTION if call.carries_escalation else ToolResult(value=dict(call.arguments))


class Host:
    def __init__(self, **options):
        self.tool = rejects_the_fields
        self.calls, self.records = [], []
        self.ctx = Context()
        options = {"record": self.records.append, **options}
        self.ctx.on("tools/execute", RetryListener(reissue=self.execute, **options))

    async def execute(self, call):
        def run():
            self.calls.append(call)
            return self.tool(call)

        return await self.ctx.waterfall("tools/execute", call, next_=run)

    @property
    def outcomes(self):
        return [(record.outcome, record.reason) for record in self.records]


def answering(first, then=None):
    async def tool(call):
        answer = then if call.reissued else first
        if isinstance(answer, Exception):
            raise answer
        return answer

    return tool


@pytest.fixture
def host():
    return Host()


async def test_a_rejected_call_is_reissued_without_the_fields_and_left_as_it_was(host):
    assert await host.execute(REDUNDANT) == ToolResult(value={"command": "ls"})
    assert REDUNDANT.arguments == {"command": "ls", **NARROWER}
    assert host.outcomes == [("started", None), ("rescued", None)]
    assert host.records[0].id == host.records[1].id


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (ToolCall("bash", {"command": "ls"}), REJECTION),
        (REDUNDANT, ToolResult(value=REJECTION.error)),
        (REDUNDANT, ToolResult(error="no such file")),
        (REDUNDANT, ToolResult(error=f"it printed: {REJECTION.error}")),
    ],
)
async def test_what_is_not_ours_passes_through_as_the_same_object(host, call, result):
    host.tool = answering(result)
    assert await host.execute(call) is result
    assert (host.calls, host.records) == ([call], [])


async def test_a_reissued_call_is_never_retried_even_with_the_fields_back(host):
    host.tool = answering(REJECTION, REJECTION)
    assert await host.execute(ToolCall("bash", NARROWER, reissued=True)) is REJECTION
    assert len(host.calls) == 1


async def test_a_tool_that_always_rejects_runs_twice_and_its_second_result_is_returned(host):
    second = ToolResult(error=REJECTION.error)
    host.tool = answering(REJECTION, second)
    assert await host.execute(REDUNDANT) is second
    assert len(host.calls) == 2


async def test_other_middleware_judges_the_corrected_call(host):
    denial = ToolResult(error="not here", dispatched=False)

    async def gate(call, next_):
        return await next_() if call.carries_escalation else denial

    host.ctx.on("tools/execute", gate, prepend=True)
    assert await host.execute(REDUNDANT) is denial
    assert host.outcomes[-1] == ("failed", "denied")


async def test_concurrent_calls_keep_their_own_attempts(host):
    calls = [ToolCall("bash", {"n": n, **(NARROWER if n % 3 else {})}) for n in range(300)]
    results = await asyncio.gather(*map(host.execute, calls))
    assert [result.value for result in results] == [{"n": n} for n in range(300)]
    assert len(host.calls) == 500
    assert len({record.id for record in host.records}) == 200


@pytest.mark.parametrize(
    ("attempts", "outcomes"), [(1, []), (2, [("started", None), ("interrupted", "cancelled")])]
)
async def test_cancellation_goes_through(host, attempts, outcomes):
    waiting = asyncio.Event()

    async def tool(_):
        if len(host.calls) == attempts:
            waiting.set()
            await asyncio.Future()
        return REJECTION

    host.tool = tool
    task = asyncio.create_task(host.execute(REDUNDANT))
    await waiting.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (len(host.calls), host.outcomes) == (attempts, outcomes)


@pytest.mark.parametrize("attempts", [1, 2])
async def test_an_exception_goes_through_even_with_the_rejections_text(host, attempts):
    error = RuntimeError(REJECTION.error)
    host.tool = answering(error if attempts == 1 else REJECTION, error)
    with pytest.raises(RuntimeError) as raised:
        await host.execute(REDUNDANT)
    assert raised.value is error
    assert len(host.calls) == attempts
    assert host.outcomes[1:] == [("failed", "exception")] * (attempts - 1)


@pytest.mark.parametrize(("fails_on", "is_rescued"), [("started", False), ("rescued", True)])
async def test_a_record_that_cannot_be_stored_stops_a_retry_but_loses_no_result(
    fails_on, is_rescued, caplog
):
    def record(record):
        if record.outcome == fails_on:
            raise OSError("disk full")

    assert ((await Host(record=record).execute(REDUNDANT)).error is None) == is_rescued
    assert "disk full" in caplog.text


def test_an_async_recorder_is_refused():
    with pytest.raises(TypeError, match="plain function"):
        Host(record=rejects_the_fields)


@pytest.mark.parametrize("save", [rejects_the_fields, lambda _: asyncio.Future()])
async def test_a_recorder_that_returns_an_awaitable_has_stored_nothing(save):
    host = Host(record=lambda record: save(record))
    with pytest.raises(TypeError, match="returned an awaitable"):
        await host.execute(REDUNDANT)
    assert host.calls == [REDUNDANT]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [(Settings(rules="same-mode"), "rule-off"), (Settings(tools="write"), "tool-off")],
)
async def test_the_settings_decline_a_call(settings, reason):
    host = Host(settings=settings)
    assert await host.execute(REDUNDANT) is REJECTION
    assert host.outcomes == [("declined", reason)]


@pytest.mark.parametrize(
    ("second", "is_returned", "reason"),
    [
        (ToolResult(error="no such file"), True, "tool-error"),
        (ToolResult(error=MISMATCH), True, "tool-error"),
        (ToolResult(error=MISMATCH, dispatched=False), False, "auto-review"),
        (ToolResult(error=f"{MISMATCH}.", dispatched=False), True, "denied"),
    ],
)
async def test_a_failed_retry_says_why(host, second, is_returned, reason):
    host.tool = answering(REJECTION, second)
    assert await host.execute(REDUNDANT) is (second if is_returned else REJECTION)
    assert host.outcomes == [("started", None), ("failed", reason)]


async def test_a_record_names_the_call_and_the_modes(host):
    await host.execute(REDUNDANT)
    assert [
        (r.session_id, r.call_id, r.tool, r.rule, r.narrower, r.requested_mode, r.session_mode)
        for r in host.records
    ] == [("session", "call", "bash", "narrower-mode", True, CONFINED, FULL)] * 2


@pytest.fixture
def events():
    """What reaches the last of the host's own processors."""
    capture = structlog.testing.LogCapture()
    structlog.configure(processors=[structlog.contextvars.merge_contextvars, capture])
    before = structlog.get_config()
    yield capture.entries
    assert structlog.get_config() == before
    structlog.reset_defaults()


async def test_by_default_a_record_is_an_event_with_the_hosts_processors_and_context(events):
    with structlog.contextvars.bound_contextvars(request="7"):
        await Host(record=None).execute(REDUNDANT)
    assert [(e["event"], e["outcome"], e["rule"], e["request"]) for e in events] == [
        ("retry_noop.decision", outcome, "narrower-mode", "7") for outcome in ("started", "rescued")
    ]


@pytest.mark.parametrize(("logger", "count"), [(None, 0), (structlog.get_logger(), 2)])
async def test_a_host_that_wants_a_recorder_and_events_passes_both(events, logger, count):
    await (host := Host(logger=logger)).execute(REDUNDANT)
    assert (len(host.records), len(events)) == (2, count)


async def test_a_processor_that_fails_stops_the_retry_unless_a_recorder_has_the_record():
    logger = structlog.wrap_logger(None, processors=[lambda *_: 1 / 0])
    assert await Host(record=None, logger=logger).execute(REDUNDANT) is REJECTION
    assert (await (host := Host(logger=logger)).execute(REDUNDANT)).error is None
    assert host.outcomes == [("started", None), ("rescued", None)]


@pytest.mark.parametrize("settings", ["all", ["lone-justification"], Settings("all")])
async def test_rules_alone_do_as_settings(settings):
    async def tool(call):
        words = "invalid escalation: justification is only valid together with sandbox_permissions"
        return ToolResult(error=words) if call.carries_escalation else ToolResult("ran")

    call = ToolCall("bash", {"justification": "Why not."})
    listener = RetryListener(reissue=tool, record=lambda _: None, settings=settings)
    assert (await listener(call, lambda: tool(call))).value == "ran"
    with pytest.raises(ValueError, match="unknown rule 'al'"):
        RetryListener(reissue=tool, settings="al")
