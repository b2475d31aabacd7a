"""The shapes that tool events have had, from format 0 to format 4."""

import json
from typing import Any

Event = dict[str, Any]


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
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}
