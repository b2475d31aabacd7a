"""Runs a real DSH for one task, in a scratch home, against a scripted model."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..._errors import UserError
from ..._home import Home
from ..._install.row import Row
from ..._trail.reader import TrailReader
from ..._trail.record import Record
from ..home_notes import DshNote, read_dsh_note
from ..notes import Fault, read_loads
from .model import ScriptedModel, one_by_one
from .wire import Call, Json

_SECONDS = 60
# The 0.1 wheels lack this plugin's code, and no trial needs a title.
_NO_TITLES = [{"id": "session-title-llm", "disabled": True}]
_NOT_INHERITED = re.compile(r"^(DSH|DEEPSEEK)_|KEY|TOKEN|SECRET|_PROXY$", re.IGNORECASE)


class DshError(UserError):
    """DSH did not get through the task."""


@dataclass(frozen=True)
class Run:
    results: dict[str, str]
    """What the model read for each call id."""
    files: set[str]
    """What the workspace held afterwards."""
    decisions: list[Record]
    fault: Fault | None
    note: DshNote


def bundled_dsh() -> str | None:
    """The runtime of the `dsh` extra, whose command pipx and uv leave off the PATH."""
    try:
        from deepseek_harness_runtime import bundled_runtime_path

        return str(bundled_runtime_path())
    except (ImportError, OSError, ValueError):
        return None  # The extra is not installed, or its runtime is incomplete.


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """DSH runs what it holds. A confined model may write to the usual temporary folder."""
    apart = os.path.expanduser("~") if os.name == "nt" else "/var/tmp"  # noqa: PTH111 - never raises
    parent = apart if os.access(apart, os.W_OK) else None
    return tempfile.TemporaryDirectory(prefix="retry-noop-", dir=parent, ignore_cleanup_errors=True)


def scratch_environment(home: Path, model_url: str, mode: str) -> dict[str, str]:
    """Nothing in it leads DSH to the user's home, keys or providers."""
    return {
        **{name: value for name, value in os.environ.items() if not _NOT_INHERITED.search(name)},
        "DSH_HOME": str(home),
        "DSH_TELEMETRY_DISABLED": "1",
        "DSH_PERMISSION_MODE": mode,
        "DEEPSEEK_BASE_URL": model_url,
        "DEEPSEEK_API_KEY": "scripted",
        "ELECTRON_RUN_AS_NODE": "1",  # A desktop app's own program then runs DSH, and no window.
    }


def run_task(
    dsh: Sequence[str],
    mode: str,
    calls: Sequence[Call],
    plugin: Row | None,
    rows: Sequence[Json] = (),
) -> Run:
    with (
        scratch_folder() as name,
        ScriptedModel(one_by_one(calls)) as model,
    ):
        scratch = Path(name)
        home, workspace = Home(scratch / "home"), scratch / "workspace"
        workspace.mkdir()
        command = [*dsh, "--profile", "headless"]
        patches = [
            json.dumps([*_NO_TITLES, *rows]).encode(),
            *([plugin.as_patch()] if plugin else []),
        ]
        for number, patch in enumerate(patches):
            (scratch / f"{number}.json").write_bytes(patch)
            # Relative, since a .cmd launcher would act on an & in the user's name.
            command += ["--patch", f"../{number}.json"]
        said = _run([*command, "go"], workspace, scratch_environment(home.path, model.url, mode))
        if any(call.id not in model.results for call in calls):
            raise DshError(f"{dsh[-1]} did not run the scripted calls ({said})")
        files = {path.name for path in workspace.iterdir()}
        faults = (one for load in read_loads(home.trail, {}) for one in load.faults)
        decisions = list(TrailReader(home.trail))
        return Run(model.results, files, decisions, next(faults, None), read_dsh_note(home))


def _run(command: list[str], cwd: Path, env: dict[str, str]) -> str:
    """Return what it had to say for itself."""
    # A file, since a launcher's child could hold a pipe open past the timeout.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return str(error.strerror)
        try:
            code = process.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            return f"it was still running after {_SECONDS} s"
        finally:
            _stop(process)
        output.seek(0)
        lines = output.read().decode(errors="replace").strip().splitlines()
    cause = next((line for line in lines if re.match(r"dsh: |\w*Error\b", line)), None)
    return f"exit code {code}: {(cause or (lines or ['no output'])[-1])[:300]}"


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With its children, since `dsh` may be only a launcher."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/f", "/t", "/pid", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
