"""`install`."""

import re
from collections.abc import Mapping
from typing import Any

import click

from .._errors import UserError
from .._health.advice import advise_on_the_row
from .._health.diagnose import diagnose
from .._health.findings import Diagnosis
from .._health.notes import note_install
from .._health.probes import unwritable_trail
from .._health.running import await_reload, describe_pids
from .._home import Home
from .._install import installer
from .._install.reach import is_never_confined, within_reach
from .._install.row import Row
from .._policy.advice import Need
from .._policy.rules import ALL_RULES, DEFAULT_RULES, RULES
from .._policy.settings import DEFAULT_TOOLS, Settings, read_settings
from .._shell import how_to_take_over
from .._trail.limit import limit_of
from .options import home_option
from .output import say
from .status import name_the_other_home, say_advice, show_diagnosis


@click.command()
@click.option("--rules", metavar="A,B|all|+A,-B", multiple=True, help=f"From: {', '.join(RULES)}.")
@click.option(
    "--tools",
    metavar="A,B|default|+A,-B",
    multiple=True,
    help=f"Default: {', '.join(DEFAULT_TOOLS)}.",
)
@click.option(
    "--max-trail-mb", type=float, metavar="MB", help="The trail's limit. A new one has 50."
)
@home_option
def install(home: Home, max_trail_mb: float | None, **names: tuple[str, ...]) -> None:
    """Install retry-noop for every profile of a DSH home.

    Run it again to change settings, or after an upgrade. A setting that you leave out stays as it
    is, and a list that starts with + or - changes the one in place. By default only the "not
    strictly wider" rejection is rescued; most people want --rules all.
    """
    given: dict[str, Any] = {name: ",".join(lists) for name, lists in names.items() if lists}
    if max_trail_mb is not None:
        given["max_trail_mb"] = max_trail_mb
    diagnosis = install_and_tell(home, given)
    others = [Need(rule) for rule in ALL_RULES if rule not in DEFAULT_RULES]
    if not diagnosis.standing:
        title = "Models also send calls that these rules leave alone. To rescue those too"
        say_advice(diagnosis.setup, [advise_on_the_row(diagnosis, others)], title)
    name_the_other_home(home)


def install_and_tell(home: Home, given: Mapping[str, Any]) -> Diagnosis:
    try:
        row, time, before, has_mended, trail_fault = installer.install(home, given)
    except PermissionError as error:
        raise UserError(f"{error}. {how_to_take_over(home)}") from None
    note_install(home.trail, time, row.config, has_mended)
    settings = read_settings({**row.settings, "max_trail_mb": limit_of(home.trail)})
    say(f"Installed in {home.patch}")
    for part in str(settings).split("; "):
        say(f"  {part}")
    if before and (names := _beyond(settings, before)):
        say(f"Turned on: {', '.join(names)}.")
    if before and (names := _beyond(before, settings)):
        say(f"Turned off: {', '.join(names)}.")
    removed = re.findall(r"(?:^|,)\s*-\s*([^,\s]+)", given.get("tools", "").lower())
    known = {*DEFAULT_TOOLS, "default", *(before.tools if before else ())}
    if unknown := [tool for tool in removed if tool not in known]:
        say(f"Not removed, as these were not in the list: {', '.join(unknown)}")
    if others := [tool for tool in settings.tools if tool not in DEFAULT_TOOLS]:
        say(f"Check the spelling, as these are not among the default tools: {', '.join(others)}")
    _tell_who_has_it(home, row)
    diagnosis = diagnose(home, tried=[unwritable_trail(trail_fault)] if trail_fault else [])
    show_diagnosis(diagnosis)
    if row.worker and is_never_confined(row.worker) and (reach := within_reach(row.worker)):
        say(f"{reach.warning} Then install retry-noop again.")
    return diagnosis


def _beyond(these: Settings, those: Settings) -> list[str]:
    rules = [rule for rule in these.rules if rule not in those.rules]
    return [*rules, *(tool for tool in these.tools if tool not in those.tools)]


def _tell_who_has_it(home: Home, row: Row) -> None:
    current, behind = await_reload(home, row)
    if current:
        say(f"The running {describe_pids(current)} has loaded it.")
    if behind:
        say(f"Restart {describe_pids(behind)}: it still runs an earlier install.")
    if not current and not behind:
        say("No running DSH has loaded it. It loads the next time that DSH starts.")
    if not home.profiles.is_dir():
        say("No DSH has run in this home yet. If yours has another, name it with --dsh-home.")
