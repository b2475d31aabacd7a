"""The two streaming APIs that DSH's default provider speaks: OpenAI's on 0.1, Anthropic's after."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """A tool call that the model makes."""

    tool: str
    arguments: Json
    id: str = field(default_factory=lambda: f"call_{uuid4().hex[:12]}")


@dataclass(frozen=True)
class Wire:
    results: Callable[[Json], Iterator[tuple[str, str]]]
    """The call id and text of each tool result in a request."""
    events: Callable[[Sequence[Call], str], Iterator[Json]]
    """The stream that makes these calls or, when there are none, says this text."""


def _chat_results(request: Json) -> Iterator[tuple[str, str]]:
    for message in request["messages"]:
        if message["role"] == "tool":
            yield message["tool_call_id"], _text(message["content"])


def _chat_events(calls: Sequence[Call], text: str) -> Iterator[Json]:
    tool_calls = [
        {
            "index": index,
            "id": call.id,
            "type": "function",
            "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
        }
        for index, call in enumerate(calls)
    ]
    delta = {"tool_calls": tool_calls} if calls else {"content": text}
    yield {"choices": [{"index": 0, "delta": delta}]}
    yield {
        "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1},
    }


def _messages_results(request: Json) -> Iterator[tuple[str, str]]:
    for message in request["messages"]:
        for block in message["content"]:
            if isinstance(block, dict) and block["type"] == "tool_result":
                yield block["tool_use_id"], _text(block["content"])


def _messages_events(calls: Sequence[Call], text: str) -> Iterator[Json]:
    blocks: list[tuple[Json, Json]] = [
        (
            {"type": "tool_use", "id": call.id, "name": call.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
        )
        for call in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield {"type": "message_start", "message": {"id": "msg", "role": "assistant", "usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


WIRES = {
    "completions": Wire(_chat_results, _chat_events),
    "messages": Wire(_messages_results, _messages_events),
}
"""By the last segment of the request's path."""
