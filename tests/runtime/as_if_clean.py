"""Compares a rescued call with the same call sent clean."""

import re

from retry_noop._health.trial.wire import Call


def observe(dsh, plugin, call, preset=None):
    """All that the model, the plugin, the session's log and the disk show of one call."""
    dsh.reset()
    if preset:
        dsh.switch_to(preset)
    before = dsh.plug(plugin).requests
    turn = dsh.run(call)
    requests = dsh.requests - before
    mode = dsh.js("return modeOf(exec)")
    return {
        "read": dsh.model.results.pop(call.id, None),
        "plugin saw": dsh.notes,
        "events": [e["type"] for e in turn.events if re.match("tool|approval|sandbox", e["type"])],
        "results": [_outcome(e["data"]) for e in turn.events if e["type"] == "tool/result"],
        "contexts": str(turn.events).count("from the plugin"),
        "files": {path.name: path.read_text() for path in dsh.workspace.iterdir()},
        "mode": mode,
        "requests": requests,
    }


def assert_as_if_clean(dsh, plugin, call, fields, preset=None):
    """Return what both showed. The trail then holds the second call's decisions alone."""
    clean = observe(dsh, plugin, call, preset)
    assert dsh.decisions() == []
    redundant = Call(call.tool, {**call.arguments, **fields}, call.id)
    assert observe(dsh, plugin, redundant, preset) == clean
    return clean


def _outcome(data):
    return {**data, "turn": None, "message": {**data["message"], "id": None}}
