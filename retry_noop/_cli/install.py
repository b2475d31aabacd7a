"""`install`."""

from dataclasses import replace
from typing import Any

import click

from .._advice import install_command
from .._install.home import Home
from .._install.running import await_reload, describe_pids
from .._rules import RULES
from .options import home_option
from .output import say, say_verbatim


@click.command()
@click.option("--rules", metavar="A,B|all|default", help=f"From: {', '.join(RULES)}.")
@click.option("--tools", metavar="A,B|default", help="Default: bash, pwsh, write, edit, run_code.")
@click.option("--max-trail-mb", type=float, metavar="MB", help="The trail's bound. Default: 50.")
@home_option
def install(home: Home, **options: Any) -> None:
    """Mount the plugin for every profile of a DSH home.

    Run it again to change settings, or after an upgrade. A setting that you leave out stays as it
    is. By default only the "not strictly wider" rejection is rescued; GPT models need --rules all.
    """
    given = {name: value for name, value in options.items() if value is not None}
    installed, bad = home.settings()
    settings = replace(installed, **given)
    row, trail_fault = home.install(settings)

    say(f"Installed in {home.patch.path}")
    for part in str(settings).split("; "):
        say(part, "  ", "    ")
    for name in sorted(bad.keys() - given.keys()):
        say(f"Dropped a bad setting from the old row: {bad[name]}.")
    if trail_fault:
        say(f"Nothing will be rescued until the audit trail can be written: {trail_fault}")
    if (written := home.row()) and written.switched_off:
        say("That file also switches it off: delete `disabled: true` under `id: retry-noop`.")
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
