from datetime import UTC, datetime
from uuid import uuid4

import msgspec

from retry_noop import Record


def record(outcome="rescued", **changes):
    usual = {
        "time": datetime.now(UTC),
        "id": uuid4().hex[:16],
        "reason": None,
        "session_id": "session-1",
        "call_id": "call",
        "tool": "bash",
        "rule": "same-mode",
        "narrower": False,
        "requested_mode": "workspace-write",
        "session_mode": "workspace-write",
    }
    return Record(outcome=outcome, **{**usual, **changes})


def store(home, *records):
    (trail := home / "retry-noop").mkdir(parents=True, exist_ok=True)
    with (trail / "audit-000001.jsonl").open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(records))
