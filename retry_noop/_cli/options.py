"""Options that several commands share."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from .._install.home import Home

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _home(_context: click.Context, _option: click.Parameter, path: str | None) -> Home:
    if path is not None and not path.strip():
        raise click.BadParameter("it is empty")
    return Home(None if path is None else Path(path))


home_option = click.option(
    "--dsh-home",
    "home",
    metavar="DIR",
    callback=_home,
    help="The DSH home.  [default: $DSH_HOME, else ~/.dsh]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def moment(text: str) -> datetime:
    """An ISO date or time, local unless it has an offset, or an age such as 2h."""
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return datetime.fromisoformat(text.strip().upper()).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(
            f"{text!r} is not a date; write 2026-12-25, 2026-12-25T14:30, or an age such as 2h"
        ) from None
