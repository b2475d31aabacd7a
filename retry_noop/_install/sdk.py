"""Mounting the plugin from a program that uses DSH's Python SDK."""

import warnings

from .._policy.rules import DEFAULT_RULES
from .._policy.settings import DEFAULT_TOOLS, Names, Settings, SettingsError
from .interpreter import base_python


def dsh_patch(
    rules: Names | Settings = DEFAULT_RULES,
    tools: Names = DEFAULT_TOOLS,
    max_trail_mb: float | None = None,
) -> str:
    """Return the path of a patch file for `DeepSeekHarness(..., patches=(dsh_patch(),))`.

    It takes the arguments of `Settings`, or one `Settings`.
    """
    if not isinstance(rules, Settings):
        settings = Settings(rules, tools, max_trail_mb)
    elif tools == DEFAULT_TOOLS and max_trail_mb is None:
        settings = rules
    else:
        raise SettingsError("give dsh_patch either one Settings or single settings, not both")

    # A frozen program is refused first, since it may lack the files that the next import reads.
    base_python()
    from .sdk_patch import make_patch

    path, warning = make_patch(settings)
    if warning:
        # The SDK keeps DSH's stderr to itself, so nothing else would tell the program.
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return str(path)
