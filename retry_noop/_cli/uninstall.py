"""`uninstall`."""

import click

from .._diagnosis.running import await_reload, describe_pids
from .._home import Home
from .._install import installer
from .options import home_option
from .output import say
from .status import name_the_other_home


@click.command()
@home_option
def uninstall(home: Home) -> None:
    """Undo `install`, and keep the audit trail."""
    home.require()
    if installer.uninstall(home):
        say("Uninstalled.")
        if home.trail.exists():
            say(f"The audit trail stays in {home.trail}")
        if behind := await_reload(home, None)[1]:
            say(f"Restart {describe_pids(behind)}: it still has the relay loaded.")
    else:
        say(f"Not installed in {home.path}")
    name_the_other_home(home, err=False)
