"""The calls that a model makes, and what DSH says to them."""

import json

from retry_noop._health.trial.wire import Call

FULL, CONFINED, READ_ONLY = "danger-full-access", "workspace-write", "read-only"


def asking(mode):
    return {"sandbox_permissions": mode, "justification": "Needed for this step."}


NARROWER = asking(CONFINED)
"""At full access, every supported DSH rejects these."""
BLANK = {"sandbox_permissions": CONFINED, "justification": None}
"""Every supported DSH rejects these in a confined session too."""
UNEXPLAINED = {"sandbox_permissions": FULL, "justification": ""}


def not_wider(requested, session):
    return (
        f'sandbox escalation to "{requested}" is not strictly wider '
        f'than this call\'s current "{session}" mode'
    )


REJECTED = f"Error: {not_wider(CONFINED, FULL)}"
MISMATCH = (
    'Auto review of tool "bash" failed; its body was not executed: auto-review: '
    "the pending native call disagrees with its logged action"
)
RESCUED = ("rescued", "narrower-mode")
WAITS = "echo ran >> log; until [ -e go ]; do sleep 0.02; done; echo done"


def bash(command, **more):
    return Call("bash", {"command": command, "description": "Run it", **more})


def pwsh(command, **more):
    return Call("pwsh", {"command": command, "description": "Run it", **more})


def write(path, content="text", **more):
    return Call("write", {"file_path": str(path), "content": content, **more})


def edit(path, old, new, **more):
    return Call("edit", {"file_path": str(path), "old_string": old, "new_string": new, **more})


def run_code(code, **more):
    return Call("run_code", {"code": code, "description": "Run it", **more})


def in_code(call):
    """The call as a `run_code` program makes it."""
    return f"tools.{call.tool}({json.dumps(call.arguments)})"
