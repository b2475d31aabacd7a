"""`uninstall`."""

import os
from datetime import UTC, datetime
from pathlib import Path

import click

from .._files import lies_in
from .._health.notes import note_install
from .._health.running import await_reload, describe_pids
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
    row = installer.uninstall(home)
    if home.trail.is_dir() and not home.is_only_a_trail:
        note_install(home.trail, datetime.now(UTC), None)
    if row:
        say("Uninstalled.")
        if home.trail.exists():
            say(f"The audit trail stays in {home.trail}")
        if row.worker and os.path.isdir(row.worker.folder):  # noqa: PTH112 - never raises
            _name_the_data_folder(Path(row.worker.folder), home)
        if behind := await_reload(home, None)[1]:
            say(f"Restart {describe_pids(behind)}: it still has the relay loaded.")
    else:
        say(f"Not installed in {home.path}")
    name_the_other_home(home)


def _name_the_data_folder(copy: Path, home: Home) -> None:
    deletable = copy if lies_in(home.trail, copy.parent) else copy.parent
    say(f"The worker's copy stays in {deletable}")
    say("Other homes and programs may use it. If none does, you can delete that folder.")
