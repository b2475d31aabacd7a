"""Session logs and load notes, made up in the shapes that tests/runtime shows DSH to write."""

import json
import sys
import time
from datetime import UTC, datetime
from uuid import uuid4

from retry_noop._health.setup import read_setup
from retry_noop._home import Home


def write_log(home, *calls, mode, at=None, folder="workspace", session=None):
    """Each call is a tool, its arguments and its error. Returns the session's id."""
    session, at = session or uuid4().hex, int(time.time() * 1000) + 1 if at is None else at
    events = [
        {"type": "session", "version": 4, "id": session, "createdAt": at, "cwd": "/"},
        {"type": "sandbox/mode", "data": {"mode": mode}},
        {"type": "turn/start", "time": at, "data": {}},
    ]
    for number, (tool, arguments, error) in enumerate(calls):
        call = {"callId": f"c{number}", "name": tool, "arguments": json.dumps(arguments)}
        content = [{"text": f"Error: {error}"}]
        result = {"toolCallId": f"c{number}", "isError": bool(error), "content": content}
        events.append({"type": "tool/call", "time": at, "data": call})
        events.append({"type": "tool/result", "time": at, "data": {"message": result}})
    (path := home / "sessions" / folder / session).mkdir(parents=True)
    (path / "session.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    return session


def note_load(home, config=None, program=sys.executable, change=None, **more):
    """A load that has ended, of the installed row unless `config` is given."""
    now = datetime.now(UTC).isoformat()
    note = {
        "v": 2,
        "time": now,
        "ended": now,
        "pid": 1,
        "started": time.perf_counter(),
        "address": "retry-noop-gone",
        "trail": str(home / "retry-noop"),
        "config": config or read_setup(Home(home)).row.config,
        "program": {"command": [str(program)], "version": "9"},
        "faults": [{"time": now, "code": "host-changed", "cause": change}] if change else [],
        **more,
    }
    (folder := home / "retry-noop" / "loads").mkdir(parents=True, exist_ok=True)
    (path := folder / f"{uuid4().hex}.json").write_text(json.dumps(note))
    time.sleep(0.02)  # Windows's clock is that coarse.
    return path
