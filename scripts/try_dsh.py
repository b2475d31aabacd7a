"""Tries this checkout on one DSH, in a fresh environment. It runs on Linux, macOS and Windows.

    python scripts/try_dsh.py pinned         every test, on the DSH that the project pins
    python scripts/try_dsh.py pypi           the promise tests, on PyPI's newest SDK
    python scripts/try_dsh.py pypi:0.1.5rc1  the same, on that release
    python scripts/try_dsh.py npm:next       doctor, on that tag or release from npm; needs pnpm
    python scripts/try_dsh.py path/to/dsh    doctor, on a DSH that you have

The last line names the DSH's version, and says whether it passed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SDK = "deepseek-harness-sdk"
PROMISE_TESTS = [
    f"tests/runtime/test_{name}.py"
    # On Windows, only the last has tests that apply.
    for name in ("promises", "no_third_ending", "other_plugins", "windows")
]


class Trial:
    def __init__(self, target: str, scratch: Path) -> None:
        self.version = f"{target}, which could not be installed"
        self._scratch = scratch
        scripts = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self._python = str(scripts / "python")
        self._environment = {
            # With CI set, a test that lacks a tool would fail, and not be skipped.
            **{name: value for name, value in os.environ.items() if name != "CI"},
            "DSH_HOME": str(scratch / "home"),
            "DSH_TELEMETRY_DISABLED": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        venv.create(scratch / "venv", with_pip=True)

    def every_test(self) -> None:
        self._pip("--editable", f"{CHECKOUT}[dsh,test]")
        self._note_sdk_version()
        self._run(self._python, "-m", "pytest", "-q")

    def promise_tests(self, release: str) -> None:
        # Every release of the SDK so far is a pre-release, which this lower bound admits.
        sdk = f"{SDK}=={release}" if release else f"{SDK}>=0.0.0.dev0"
        self._pip("--editable", f"{CHECKOUT}[test]", sdk)
        self._note_sdk_version()
        self._run(self._python, "-m", "pytest", "-q", *PROMISE_TESTS)

    def doctor_on_npm(self, release: str) -> None:
        project = self._scratch / "npm"
        project.mkdir()
        (project / "package.json").write_text('{"private": true}')
        # DSH finds its plugins by name, so they have to lie side by side, as npm puts them.
        # An older DSH does not boot with today's releases of what it depends on.
        settings = "nodeLinker: hoisted\nresolutionMode: time-based\n"
        (project / "pnpm-workspace.yaml").write_text(settings)
        pnpm = shutil.which("pnpm") or "pnpm"
        package = f"@deepseek-ai/dsh@{release or 'latest'}"
        self._run(pnpm, "add", "--ignore-scripts", "--reporter=append-only", package, cwd=project)

        installed = project / "node_modules" / "@deepseek-ai" / "dsh"
        self.version = json.loads((installed / "package.json").read_bytes())["version"]
        self._doctor(str(project / "node_modules" / ".bin" / "dsh"))

    def doctor_on_program(self, name: str) -> None:
        program = os.path.abspath(shutil.which(name) or name)  # noqa: PTH100 - keeps links
        self.version = f"{self._output_of(program, '--version')} at {program}"
        self._doctor(program)

    def _doctor(self, program: str) -> None:
        self._pip(str(CHECKOUT))
        retry_noop = [self._python, "-P", "-m", "retry_noop"]
        self._run(*retry_noop, "install", "--rules", "all")
        self._run(*retry_noop, "doctor", "--dsh", program)

    def _note_sdk_version(self) -> None:
        code = f"from importlib.metadata import version; print(version('{SDK}'))"
        self.version = self._output_of(self._python, "-c", code)

    def _pip(self, *arguments: str) -> None:
        self._run(self._python, "-m", "pip", "install", "--quiet", *arguments)

    def _run(self, *command: str, cwd: Path = CHECKOUT) -> None:
        subprocess.run(command, cwd=cwd, env=self._environment, check=True)

    def _output_of(self, *command: str) -> str:
        return subprocess.check_output(command, env=self._environment, text=True).strip()


def main(target: str) -> int:
    source, _, release = target.partition(":")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        trial = Trial(target, Path(scratch))
        try:
            if target == "pinned":
                trial.every_test()
            elif source == "pypi":
                trial.promise_tests(release)
            elif source == "npm":
                trial.doctor_on_npm(release)
            else:
                trial.doctor_on_program(target)
        except (subprocess.CalledProcessError, OSError) as error:
            print(error)
            # GitHub shows a line with this mark on the run's first page.
            mark = "::error::" if os.environ.get("GITHUB_ACTIONS") else ""
            print(f"{mark}FAILED on DSH {trial.version}")
            return 1
    print(f"Passed on DSH {trial.version}")
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
