"""Everything printed for people passes through here, so that text from outside stays text."""

import json
import shutil
import sys
import textwrap
import time
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click
import msgspec

MAX_CELL = 40


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str = "", indent: str = "", hang: str | None = None) -> None:
    """Wraps at spaces only, so that a path can still be copied. Beside JSON, it does not wrap."""
    echo(indent + printable(text) if _is_beside_json() else wrapped(text, indent, hang))


def echo(text: str) -> None:
    """For text that is safe already. Beside JSON, whatever is for people goes to stderr."""
    click.echo(text, err=_is_beside_json())


def _is_beside_json() -> bool:
    return bool(click.get_current_context().params.get("as_json"))


def wrapped(text: str, indent: str = "", hang: str | None = None) -> str:
    lines = textwrap.wrap(
        printable(text),
        min(shutil.get_terminal_size().columns, 100),
        initial_indent=indent,
        subsequent_indent=indent + "    " * text.startswith(" ") if hang is None else hang,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines)


def say_verbatim(line: str) -> None:
    """Never wrapped: for commands, JSON and DSH's own words."""
    echo(f"  {printable(line)}")


def say_json(value: object) -> None:
    # ASCII only, so no control character can reach a terminal.
    sys.stdout.write(f"{json.dumps(msgspec.to_builtins(value, enc_hook=str))}\n")


def say_record(record: msgspec.Struct) -> None:
    """The line of `say_json`, but five times as fast where no character needs its escapes."""
    line = msgspec.json.format(msgspec.json.encode(record), indent=0).decode()
    # msgspec escapes every control character but this one.
    if line.isascii() and "\x7f" not in line:
        sys.stdout.write(f"{line}\n")
    else:
        say_json(record)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    click.echo("\n".join(["", *table(headings, rows)]))


def table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> list[str]:
    """One line for the headings, and one for each row."""
    columns = list(zip(headings, *rows, strict=True))
    head, *lines = ("  ".join(row).rstrip() for row in zip(*map(_aligned, columns), strict=True))
    return [click.style(head, bold=True), *lines]


def _aligned(column: Sequence[str | int]) -> list[str]:
    cells = [printable(str(cell)) for cell in column]
    widths = list(map(_width, cells))
    widest = max(widths)
    pads = [" " * (widest - width) for width in widths]
    pairs = (
        zip(pads, cells, strict=True)
        if isinstance(column[-1], int)
        else zip(cells, pads, strict=True)
    )
    return list(map("".join, pairs))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in visible)


def cut(text: str, limit: int = MAX_CELL) -> str:
    text = printable(text[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: datetime, form: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return time.strftime(form, time.localtime(moment.timestamp()))
    except (OSError, OverflowError, ValueError):
        return moment.replace(tzinfo=UTC).strftime(form)  # Windows knows no time before 1970.
