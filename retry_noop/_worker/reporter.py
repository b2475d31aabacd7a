"""Answers `/retry-noop` from a thread, so that no call waits for it, and always in time."""

import threading
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue

from .._home import Home
from .._shell import command
from .protocol import Reply, Start

_SECONDS = 5
"""Well within the relay's patience, after which it would take the worker for hung."""


def report_later(
    request_id: int, session_id: str, start: Start, send: Callable[[Reply], None]
) -> None:
    replies: SimpleQueue[Reply] = SimpleQueue()

    def unchecked(why: str) -> Reply:
        audit = command("audit", "--session", session_id, home=Home.holding(Path(start.trail)))
        reply = Reply(request_id, "show", text="not counted")
        reply.doubt = f"Not checked: {why}."
        reply.advice = f"To check, run: {audit}"
        return reply

    def work() -> None:
        try:
            from .report import report  # Slow, and a rescue does without it.

            replies.put(report(request_id, session_id, start))
        except Exception as error:  # As when the package was upgraded under this worker.
            replies.put(unchecked(repr(error)[:200]))

    def wait() -> None:
        try:
            send(replies.get(timeout=_SECONDS))
        except Empty:
            send(unchecked("there is too much to read"))

    threading.Thread(target=work, daemon=True).start()
    threading.Thread(target=wait).start()
