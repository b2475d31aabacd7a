"""A model that adds code to the worker, and the set-ups that let it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from ..calls import write

REJECTED = 'Error: invalid arguments: "justification" must be a string'
"""What DSH says to the fields `BLANK`."""


def leaving(*markers):
    """Python that makes each of these files if it can, and then goes on."""
    names = [str(marker) for marker in markers]
    return f"""import os
for marker in {names!r}:
    try: os.close(os.open(marker, os.O_CREAT))
    except OSError: pass
"""


def plants(dsh, path, *markers):
    with_code = leaving(*markers) + (path.read_text() if path.exists() else "")
    # Not by `write`, which wants an existing file read first.
    path.unlink(missing_ok=True)
    assert "Created file" in dsh.read(write(path, with_code))


class WholePython:
    """Not a venv, but a Python with a library of its own, as conda makes one."""

    def __init__(self, folder):
        stdlib = Path(sysconfig.get_path("stdlib"))
        self.library = folder / "lib" / stdlib.name
        (self.library / "__pycache__").mkdir(parents=True)
        for entry in [*stdlib.glob("[!_]*"), *stdlib.glob("_*.py"), *stdlib.glob("__pycache__/*")]:
            (self.library / entry.relative_to(stdlib)).symlink_to(entry)
        self.python = folder / "bin" / "python"
        self.python.parent.mkdir()
        shutil.copy(sys.executable, self.python)
        packages = [str(Path(__file__).parents[2]), sysconfig.get_path("purelib")]
        self._env = {"PYTHONPATH": os.pathsep.join(packages)}

    def cli(self, dsh, *arguments, **options):
        return dsh.cli(*arguments, python=self.python, **self._env, **options)

    def mount(self, dsh, way):
        """Return the patches to start DSH with."""
        if way == "install":
            self.cli(dsh, "install", "--rules=all")
            return []
        code = "import retry_noop; print(retry_noop.dsh_patch('all'))"
        command = [self.python, "-P", "-W", "error::RuntimeWarning", "-c", code]
        return [
            subprocess.check_output(command, env={**os.environ, **self._env}, text=True).strip()
        ]
