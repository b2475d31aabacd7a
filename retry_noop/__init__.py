"""Rescues the tool calls that DeepSeek Harness rejects over a needless sandbox escalation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._install.sdk import dsh_patch as dsh_patch
    from ._listener import RetryListener as RetryListener
    from ._policy.calls import ToolCall as ToolCall
    from ._policy.calls import ToolResult as ToolResult
    from ._policy.settings import Settings as Settings
    from ._policy.settings import SettingsError as SettingsError
    from ._trail.reader import read_trail as read_trail
    from ._trail.record import Record as Record
    from ._trail.trail import AuditTrail as AuditTrail
else:
    # Imported on first use, so that the worker and each command wait only for what they need.
    _MODULES = {
        "AuditTrail": "._trail.trail",
        "Record": "._trail.record",
        "RetryListener": "._listener",
        "Settings": "._policy.settings",
        "SettingsError": "._policy.settings",
        "ToolCall": "._policy.calls",
        "ToolResult": "._policy.calls",
        "dsh_patch": "._install.sdk",
        "read_trail": "._trail.reader",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__
