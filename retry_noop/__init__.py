"""Rescues the tool calls that DeepSeek Harness rejects over a needless sandbox escalation."""

from ._audit.record import Record
from ._audit.trail import AuditTrail
from ._calls import ToolCall, ToolResult
from ._install.sdk import dsh_patch
from ._listener import RetryListener
from ._settings import Settings, SettingsError

__all__ = [
    "AuditTrail",
    "Record",
    "RetryListener",
    "Settings",
    "SettingsError",
    "ToolCall",
    "ToolResult",
    "dsh_patch",
]
