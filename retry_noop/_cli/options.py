"""Options that several commands share."""

import os
import re
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import click

from .._errors import UserError
from .._home import Home, absolute, homes_in, is_home
from .._logs.window import Window
from .._shell import command

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DEFAULT_HOME = "[default: $DSH_HOME, else ~/.dsh, else DSH Desktop's]"


def homes_named(paths: Sequence[str]) -> list[Home]:
    if not all(path.strip() for path in paths):
        raise click.BadParameter("it is empty", param_hint="the DSH home")
    distinct = {os.path.realpath(home.path): home for home in map(Home.named, paths)}
    homes = list(distinct.values()) or [Home.find()]
    if not homes[0].path.is_absolute():
        raise UserError("this user has no home folder; name the DSH home in the variable DSH_HOME")
    return homes


def _homes_inside(home: Home) -> list[Path]:
    return [] if is_home(home.path) or home.is_only_a_trail else homes_in(home.path)


def refuse_a_folder_of_homes(home: Home) -> None:
    if not (homes := _homes_inside(home)):
        return
    words: list[str] = []
    for word in sys.argv[1:]:
        if absolute(word.removeprefix("--dsh-home=")) != home.path or not words:
            words.append(word)
        elif words[-1] == "--dsh-home":
            words.pop()
    flag = [] if words[:1] == ["audit"] else ["--dsh-home"]
    line = command(*words, *(word for path in homes for word in (*flag, str(path))))
    raise UserError(f"{home.path} is a folder of homes, not a home. To read them, run:\n  {line}")


def _home(_context: click.Context, _option: click.Parameter, path: str | None) -> Home:
    [home] = homes_named([] if path is None else [path])
    if home.is_named and (homes := _homes_inside(home)):
        raise UserError(f"{home.path} is a folder of homes; name one of them, such as {homes[0]}")
    return home


def _moment(text: str) -> datetime:
    """An ISO date or time, local unless it has an offset, or an age such as 2h."""
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return _with_offset(datetime.fromisoformat(text.strip().upper()))
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text!r} is not a date; write 2026-12-25, 2026-12-25T14:30, or an age such as 2h"
        ) from None


def _with_offset(moment: datetime) -> datetime:
    try:
        return moment if moment.tzinfo else moment.astimezone()
    except (OSError, ValueError, OverflowError):
        # Windows has no local time up to 1970 or after 3000.
        return moment.replace(tzinfo=timezone(timedelta(seconds=-time.timezone)))


def window_of(since: Sequence[datetime], until: Sequence[datetime]) -> Window:
    return Window(min(since, default=None), max(until, default=None))


home_option = click.option(
    "--dsh-home", "home", metavar="DIR", callback=_home, help=f"The DSH home.  {_DEFAULT_HOME}"
)
homes_option = click.option(
    "--dsh-home",
    "named",
    metavar="DIR",
    multiple=True,
    help=f"A DSH home; repeat it for more.  {_DEFAULT_HOME}",
)
dsh_option = click.option("--dsh", metavar="PATH", help="The dsh to run, or its bin.js.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
since_option = click.option(
    "--since", type=_moment, multiple=True, metavar="WHEN", help="2026-12-25, 2026-12-25T14:30, 2h."
)
until_option = click.option(
    "--until", type=_moment, multiple=True, metavar="WHEN", help="Only what came before this."
)
