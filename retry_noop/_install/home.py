"""A DSH home, and what retry-noop keeps in it."""

import os
from contextlib import suppress
from pathlib import Path

from .._bridge.probe import probe_worker
from .._errors import UserError
from .._settings import Settings, SettingsError, read_settings
from .modules import copy_modules, remove_modules
from .patch_file import PatchFile
from .row import ROW_ID, Row

MEND_SETTINGS = "Correct it in the row, or give `retry-noop install` a new value for it."

_PATCH = "cordis.patch.yml"


class Home:
    def __init__(self, named: Path | None = None) -> None:
        default = os.environ.get("DSH_HOME", "").strip() or "~/.dsh"
        self.path = Path(os.path.expanduser(named or default)).absolute()  # noqa: PTH111 - never raises
        self.named = self.path if named else None
        """The path, if the user gave it, so that suggested commands can repeat it."""
        self.patch = PatchFile(self.path / _PATCH)
        self.trail = self.path / "retry-noop"
        self.sessions = self.path / "sessions"
        # Apart from the trail, which users may delete.
        self.modules = self.path / "retry-noop-plugin"

    def require(self) -> None:
        if not self.path.is_dir():
            raise UserError(f"no DSH home at {self.path}; name yours with --dsh-home")

    def row(self) -> Row | None:
        """The installed row, or None if there is none that can be read."""
        with suppress(UserError):
            return self.patch.row()
        return None

    def settings(self) -> tuple[Settings, dict[str, str]]:
        """The installed settings with the default in place of each bad one, and what was bad."""
        row = self.row()
        good, bad = {}, {}
        for name, value in row.settings.items() if row else ():
            try:
                read_settings({name: value})
                good[name] = value
            except SettingsError as error:
                bad[name] = str(error)
        return Settings(**good), bad

    def install(self, settings: Settings) -> tuple[Row, str | None]:
        """Return the row, and why the trail cannot be written if it cannot."""
        self._refuse_profile_rows()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        module = copy_modules(self.modules)
        row = Row.of(module, settings)
        trail_fault = probe_worker(row.python, row.settings, self.trail)
        self.patch.add(row)
        remove_modules(self.modules, keep=module)
        with suppress(OSError):
            (self.trail / "fault.json").unlink()
        return row, trail_fault

    def uninstall(self) -> bool:
        """Return whether it was installed."""
        removed = self.patch.remove()
        remove_modules(self.modules)
        return removed

    def _refuse_profile_rows(self) -> None:
        for path in self.path.glob(f"profiles/*/{_PATCH}"):
            try:
                clashes = PatchFile(path).row() is not None
            except UserError:
                continue  # That profile's own trouble, which this install does not add to.
            if clashes:
                raise UserError(
                    f"{path} already has a row with the id {ROW_ID}, and DSH will not boot with "
                    "two; delete that row first"
                )
