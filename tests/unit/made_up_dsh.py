"""A DSH process, as far as a home's files show it. tests/runtime/test_evidence.py checks that."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from retry_noop._health.setup import read_setup
from retry_noop._home import Home

from ..calls import CONFINED, FULL, NARROWER, not_wider
from ..logs import note_load, write_log
from ..records import record, store

COVERED = ("write", NARROWER, not_wider(CONFINED, FULL))
"""Every install here covers this call."""
LONE = (
    "write",
    {"justification": "Why not."},
    "invalid escalation: justification is only valid together with sandbox_permissions",
)
"""Only `--rules all` covers this one."""


def now():
    """Later than all that came before, also to the millisecond."""
    time.sleep(0.002)
    return datetime.now(UTC)


class MadeUpDsh:
    """It reads the patch file once, at its start. Each call is a session of its own."""

    def __init__(self, home, beacons):
        self.home, self.beacons = home, beacons
        self.address = f"retry-noop-{uuid4().hex}"
        (home / "profiles").mkdir(exist_ok=True)
        row = read_setup(Home(home)).row
        self.config = row.config if row and row.entry.exists() else None
        self.faults = {}
        """The open ones, by code."""
        if self.config:
            started = now().isoformat()
            self.file = note_load(home, time=started, ended=None, address=self.address)
            self.note = json.loads(self.file.read_text())
            beacons.add(self.address)
            self.has_python()

    def has_python(self):
        if not Path(self.config["python"]).exists():
            self._open("worker-missing")
            return False
        return True

    def call(self, call, is_reworded=False):
        """Return how it ended: rescued, declined, lost to a fault, or unseen."""
        tool, fields, error = call
        session = uuid4().hex
        ending = self._handle(call, session, is_reworded)
        if is_reworded:
            error = "sandbox escalation is not needed"
        logged = (tool, fields, None if ending == "rescued" else error)
        write_log(self.home, logged, mode=FULL, at=now().timestamp() * 1000, session=session)
        if self.config:
            self.begin_turn()
        return ending

    def quit(self):
        if self.config:
            self._amend(ended=now().isoformat())
        self.kill()

    def begin_turn(self):
        self._amend(last_turn=now().isoformat())

    def kill(self):
        self.beacons.discard(self.address)

    def _handle(self, call, session, is_reworded):
        if not self.config:
            return "unseen"
        if not self.has_python():
            return "lost"
        ids = {"session_id": session, "call_id": "c0", "tool": "write"}
        if call is LONE and "lone-justification" not in self.config["rules"]:
            store(
                self.home, record("declined", reason="rule-off", rule="lone-justification", **ids)
            )
            return "declined"
        if fault := self.faults.pop("worker-missing", None):
            fault["ended"] = now().isoformat()
            self._amend()
        if is_reworded:
            store(self.home, record("declined", reason="unknown-wording", rule=None, **ids))
            self._open("tool-not-rescued", tool="write")
            return "lost"
        store(self.home, record(**ids))
        return "rescued"

    def _open(self, code, **more):
        if code not in self.faults:
            self.faults[code] = {"time": now().isoformat(), "code": code, "cause": "so", **more}
            self.note["faults"].append(self.faults[code])
            self._amend()

    def _amend(self, **changes):
        self.note.update(changes)
        self.file.write_text(json.dumps(self.note))
