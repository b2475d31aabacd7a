"""`install`."""

from dataclasses import replace
from typing import Any

import click

from .._advice import install_command
from .._errors import UserError
from .._install.home import MEND_SETTINGS, Home
from .._install.running import await_reload, describe_pids
from .._rules import RULES
from .._settings import DEFAULT_TOOLS
from .options import home_option
from .output import say, say_verbatim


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
    installed, bad = home.settings()
    # Falling back to the default could turn on a rule that the user refused.
    if causes := [cause for name, cause in bad.items() if name not in given]:
        raise UserError(f"bad setting in {home.patch.path}: {causes[0]}. {MEND_SETTINGS}")
    settings = replace(installed, **given)
    row, trail_fault = home.install(settings)

    say(f"Installed in {home.patch.path}")
    for part in str(settings).split("; "):
        say(part, "  ", "    ")
    if others := [tool for tool in settings.tools if tool not in DEFAULT_TOOLS]:
        say(f"Check the spelling, as these are not among the default tools: {', '.join(others)}")
    if trail_fault:
        say(f"Nothing will be rescued until the audit trail can be written: {trail_fault}")
    if (written := home.row()) and written.hindrance:
        say(f"But in that file, {written.hindrance}. Delete that for this install to work.")
    current, behind = await_reload(home, row)
    if current:
        say(f"The running {describe_pids(current)} has loaded it.")
    if behind:
        say(f"Restart {describe_pids(behind)}: it is running, and has not loaded this install.")
    if not current and not behind:
        say("No running DSH has loaded it. It loads when you start or restart DSH.")
    if settings.rules != RULES:
        say()
        say("GPT models also send forms that these rules leave alone. To turn on every rule:")
        say_verbatim(install_command(replace(settings, rules=RULES), home.named))
