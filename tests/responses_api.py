"""OpenAI's Responses API, which DSH's `openai` provider route speaks."""

import json

from retry_noop._health.trial.wire import Wire


def results(request):
    for item in request["input"]:
        if item.get("type") == "function_call_output":
            yield item["call_id"], item["output"]


def events(calls, text):
    items = [
        {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.tool,
            "arguments": json.dumps(call.arguments),
        }
        for call in calls
    ] or [{"type": "message", "id": "msg", "content": [{"type": "output_text", "text": text}]}]
    yield {"type": "response.created", "response": {"id": "resp"}}
    for index, item in enumerate(items):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": "resp", "status": "completed", "output": items, "usage": usage}
    yield {"type": "response.completed", "response": response}


RESPONSES = Wire(results, events)
