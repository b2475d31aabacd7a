"""Everything printed for people passes through here, so that text from outside stays text."""

import json
import shutil
import textwrap
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

import click
import msgspec

from .._install.status import Fault

MAX_CELL = 40


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str = "", indent: str = "", hang: str | None = None) -> None:
    """Wraps at spaces only, so that a path can still be copied."""
    lines = textwrap.wrap(
        printable(text),
        min(shutil.get_terminal_size().columns, 100),
        initial_indent=indent,
        subsequent_indent=indent if hang is None else hang,
        break_long_words=False,
        break_on_hyphens=False,
    )
    click.echo("\n".join(lines))


def say_verbatim(line: str) -> None:
    """Indented and never wrapped: for commands, JSON and DSH's own words."""
    click.echo(f"  {printable(line)}")


def say_json(value: object) -> None:
    # ASCII only, so no control character can reach a terminal.
    print(json.dumps(msgspec.to_builtins(value, enc_hook=str)))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=None, pad_edge=False, padding=(0, 1), header_style="bold")
    for column, heading in enumerate(headings):
        is_count = any(isinstance(row[column], int) for row in rows)
        table.add_column(heading, justify="right" if is_count else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cut(str(cell), MAX_CELL)) for cell in row))
    click.echo()
    Console(width=shutil.get_terminal_size().columns).print(table)


def cut(text: str, limit: int) -> str:
    text = printable(text[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def local_time(moment: datetime) -> str:
    # astimezone() overflows in the years 1 and 9999, which a foreign record may name.
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment.timestamp()))


def describe_fault(fault: Fault) -> str:
    since = " It has worked since." if fault.recovered else ""
    return f"Last fault, {local_time(fault.time)}: {fault.cause}.{since}"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
