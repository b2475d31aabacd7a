import subprocess
import sys

import pytest

CODE = """
import time
from retry_noop._bridge.watchdog import Watchdog
def lines():
    time.sleep({waits})
    yield b""
for _ in Watchdog(2).idle_between(lines()):
    time.sleep({works})"""


@pytest.mark.parametrize(("waits", "works", "code"), [(3, 0, 0), (0, 60, 1)])
def test_it_ends_a_stuck_worker_whose_parent_lives_and_never_an_idle_one(waits, works, code):
    command = [sys.executable, "-c", CODE.format(waits=waits, works=works)]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stderr) == (code, b"")
