"""Rescues the tool calls that DeepSeek Harness rejects over a needless sandbox escalation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._audit.reader import read_trail as read_trail
    from ._audit.record import Record as Record
    from ._audit.trail import AuditTrail as AuditTrail
    from ._calls import ToolCall as ToolCall
    from ._calls import ToolResult as ToolResult
    from ._install.sdk import dsh_patch as dsh_patch
    from ._listener import RetryListener as RetryListener
    from ._settings import Settings as Settings
    from ._settings import SettingsError as SettingsError
else:
    # Imported on first use, so that the worker and each command wait only for what they need.
    _MODULES = {
        "AuditTrail": "._audit.trail",
        "Record": "._audit.record",
        "RetryListener": "._listener",
        "Settings": "._settings",
        "SettingsError": "._settings",
        "ToolCall": "._calls",
        "ToolResult": "._calls",
        "dsh_patch": "._install.sdk",
        "read_trail": "._audit.reader",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__
