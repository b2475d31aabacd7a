"""How retry-noop is set up in a home, and the notes that it has left there."""

import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from .._errors import UserError
from .._home import Home
from .._install.modules import build_id, modules_folder
from .._install.row import Row, Worker, worker_in
from .._logs.window import COARSE_SECONDS
from .._policy.settings import Settings, settings_in
from .._trail.limit import limit_of
from .notes import Install, Load, Unread, read_installs, read_loads


@dataclass(frozen=True)
class Setup:
    home: Home
    row: Row | None
    row_error: str | None
    """Why the patch file cannot be read."""
    loads: list[Load]
    installs: list[Install]
    """Both are oldest first."""
    unread: Unread
    pruned_until: datetime | None
    """The notes of loads up to then are gone."""

    @cached_property
    def notes(self) -> list[Load | Install]:
        """Of both kinds, oldest first."""
        notes: list[Load | Install] = [*self.installs, *self.loads]
        return sorted(notes, key=lambda note: note.time)

    @cached_property
    def own_row(self) -> Row | None:
        """The row, unless it came with a copy of another home, and names that home's relay."""
        try:
            is_own = self.row and is_same(self.row.entry.parents[1], modules_folder(self.home))
        except (UserError, IndexError):
            return None
        return self.row if is_own else None

    @cached_property
    def is_copy(self) -> bool:
        """Whether its files were written somewhere else."""
        home = self.home
        # A home that is found, not named, is the one that DSH would use here.
        if not home.is_named or self.own_row:
            return False
        # A copy in which DSH has since run is a home of its own.
        if self.notes:
            return not is_same(self.notes[-1].trail, home.trail)
        return bool(self.row) or (os.path.isdir(home.trail) and not os.path.isdir(home.profiles))  # noqa: PTH112 - never raises

    @cached_property
    def row_settings(self) -> Settings | None:
        """A row that was lost, or left out of a copy, still has them in the notes."""
        if self.row:
            return settings_in(self.row.config)
        of_the_row = [note for note in self.notes if isinstance(note, Install) or not note.is_sdk]
        config = of_the_row[-1].config if of_the_row else None
        return None if config is None else settings_in(config)

    @cached_property
    def dsh_patch_settings(self) -> Settings | None:
        config = self._dsh_patch_config
        return None if config is None else settings_in(config)

    @cached_property
    def _dsh_patch_config(self) -> dict[str, Any] | None:
        """That of its latest load."""
        return next((load.config for load in reversed(self.loads) if load.is_sdk), None)

    @property
    def worker(self) -> Worker | None:
        """The row's, or else that of the latest `dsh_patch`."""
        if self.row:
            return self.row.worker
        return worker_in(self._dsh_patch_config or {})

    @property
    def mounted_by(self) -> Literal["install", "dsh_patch"] | None:
        """In a home that has both, `install`."""
        if self.row or (self.is_copy and self.row_settings):
            return "install"
        return "dsh_patch" if self.dsh_patch_settings else None

    @cached_property
    def settings(self) -> Settings:
        """Those of that mount, with the limit that the trail will keep to."""
        is_by_dsh_patch = self.mounted_by == "dsh_patch"
        chosen = (self.dsh_patch_settings if is_by_dsh_patch else self.row_settings) or Settings()
        if chosen.names_a_limit:
            return chosen
        return Settings(chosen.rules, chosen.tools, limit_of(self.home.trail))

    @property
    def is_absent(self) -> bool:
        return not self.mounted_by and not self.is_copy and not self.row_error

    @property
    def is_outdated(self) -> bool:
        """Whether the install is of another build than this package."""
        row = self.own_row
        return row is not None and (row.entry.parent.name != build_id() or not row.worker)

    @property
    def has_true_file_times(self) -> bool:
        """An archive may have put them back, as a ZIP file from another time zone does.

        The latest load's note shows that, since it holds the time at which it was written.
        """
        if self.is_copy or not self.loads:
            return not self.is_copy
        load = self.loads[-1]
        try:
            changed = Path(load.file).stat().st_mtime
        except OSError:
            return False
        return changed + COARSE_SECONDS >= (load.last_turn or load.time).timestamp()


def read_setup(home: Home) -> Setup:
    row = row_error = None
    try:
        row = _read_row(home)
    except UserError as error:
        row_error = str(error).rstrip(".")

    unread: Unread = {}
    loads = read_loads(home.trail, unread)
    pruned_until = max((load.pruned_until for load in loads if load.pruned_until), default=None)
    # Where one process has both the row and `dsh_patch`, the row's load gets no call.
    with_dsh_patch = {load.process for load in loads if load.is_sdk}
    loads = [load for load in loads if load.is_sdk or load.process not in with_dsh_patch]
    return Setup(
        home, row, row_error, loads, read_installs(home.trail, unread), unread, pruned_until
    )


def is_same(one: str | Path | None, other: Path) -> bool:
    try:
        return one is not None and os.path.realpath(one) == os.path.realpath(other)
    except (OSError, ValueError):
        return False


def _read_row(home: Home) -> Row | None:
    try:
        home.patch.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        pass  # The reader words the cause.
    from .._install.patch_file import PatchFile  # YAML is slow to import, and a copy has no row.

    return PatchFile(home.patch).row()
