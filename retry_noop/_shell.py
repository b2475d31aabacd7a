"""Commands that the user can paste: into PowerShell on Windows, into sh elsewhere."""

import os
import re
import shlex

from ._home import Home

# PowerShell takes curly quotes for straight ones.
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile('[$`"\u201c-\u201e]')
_NOT_ASCII = re.compile("[^ -~]")


def command(*words: str, home: Home | None = None, program: str = "retry-noop") -> str:
    if home and home.is_named:
        words = (*words, "--dsh-home", str(home.path))
    return " ".join([program, *map(_for_powershell if os.name == "nt" else shlex.quote, words)])


def in_ascii(line: str) -> str:
    """The same PowerShell command, spelled so that no code page can change it."""

    def respell(quoted: re.Match[str]) -> str:
        text = quoted[0][1:-1]
        if quoted[0].startswith("'"):
            text = re.sub(f"({_SINGLE_QUOTE.pattern})\\1", r"\1", text)
        text = re.sub('[$`"]', r"`\g<0>", text)
        return (
            '"' + _NOT_ASCII.sub(lambda c: f"$([char]::ConvertFromUtf32({ord(c[0])}))", text) + '"'
        )

    return re.sub(r""""[^"]*"|'(?:[^']|'')*'""", respell, line)


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"-{0,2}\w[\w-]*", word, re.ASCII):
        return word
    # Double quotes where they are safe, since cmd knows no others.
    if not _SPECIAL_IN_DOUBLE_QUOTES.search(word) and not word.endswith("\\"):
        return f'"{word}"'
    return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
