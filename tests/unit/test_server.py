"""The worker's server, with requests in place of a relay."""

import asyncio
import json
import queue
import threading

import msgspec
import pytest

from retry_noop import AuditTrail, read_trail
from retry_noop._policy.rules import RULES
from retry_noop._worker import report
from retry_noop._worker.protocol import Request, Start
from retry_noop._worker.server import Server

from ..calls import CONFINED, FULL, NARROWER, RESCUED, UNEXPLAINED, asking, not_wider
from ..records import record

pytestmark = pytest.mark.any_os

REJECTION = not_wider(CONFINED, FULL)
CANCELLED = f'approval for escalating to "{FULL}" was cancelled'
FACTS = {
    "tool": "bash",
    "call_id": "c",
    "session_id": "s",
    "session_mode": FULL,
    "fields": NARROWER,
}


class Relay:
    def __init__(self, trail, rules=RULES):
        self.trail, self.replies = trail, queue.Queue()
        self.server = Server(Start(str(trail), {"rules": rules}), self.replies.put)

    async def tell(self, kind, **values):
        request = {"type": kind, "id": 1, **FACTS, **values}
        await self.server.hear(msgspec.json.decode(json.dumps(request), type=Request))

    async def ask(self, kind, **values):
        await self.tell(kind, **values)
        return self.replies.get(timeout=20)

    def outcomes(self):
        return [(r.outcome, r.reason or r.rule) for r in read_trail(self.trail)]


@pytest.fixture
def relay(tmp_path):
    return Relay(tmp_path / "retry-noop")


@pytest.fixture
def disk(monkeypatch):
    """Full while its `is_full` is set."""

    def unless_full(method):
        def attempt(*arguments):
            if disk.is_full:
                raise OSError("No space left")
            return method(*arguments)

        return attempt

    disk = type("Disk", (), {"is_full": False})
    for name in ("write", "_try_writing"):
        monkeypatch.setattr(AuditTrail, name, unless_full(getattr(AuditTrail, name)))
    return disk


async def test_a_rescue_is_on_record_before_it_is_allowed(relay):
    forecast = await relay.ask("forecast")
    assert (forecast.action, forecast.narrower, forecast.rejection) == ("correct", True, REJECTION)
    assert (await relay.ask("judge", error=REJECTION)).action == "reissue"
    assert b'"started"' in (relay.trail / "audit-000001.jsonl").read_bytes()
    assert (await relay.ask("result", error=None)).action == "keep-retry"
    assert relay.outcomes() == [RESCUED]


async def test_a_record_that_does_not_reach_the_disk_allows_no_retry(relay, monkeypatch):
    def fail(_):
        raise OSError("Input/output error")

    monkeypatch.setattr("os.fsync", fail)
    reply = await relay.ask("judge", error=REJECTION)
    assert (reply.action, reply.fault.remedy) == ("keep-first", "trail-disk")
    assert (relay.trail / "audit-000001.jsonl").read_bytes() == b""
    assert (await relay.ask("forecast")).action == "leave"
    assert "cannot be synced" in (await relay.ask("report")).fault.why
    monkeypatch.undo()
    assert (await relay.ask("forecast")).action == "correct"


async def test_a_trail_that_breaks_after_the_forecast_allows_no_retry(relay, disk):
    assert (await relay.ask("forecast")).action == "correct"
    disk.is_full = True
    reply = await relay.ask("judge", error=REJECTION)
    assert (reply.action, reply.fault.why) == ("keep-first", "No space left")
    assert (await relay.ask("forecast")).action == "leave"


@pytest.mark.parametrize("kind", ["forecast", "report", None])
async def test_the_end_of_a_retry_is_written_once_there_is_room(relay, disk, kind):
    await relay.ask("judge", error=REJECTION)
    disk.is_full = True
    assert (await relay.ask("result", error=None)).fault.why == "No space left"
    disk.is_full = False
    if kind:
        reply = await relay.ask(kind, session_id=None, fields=asking(FULL), session_mode=CONFINED)
        assert reply.fault is None
    else:
        relay.server.close()
    assert relay.outcomes() == [RESCUED]


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({}, ("interrupted", "cancelled")),
        ({"bar": "mode-mismatch"}, ("declined", "mode-mismatch")),
        ({"bar": "host-changed"}, ("declined", "host-changed")),
    ],
)
async def test_a_retry_that_is_called_off(relay, changes, outcome):
    await relay.ask("judge", error=REJECTION)
    await relay.ask("cancel", **changes)
    assert relay.outcomes() == [outcome]


@pytest.mark.parametrize(
    ("fields", "withheld", "error", "action"),
    [
        (UNEXPLAINED, True, CANCELLED, "reissue"),
        (UNEXPLAINED, False, CANCELLED, "no-rejection"),
        (UNEXPLAINED, True, f"{CANCELLED}, after it acted", "no-rejection"),
        (
            UNEXPLAINED,
            True,
            f'the user rejected escalating this command to "{FULL}"',
            "no-rejection",
        ),
        (asking(FULL), True, CANCELLED, "no-rejection"),
    ],
)
async def test_only_an_escalation_that_the_relay_withheld_is_retried(
    relay, fields, withheld, error, action
):
    reply = await relay.ask(
        "judge", fields=fields, session_mode=CONFINED, withheld=withheld, error=error
    )
    assert reply.action == action
    if action == "reissue":
        await relay.ask("result", error=None)


def said(error):
    return {"first": {"error": error}, "error": error, "overruled": error is None}


UNTOUCHED = {"corrected": False, "bar": "gates-saw-fields"}
WIDER = {"fields": UNEXPLAINED, "session_mode": CONFINED}
ACCEPTED = ("accepted", "narrower-mode")


@pytest.mark.parametrize(
    ("ending", "outcomes"),
    [
        (said(None), [ACCEPTED]),
        ({**said(None), **UNTOUCHED}, [ACCEPTED]),
        ({**said(None), "fields": asking(FULL)}, []),
        ({**said(None), "fields": asking(FULL), "session_mode": CONFINED, **UNTOUCHED}, []),
        (said("tool call aborted"), [("accepted", "tool-error")]),
        (said("tool call aborted before dispatch"), []),
        (said("invalid command: expected a non-empty string"), []),
        ({**said("not for you"), "tool": "another"}, []),
        (said("cannot escalate that way"), [("declined", "unknown-wording")]),
        ({**said(REJECTION), **UNTOUCHED}, [("declined", "gates-saw-fields")]),
        ({**said(REJECTION), **UNTOUCHED, "error": None, "overruled": True}, [ACCEPTED]),
        (
            {**said(REJECTION), **UNTOUCHED, "error": "other", "overruled": True},
            [("declined", "gates-saw-fields")],
        ),
        ({**UNTOUCHED, "bar": None, "error": "timed out", "overruled": True, "reached": False}, []),
        ({**said(None), **WIDER}, [("accepted", "unexplained-request")]),
        (
            {**said("the user rejected escalating this command"), **WIDER},
            [("declined", "may-widen")],
        ),
        (said(REJECTION), [("interrupted", "cancelled")]),
        ({**said(REJECTION), "tool": "unlisted", "error": None, "overruled": True}, [ACCEPTED]),
        ({**said(REJECTION), "error": None, "overruled": True}, [RESCUED]),
        ({**said(REJECTION), "error": "other", "overruled": True}, [("failed", "tool-error")]),
        ({"error": "timed out", "overruled": True, "reached": False}, [("failed", "denied")]),
        (
            {"error": "again", "overruled": False, "bar": "mode-mismatch"},
            [("declined", "mode-mismatch")],
        ),
    ],
)
async def test_a_call_that_ends_with_no_retry_of_ours(relay, ending, outcomes):
    await relay.ask("ending", **{"corrected": True, **ending})
    assert relay.outcomes() == outcomes


async def test_no_call_waits_for_a_report(relay, monkeypatch):
    AuditTrail(relay.trail).write(record(session_id="s"))
    may_read, parse = threading.Event(), report.parse
    monkeypatch.setattr(report, "parse", lambda line: may_read.wait(20) and parse(line))
    await relay.tell("report")
    assert (await relay.ask("forecast")).action == "correct"
    may_read.set()
    assert (await asyncio.to_thread(relay.replies.get, timeout=20)).text == "1 rescued."


async def test_a_trail_too_long_to_count_does_not_look_like_a_hang(relay, monkeypatch):
    AuditTrail(relay.trail).write(record(session_id="s"))
    may_read = threading.Event()
    monkeypatch.setattr(report, "parse", lambda _: may_read.wait(20) and None)
    monkeypatch.setattr(report, "_SECONDS", 0.1)
    reply = await relay.ask("report")
    may_read.set()
    assert reply.text.startswith("too much to read")
    assert "audit --session s" in reply.text
