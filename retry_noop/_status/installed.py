"""What a home's files say of how the plugin is mounted."""

from .._bridge.notes import last_sdk_config
from .._errors import UserError
from .._home import Home
from .._install.row import Row
from .._policy.settings import Settings, salvage_settings


class Installed:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.row: Row | None = None
        self.error: str | None = None
        """Why the file cannot be read."""
        try:
            self.row = _read_row(home)
        except UserError as error:
            self.error = str(error)
        # The default stands in for each bad setting.
        self.settings, self.bad_settings = salvage_settings(self.row.settings if self.row else {})
        sdk = last_sdk_config(home)
        self.sdk_settings = salvage_settings(Row("", sdk).settings)[0] if sdk else None
        """Those of the last `dsh_patch` that ran in this home."""

    @property
    def chosen(self) -> Settings:
        """What advice starts from, so that it undoes no choice of the user's."""
        return self.settings if self.row else self.sdk_settings or self.settings

    @property
    def is_on(self) -> bool:
        return self.row is not None and not self.row.hindrance and not self.bad_settings


def _read_row(home: Home) -> Row | None:
    if not home.patch.exists():
        return None
    from .._install.patch_file import PatchFile  # YAML is slow to import.

    return PatchFile(home.patch).row()
