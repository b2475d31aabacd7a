"""Windows' shells leave variables and wildcards to the program.

click would expand them too, but it also changes `[1]` and `$$`, which may be part of a real name.
"""

import glob
import os
import re
from collections.abc import Iterable

_VARIABLE = re.compile(r"%(\w+)%|\$(\w+)|\$\{(\w+)\}")


def expand(words: Iterable[str]) -> list[str]:
    return [expanded for word in words for expanded in _expand_one(word)]


def _expand_one(word: str) -> list[str]:
    typed_path = word.partition("=")[2] if word.startswith("--") else word
    if os.path.lexists(os.path.expanduser(typed_path)):  # noqa: PTH111 - never raises
        return [word]
    word = _VARIABLE.sub(_value_of, word)
    # No name on Windows can hold these two, so only they make a pattern.
    if "*" not in word and "?" not in word:
        return [word]
    pattern = os.path.expanduser(word).replace("[", "[[]")  # noqa: PTH111 - never raises
    return sorted(glob.glob(pattern, recursive=True)) or [word]  # noqa: PTH207 - it may be absolute


def _value_of(variable: re.Match[str]) -> str:
    name = next(filter(None, variable.groups()))
    return os.environ.get(name, variable[0])
