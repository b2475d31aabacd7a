"""Commands that the user can paste: into PowerShell on Windows, into sh elsewhere."""

import os
import re
import shlex
import sys

from ._home import Home

# PowerShell takes curly quotes for straight ones.
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile('[$`"\u201c-\u201e]')


def command(*words: str, home: Home | None = None) -> str:
    if home and home.is_named:
        words = (*words, "--dsh-home", str(home.path))
    return " ".join(
        ["retry-noop", *map(_for_powershell if os.name == "nt" else shlex.quote, words)]
    )


def how_to_take_over(home: Home) -> str:
    """For a home that this user is kept out of, as when root has built it into an image."""
    if sys.platform == "win32":
        return "If another user made the home, give this user full control of it"
    chown = shlex.join(["chown", "-R", str(os.getuid()), str(home.path)])
    return f"If another user made the home, have root run `{chown}`"


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"-{0,2}\w[\w-]*", word, re.ASCII):
        return word
    # Double quotes where they are safe, since cmd knows no others.
    if not _SPECIAL_IN_DOUBLE_QUOTES.search(word) and not word.endswith("\\"):
        return f'"{word}"'
    return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
