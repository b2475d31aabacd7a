"""How retry-noop is set up in a home, and the notes that it has left there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from .._errors import UserError
from .._home import Home
from .._install.modules import build_id, modules_folder
from .._install.row import Row
from .._policy.settings import Settings, settings_in
from .._trail.limit import limit_of
from . import earlier
from .installs import read_installs
from .loads import is_backdated, read_loads
from .notes import Install, Load

Mounter = Literal["install", "dsh_patch"]


@dataclass(frozen=True)
class Setup:
    home: Home
    row: Row | None = None
    row_error: str | None = None
    """Why the patch file cannot be read."""
    loads: Sequence[Load] = ()
    installs: Sequence[Install] = ()
    """Both are oldest first."""
    notes_error: OSError | None = None
    is_copy: bool = False
    """Its files were written somewhere else."""
    mounted_by: Mounter | None = None
    settings: Settings | None = None
    """None if the home does not show them. The default stands in for each bad one."""

    @property
    def chosen(self) -> Settings:
        return self.settings or Settings()

    @property
    def settings_with_limit(self) -> Settings:
        if self.chosen.names_a_limit:
            return self.chosen
        return Settings(self.chosen.rules, self.chosen.tools, limit_of(self.home.trail))

    @property
    def notes(self) -> list[Load | Install]:
        """Of both kinds, oldest first."""
        notes: list[Load | Install] = [*self.installs, *self.loads]
        return sorted(notes, key=lambda note: note.time)

    @property
    def own_row(self) -> Row | None:
        """The row, unless it came with a copy of another home, and names that home's relay."""
        return self.row if self.row and _is_own(self.row, self.home) else None

    @property
    def is_absent(self) -> bool:
        return not self.mounted_by and not self.is_copy and not self.row_error

    @property
    def is_outdated(self) -> bool:
        """Whether the installed relay is of another build than this package."""
        row = self.own_row
        return row is not None and row.entry.parent.name != build_id()

    @property
    def has_true_file_times(self) -> bool:
        """An archive may have put them back, as a ZIP file from another time zone does.

        The latest load's note shows that, since it holds the time at which it was written.
        """
        if self.is_copy:
            return False
        noted = [load for load in self.loads if load.file]
        return not noted or not is_backdated(noted[-1])

    @property
    def has_run_on_the_row_alone(self) -> bool:
        return any(load.is_of_row and not self.is_overridden(load) for load in self.loads)

    def as_mounted_by_the_row(self) -> Self:
        if not self.row:
            return self
        return replace(self, mounted_by="install", settings=settings_in(self.row.config))

    def is_overridden(self, load: Load) -> bool:
        """Where one process has both the row and `dsh_patch`, `dsh_patch` takes every call."""
        if not load.is_of_row:
            return False
        return any(other.is_sdk and other.process == load.process for other in self.loads)


def read_setup(home: Home) -> Setup:
    setup = Setup(home)
    try:
        setup = replace(setup, row=_read_row(home))
    except UserError as error:
        setup = replace(setup, row_error=str(error).rstrip("."))
    try:
        loads = earlier.completed(read_loads(home.trail), home.trail)
        setup = replace(setup, loads=loads, installs=read_installs(home.trail))
    except OSError as error:
        setup = replace(setup, notes_error=error)
    setup = replace(setup, is_copy=_is_copy(setup))

    if not setup.installs and not setup.is_copy and not setup.row_error:
        config = setup.row.config if setup.row else None
        setup = replace(setup, installs=[earlier.dated_install(config, home.patch, setup.loads)])

    mounted_by, config = _mounting(setup)
    settings = None if config is None else settings_in(config)
    return replace(setup, mounted_by=mounted_by, settings=settings)


def _read_row(home: Home) -> Row | None:
    try:
        home.patch.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UserError(f"{home.patch} cannot be read: {error.strerror}") from None
    from .._install.patch_file import PatchFile  # YAML is slow to import.

    return PatchFile(home.patch).row()


def _is_copy(setup: Setup) -> bool:
    home = setup.home
    # A home that is found, not named, is the one that DSH would use here.
    if not home.is_named:
        return False
    if setup.own_row:
        return False
    # A copy in which DSH has since run is a home of its own.
    for note in reversed(setup.notes):
        if note.trail:
            return not _is_same(Path(note.trail), home.trail)
    if setup.row:
        return True
    return os.path.isdir(home.trail) and not os.path.isdir(home.profiles)  # noqa: PTH112 - never raises


def _mounting(setup: Setup) -> tuple[Mounter | None, dict[str, Any] | None]:
    """How it is mounted, and with which config. A row that was lost still has its config."""
    loads = [load for load in setup.loads if load.config]
    of_latest_process = [load for load in loads if load.process == loads[-1].process]
    by_patch = [load.config for load in of_latest_process if load.is_sdk]

    if row := setup.row:
        of_this_row = [load for load in of_latest_process if load.config == row.config]
        if not any(map(setup.is_overridden, of_this_row)):
            return "install", row.config
    if by_patch:
        return "dsh_patch", by_patch[-1]

    notes = [note for note in setup.notes if isinstance(note, Install) or note.config]
    config = notes[-1].config if notes else None
    return ("install" if setup.is_copy and config else None), config


def _is_own(row: Row, home: Home) -> bool:
    try:
        return _is_same(row.entry.parent.parent, modules_folder(home))
    except (UserError, ValueError):
        return False


def _is_same(one: Path, other: Path) -> bool:
    try:
        return os.path.realpath(one) == os.path.realpath(other)
    except (OSError, ValueError):
        return False
