"""The listener without DSH, as `tools/execute` middleware on deepseek-cordis.

Run it with: pip install deepseek-cordis && python examples/cordis_listener.py
"""

import asyncio
from collections.abc import Awaitable
from typing import cast

from deepseek_cordis import Context

from retry_noop import Record, RetryListener, ToolCall, ToolResult

MODE = "workspace-write"


async def bash(call: ToolCall) -> ToolResult:
    """A host's own tool, which refuses a request for its standing mode in DSH's words."""
    if call.arguments.get("sandbox_permissions") == MODE:
        current = f'this call\'s current "{MODE}" mode'
        return ToolResult(
            error=f'sandbox escalation to "{MODE}" is not strictly wider than {current}'
        )
    return ToolResult(value=f"ran {call.arguments['command']}")


def show(record: Record) -> None:
    print(f"  record: {record.outcome} by {record.rule}")


async def main() -> None:
    ctx = Context()

    async def execute(call: ToolCall) -> ToolResult:
        result = ctx.waterfall("tools/execute", call, next_=lambda: bash(call))
        return await cast(Awaitable[ToolResult], result)

    arguments = {"command": "ls", "sandbox_permissions": MODE, "justification": "To list files."}
    call = ToolCall("bash", arguments, session_mode=MODE)
    print("without:", (await execute(call)).error)

    ctx.on("tools/execute", RetryListener(reissue=execute, record=show))
    print("with:", (await execute(call)).value)


if __name__ == "__main__":
    asyncio.run(main())
