"""A Python environment with its own copy of the package, for a test to break or upgrade."""

import os
import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import retry_noop


class Environment:
    def __init__(self, path):
        venv.create(path, symlinks=os.name == "posix")
        self.path = path
        self.python = str(path / ("bin/python" if os.name == "posix" else "Scripts/python.exe"))
        packages = self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(path)}))
        # As code, since Python reads this file in the legacy code page.
        dependencies = f"import sys; sys.path += {site.getsitepackages()!a}"
        (packages / "dependencies.pth").write_text(dependencies)
        self.package = shutil.copytree(Path(retry_noop.__file__).parent, packages / "retry_noop")

    def dsh_patch(self, arguments=""):
        code = f"import retry_noop; print(retry_noop.dsh_patch({arguments}))"
        return subprocess.check_output([self.python, "-P", "-c", code], text=True).strip()

    def change(self, name, old, new):
        return change(self.package / name, old, new)


def change(path, old, new):
    """Edit a file. Return what undoes the edit."""
    before = path.read_text("utf-8")
    assert old in before
    path.write_text(before.replace(old, new), "utf-8")
    return lambda: path.write_text(before, "utf-8")
