"""The shapes that a log's events have had, from format 0 to format 4."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import msgspec

from .._policy.calls import MODE
from .lines import LogError

Event = dict[str, Any]

_NEWEST_FORMAT = 4
_YEAR_9999 = 253_370_764_800_000


class Header(NamedTuple):
    session_id: str = ""
    created: int = 0
    version: int = 0
    seed_length: int = 0
    """Format 0: how many events a fork copied from its parent."""
    is_seeded: bool = False
    """Later formats: it starts with copied events, and a marker ends them."""
    is_from_windows: bool = False


def header_in(line: bytes) -> Header:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    match header:
        case {"type": "session", "version": int(version)} if version > _NEWEST_FORMAT:
            raise LogError(f"its format, {version}, is newer than this retry-noop knows")
        case {"type": "session", "version": int(version), "id": str(session_id)}:
            seed_length = header.get("seedLength")
            return Header(
                session_id,
                time_in(header, "createdAt") or 0,
                version,
                seed_length if isinstance(seed_length, int) else 0,
                is_seeded=header.get("isSeeded") is True,
                is_from_windows=not str(header.get("cwd", "/")).startswith("/"),
            )
    raise LogError("it does not start with a DSH session header")


def parse_json(text: bytes | str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError):
        return json.loads(text)  # Slower, but it takes a BOM, Infinity and half a surrogate pair.


def time_in(event: Event, key: str = "time") -> int | None:
    """In milliseconds. One that no calendar holds is as good as missing."""
    time: Any = event.get(key)
    return int(time) if type(time) in (int, float) and 0 <= time < _YEAR_9999 else None


def as_datetime(milliseconds: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)


def result_of(data: Event) -> tuple[str, Event]:
    """The call id in a `tool/result`, and the part that has `isError` and `content`."""
    if "message" not in data:  # Early in format 0.
        return data["callId"], data
    message = data["message"]
    # Before format 4 the result is the message's one block.
    result = message if "toolCallId" in message else message["content"][0]
    return result["toolCallId"], result


def arguments_of(call: Event) -> Event:
    """None at all if the model sent broken JSON, which DSH logs as it came."""
    arguments = call["arguments"]
    try:
        arguments = parse_json(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def error_in(result: Event) -> str | None:
    if not result.get("isError") or not result["content"]:
        return None
    text: str = result["content"][0].get("text", "")
    return text.removeprefix("Error: ") if text.startswith("Error: ") else None


def is_made_up(data: Event) -> bool:
    """A resumed DSH gives such a result, with an earlier time, to a call that a crash cut off."""
    error = data.get("error")
    return isinstance(error, dict) and error.get("code") == "TOOL_OUTCOME_UNKNOWN"


def mode_told_in(message: Event) -> str | None:
    """The session's mode, if this is DSH's own message to the model about its context."""
    if message.get("source", {}).get("kind") == "user":
        return None
    told = re.search(r"Current DSH file policy: ([a-z-]+)\.", str(message.get("content")))
    return told[1] if told else None


def tools_without_sandbox(header: Event) -> set[str]:
    """DSH's own tools offer the fields only if their backend has a sandbox."""
    offered = {tool.get("name"): tool.get("parameters") for tool in header.get("tools") or ()}
    own = (name for name in ("bash", "pwsh", "write", "edit") if offered.get(name))
    return {name for name in own if MODE not in offered[name].get("properties", ())}
