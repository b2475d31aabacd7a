"""The worker's part of `/retry-noop`: what became of one session's calls, and what to advise."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue

from .._home import Home
from .._policy.advice import Need, additions_to, dsh_patch_call, gap_in, install_words, spelled_out
from .._policy.settings import read_settings
from .._shell import command
from .._trail.reader import TrailReader, parse
from .._trail.record import OUTCOMES, Record, need_of
from .protocol import Reply, Start

_SECONDS = 5
"""Well within the relay's patience, after which it would take the worker for hung."""


def report_later(
    request_id: int, session_id: str, start: Start, send: Callable[[Reply], None]
) -> None:
    """From a thread, so that no call waits for it, and always in time."""
    replies: SimpleQueue[Reply] = SimpleQueue()

    def count() -> None:
        replies.put(report(request_id, session_id, start))

    def wait() -> None:
        try:
            send(replies.get(timeout=_SECONDS))
        except Empty:
            text = f"too much to read. To count it, run: {_audit_command(session_id, start)}"
            send(Reply(request_id, "show", text=text))

    threading.Thread(target=count, daemon=True).start()
    threading.Thread(target=wait).start()


def report(request_id: int, session_id: str, start: Start) -> Reply:
    as_written = json.dumps(session_id).encode()

    def parse_if_ours(line: bytes) -> Record | None:
        return parse(line) if as_written in line else None

    reader = TrailReader(start.folder, parse_if_ours)
    outcomes: Counter[str] = Counter()
    needs: Counter[Need] = Counter()
    for decision in reader:
        if decision.session_id != session_id:
            continue
        outcomes[decision.outcome] += 1
        if need := need_of(decision):
            needs[need] += 1

    shown = [outcome for outcome in OUTCOMES if outcomes[outcome] or outcome == "rescued"]
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in shown)
    lines = [f"{counts}."]
    advice = _advice(needs, start)
    explained = outcomes["rescued"] + (needs.total() if advice else 0)
    # A command is shown ahead of the counts, for the web UI's row. An SDK program has no such row.
    if advice and start.is_dsh_patch:
        lines.append(advice)
        advice = None
    if outcomes.total() > explained:
        lines.append(f"To see why, run: {_audit_command(session_id, start)}")
    lines += [f"Not counted: {path.name} ({why})." for path, why in reader.skipped.items()]
    return Reply(request_id, "show", text="\n".join(lines), advice=advice)


def _advice(needs: Counter[Need], start: Start) -> str | None:
    settings = read_settings(start.settings)
    gap = gap_in(settings, needs)
    if not gap.is_open:
        return None
    # The names of two rules would not fit in the web UI's row.
    if len(gap.rules) > 1:
        gap = gap_in(settings, needs, expects_more=True)
    if start.is_dsh_patch:
        call = dsh_patch_call(spelled_out(settings, gap))
        return f"To rescue more, give this to DSH's SDK: {call}"
    words = install_words(additions_to(settings, gap))
    return f"To rescue more, run: {command(*words, home=Home.holding(Path(start.trail)))}"


def _audit_command(session_id: str, start: Start) -> str:
    return command("audit", "--session", session_id, home=Home.holding(Path(start.trail)))
