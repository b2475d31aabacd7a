"""One running DSH that test after test mounts the plugin in. A boot takes ten times as long."""

import json
from pathlib import Path

from retry_noop._health.setup import read_setup
from retry_noop._home import Home

from .harness import Dsh

MOUNT = """
    const { apply } = await import(%s), home = process.env.DSH_HOME
    process.env.DSH_HOME = %s
    const fiber = ctx.plugin((ctx) => apply(%s, %s))
    globalThis.guests = [...(globalThis.guests ?? []), fiber]
    await fiber
    process.env.DSH_HOME = home"""

UNMOUNT = "for (const fiber of globalThis.guests?.splice(0) ?? []) await fiber.dispose()"


class Guest(Dsh):
    """`start` and `stop` load and unload the plugin alone, for a home of the test's own.

    DSH's session logs stay in its real home.
    """

    def boot(self):
        return super().start(logs=True)

    def shut_down(self):
        super().stop()

    def lend(self, root):
        self.root, self.home = root, root / "home"
        return self.reset()

    def start(self, patch=None, setup="", context="ctx"):
        return self.plug(f"{setup};{self.mounting(patch, context)}")

    def mounting(self, patch, context="ctx"):
        """JavaScript that mounts the row of `patch`, or else the installed one."""
        if patch:
            [row] = json.loads(Path(patch).read_bytes())[0]["insert"]
            module, config = row["name"], row["config"]
        else:
            row = read_setup(Home(self.home)).row
            module, config = row.module, row.config
        where = map(json.dumps, (module, str(self.home)))
        return MOUNT % (*where, context, json.dumps(config))

    def stop(self):
        self.js(f"unplug(); {UNMOUNT}")
        self._is_plugged = False
