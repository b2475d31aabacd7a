import json
import subprocess
import sys
import time

WORKER = """
import time
from retry_noop._worker import main as worker, server
worker.PATIENCE_SECONDS = 0
{change}
worker.main()"""


REQUEST = b'{"id":1,"type":"report"}\n'


def worker(trail, change=""):
    """The real one, with a watchdog of two seconds."""
    start = json.dumps({"trail": str(trail), "settings": {}})
    command = [sys.executable, "-c", WORKER.format(change=change), start]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)


def test_it_ends_a_stuck_worker_whose_parent_lives(tmp_path):
    with worker(tmp_path, "server.Server._reply = lambda *_: time.sleep(60)") as stuck:
        # A crash has the same exit code, but leaves a traceback.
        replies, last_words = stuck.communicate(REQUEST)
    assert (replies, last_words[:7], stuck.returncode) == (b"", b"Timeout", 1)


def test_it_spares_one_that_is_idle_or_waits_for_a_busy_dsh_to_read(tmp_path):
    fills_the_pipe = "server.Server._reply = lambda self, _: self._send('x' * 1_000_000)"
    with worker(tmp_path) as idle, worker(tmp_path, fills_the_pipe) as unread:
        for process in (idle, unread):
            process.stdin.write(REQUEST)
            process.stdout.read(1)
        time.sleep(3.5)
        for process in (idle, unread):
            process.communicate()
    assert (idle.returncode, unread.returncode) == (0, 0)
