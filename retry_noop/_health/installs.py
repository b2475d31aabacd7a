"""The notes of `install` and `uninstall`: one small file for each change, never rewritten."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from .._home import INSTALLS_FOLDER, make_private_folder
from .notes import Install, notes_in, read_note


def note_install(trail: Path, time: datetime, config: dict[str, Any] | None) -> None:
    note = Install(time, config, str(trail))
    path = trail / INSTALLS_FOLDER / f"{note.time:%Y%m%d-%H%M%S}-{os.urandom(4).hex()}.json"
    # A trail that cannot be written is a fault of its own, and no reason to refuse the command.
    with suppress(OSError):
        make_private_folder(trail)
        make_private_folder(path.parent)
        path.touch(0o600)
        path.write_bytes(msgspec.json.encode(note))


def read_installs(trail: Path) -> list[Install]:
    """Oldest first."""
    notes = (read_note(path, Install) for path in notes_in(trail / INSTALLS_FOLDER))
    return sorted(filter(None, notes), key=lambda note: note.time)
