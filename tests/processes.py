"""Running the command, and waiting for processes."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import suppress

import psutil

QUIET_PWSH = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

# On a busy machine, DSH may need longer to reload than the command waits for a user.
_WITH_TIME_TO_RELOAD = """
from unittest.mock import patch
with patch("retry_noop._health.running._RELOAD_SECONDS", 60):
    import retry_noop.__main__"""


def cli(*arguments, python=sys.executable, check=True, expects_reload=False, **env):
    entry = ["-c", _WITH_TIME_TO_RELOAD] if expects_reload else ["-m", "retry_noop"]
    done = subprocess.run(
        [python, "-P", *entry, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "COLUMNS": "80", **env},
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stdout + done.stderr
    done.words = " ".join(done.stdout.split())
    return done


def program(path, body=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.with_suffix(".cmd") if os.name == "nt" else path
    path.write_text(f"@echo off\n{body}\n" if os.name == "nt" else f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def point_row_at(home, python):
    """As if the row's interpreter lay there."""
    patch = home / "cordis.patch.yml"
    line = f"python: {json.dumps(str(python))}"
    patch.write_text(re.sub('python: ".*"', lambda _: line, patch.read_text("utf-8")), "utf-8")


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def on_a_terminal(*arguments):
    """All that the command prints when both of its outputs are a terminal."""
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "retry_noop", *map(str, arguments)]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    said = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while part := terminal.read(4096):
                said += part
    return said.decode()


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def suggested(done):
    """The arguments of the last command that it suggests."""
    line = [line for line in done.stdout.splitlines() if line.startswith("  retry-noop ")][-1]
    return arguments_of(line)


def arguments_of(line):
    return [word.strip("\"'") for word in shlex.split(line, posix=False)[1:]]
