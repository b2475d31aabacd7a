"""`install`."""

from typing import Any

import click

from .._home import Home
from .._install import installer
from .._install.python import lifespan_warning
from .._install.row import Row
from .._policy.rules import ALL_RULES, DEFAULT_RULES, RULES
from .._policy.settings import DEFAULT_TOOLS, read_settings
from .._status.advice import install_command, with_rules
from .._status.installed import Installed
from .._status.running import await_reload, describe_pids
from .advice import name_the_other_home
from .options import home_option
from .output import say, say_command


@click.command()
@click.option(
    "--rules", metavar="A,B|all|default", multiple=True, help=f"From: {', '.join(RULES)}."
)
@click.option(
    "--tools",
    metavar="A,B|default",
    multiple=True,
    help=f"Default: {', '.join(DEFAULT_TOOLS)}.",
)
@click.option("--max-trail-mb", type=float, metavar="MB", help="The trail's bound. Default: 50.")
@home_option
def install(home: Home, max_trail_mb: float | None, **names: tuple[str, ...]) -> None:
    """Mount the plugin for every profile of a DSH home.

    Run it again to change settings, or after an upgrade. A setting that you leave out stays as it
    is. By default only the "not strictly wider" rejection is rescued; GPT models need --rules all.
    """
    given: dict[str, Any] = {name: ",".join(lists) for name, lists in names.items() if lists}
    if max_trail_mb is not None:
        given["max_trail_mb"] = max_trail_mb
    row, trail_fault = installer.install(home, given)
    settings = read_settings(row.settings)

    say(f"Installed in {home.patch}")
    for part in str(settings).split("; "):
        say(part, "  ", "    ")
    if others := [tool for tool in settings.tools if tool not in DEFAULT_TOOLS]:
        say(f"Check the spelling, as these are not among the default tools: {', '.join(others)}")
    if trail_fault:
        say(f"Nothing will be rescued until the audit trail can be written: {trail_fault}")
    if warning := lifespan_warning(row.python):
        say(f"Warning: {warning}")
    if (written := Installed(home).row) and written.hindrance:
        say(f"But in that file, {written.hindrance}. Delete that for this install to work.")
    _say_who_has_it(home, row)
    wanted = with_rules(settings, *(rule for rule in ALL_RULES if rule not in DEFAULT_RULES))
    if wanted != settings:
        say()
        say("GPT models also send forms that these rules leave alone. To rescue those too:")
        say_command(install_command(home, settings, wanted))
    name_the_other_home(home, err=False)


def _say_who_has_it(home: Home, row: Row) -> None:
    current, behind = await_reload(home, row)
    if current:
        say(f"The running {describe_pids(current)} has loaded it.")
    if behind:
        say(f"Restart {describe_pids(behind)}: it still runs an earlier install.")
    if not current and not behind:
        say("No running DSH has loaded it. It loads the next time that DSH starts.")
    if not home.profiles.is_dir():
        say("No DSH has run in this home yet. If yours has another, name it with --dsh-home.")
