"""`uninstall`."""

import click

from .._install.home import Home
from .._install.running import await_reload, describe_pids
from .options import home_option
from .output import say


@click.command()
@home_option
def uninstall(home: Home) -> None:
    """Undo `install`, and keep the audit trail."""
    home.require()
    if not home.uninstall():
        say(f"Not installed in {home.path}")
        return
    say(f"Uninstalled. The audit trail stays in {home.trail}")
    if behind := await_reload(home, None)[1]:
        say(f"Restart {describe_pids(behind)}: it still has the plugin loaded.")
