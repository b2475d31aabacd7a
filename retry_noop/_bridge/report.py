"""What `/retry-noop` says of a session."""

import json
import time
from collections import Counter
from pathlib import Path

from .._home import Home
from .._install.build import build_id
from .._policy.rules import MEANINGS
from .._protocol import Reply, Start
from .._shell import command
from .._trail.reader import TrailReader, parse
from .._trail.record import OUTCOMES, Record

_SECONDS = 5
"""Well within the relay's patience."""
_OLDER = 'The installed relay is older than the package. Run "retry-noop install" again'
_BEYOND_THE_SETTINGS = ("unknown-wording", "outranked")


class _OutOfTimeError(Exception):
    pass


def report(request_id: int, session_id: str, start: Start) -> Reply:
    trail = Path(start.trail)
    reply, advice = Reply(request_id, "show", recorded=True), []
    to_see = command("audit", "--session", session_id, home=Home.holding(trail))
    try:
        counts, last, skipped = _count(trail, session_id)
    except _OutOfTimeError:
        reply.text, advice = "not counted, as the trail is too long", [f"To count, run: {to_see}"]
    else:
        reply.text = ", ".join(f"{counts[o]} {o}" for o in OUTCOMES if counts[o] or o == "rescued")
        advice += [f"Not counted: {path.name} ({why})." for path, why in skipped.items()]
        advice += [f"To see why, run: {to_see}"] * (counts.total() > counts["rescued"])
        if last and last.reason in _BEYOND_THE_SETTINGS:
            reply.doubt = f"Not working for the last call: {MEANINGS[last.reason]}."
    if start.protocol < 3 or start.build not in (None, build_id()):
        advice.append(f"{_OLDER}.")
        reply.text += f".\n{_OLDER}" * (start.protocol == 1)  # That relay shows no advice.
    # Only a text of several lines can be opened in the web UI. Earlier relays add no line break.
    reply.advice = "\n" * (start.protocol < 3) + "\n".join(advice)
    return reply


def _count(trail: Path, session_id: str) -> tuple[Counter[str], Record | None, dict[Path, str]]:
    as_written, deadline = json.dumps(session_id).encode(), time.monotonic() + _SECONDS

    def parse_if_ours(line: bytes) -> Record | None:
        if time.monotonic() > deadline:
            raise _OutOfTimeError
        return parse(line) if as_written in line else None

    reader = TrailReader(trail, parse_if_ours)
    counts: Counter[str] = Counter()
    last = None
    for last in (decision for decision in reader if decision.session_id == session_id):
        counts[last.outcome] += 1
    return counts, last, reader.skipped
