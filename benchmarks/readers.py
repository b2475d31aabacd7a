"""`audit` and `scan` beside a plain parse of the same files.

Run: python -m benchmarks.readers [PYTHON]
Name a Python that has another release of retry-noop, to compare the two in the same run.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median

import msgspec

from retry_noop import Record, dsh_patch
from retry_noop._contract import WORKER_ARGUMENTS
from retry_noop._health.setup import read_setup
from retry_noop._home import Home
from retry_noop._worker.protocol import Report, Start
from tests import zstd
from tests.calls import NARROWER, bash, write
from tests.harness import Dsh
from tests.logs import note_load
from tests.processes import cli, json_lines
from tests.records import store

SIZES = (10_000, 100_000)
SECONDS = 5
OTHER_PYTHON = sys.argv[1] if sys.argv[1:] else None

PLAIN = """
import importlib, json, pathlib, sys
for path in (path for root in sys.argv[1:] for path in pathlib.Path(root).rglob("*.jsonl*")):
    file = path.open("rb")
    if path.suffix == ".zstd":
        package = "compression" if sys.version_info >= (3, 14) else "backports"
        file = importlib.import_module(f"{package}.zstd").open(file)
    for line in file:
        json.loads(line)
"""
# Linux keeps a parent's peak in the child's rusage, so the child reports its own.
COMMAND = """
import atexit, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
from retry_noop._cli import main
main()
"""


def real_session(root: Path, *patches: str) -> list[bytes]:
    """The lines of a log in which every other call carries the fields."""
    dsh = Dsh(root).start(*patches, lean=False)
    calls = (call for n in range(25) for call in (write(n, **NARROWER), bash("seq 100")))
    dsh.run(*calls, session_id="real")
    dsh.stop()
    return zstd.decompress(next(dsh.home.rglob("*.zstd")).read_bytes()).splitlines(keepends=True)


def write_log(home: Path, session: str, lines: Iterator[bytes]) -> None:
    """In frames of a few lines, as DSH writes it."""
    (folder := home / "sessions" / "workspace" / session).mkdir(parents=True)
    with (folder / "session.jsonl.zstd").open("wb") as file:
        while frame := b"".join(islice(lines, 4)):
            file.write(zstd.compress(frame))


def later(line: bytes, minutes: int) -> bytes:
    return re.sub(rb'(?<="time":)\d+', lambda ms: b"%d" % (int(ms[0]) + minutes * 60_000), line)


def with_one_id(lines: list[bytes]) -> list[bytes]:
    return [re.sub(rb"call_[0-9a-f]{12}", b"call_0", line) for line in lines]


def write_home(
    home: Path, trail: list[bytes], log: list[bytes], records: int, sessions: int
) -> None:
    """The real trail and a log, played again in each past minute, with the same call ids."""
    played = msgspec.json.Decoder(Record).decode_lines(b"".join(trail))
    plays = records // len(played) // sessions
    for number in range(sessions):
        session = f"session-{number}"
        first_minute = (number - sessions) * plays
        minutes = range(first_minute, first_minute + plays)
        header = log[0].replace(b'"real"', json.dumps(session).encode())
        write_log(home, session, chain([header], (later(x, m) for m in minutes for x in log[1:])))
        store(home, *(replayed(one, session, minute) for minute in minutes for one in played))


def install(home: Path, logs_are_new: bool, python: str = sys.executable) -> None:
    """The diagnosis looks through the logs that have changed since the latest load began."""
    cli("install", "--rules", "all", "--dsh-home", home, python=python)
    note_load(home, time="2020-01-01T00:00:00Z")
    if logs_are_new:
        return
    note_load(home)
    # Each is as old as its last event, and clearly older than that load.
    for log in home.rglob("*.zstd"):
        times = re.findall(rb'"time":(\d+)', zstd.decompress(log.read_bytes()))
        changed = min(int(times[-1]) / 1000, time.time() - 10)
        os.utime(log, (changed, changed))


def replayed(record: Record, session: str, minutes: int) -> Record:
    time = record.time + timedelta(minutes=minutes)
    return msgspec.structs.replace(
        record, id=f"{-minutes:x}{record.id}", session_id=session, time=time
    )


def timed(code: str, *arguments: str | Path, python: str = sys.executable) -> tuple[float, str]:
    start = time.perf_counter()
    command = [python, "-P", "-c", code, *arguments]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stderr.decode()


def compare(command: str, home: Path, folders: list[str]) -> tuple[float, float, float]:
    """The command's seconds, their ratio to the plain parse, and its peak megabytes."""
    rounds: list[tuple[float, float, float]] = []
    end = time.monotonic() + SECONDS
    while len(rounds) < 3 or time.monotonic() < end:
        plain, _ = timed(PLAIN, *(home / folder for folder in folders))
        ours, status = timed(COMMAND, *command.split(), "--dsh-home", home)
        rounds.append((ours, ours / plain, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6))
    seconds, ratios, peaks = zip(*rounds, strict=True)
    return median(seconds), median(ratios), max(peaks)


def twin_of(home: Path) -> Path:
    """It has the same logs and records, and the other release's install."""
    return home.with_name(f"{home.name}, for the other release")


def against_the_other_release(command: str, home: Path) -> float:
    ratios: list[float] = []
    end = time.monotonic() + SECONDS
    while len(ratios) < 3 or time.monotonic() < end:
        other, _ = timed(
            COMMAND, *command.split(), "--dsh-home", twin_of(home), python=OTHER_PYTHON
        )
        ours, _ = timed(COMMAND, *command.split(), "--dsh-home", home)
        ratios.append(ours / other)
    return median(ratios)


def slash_seconds(home: Path) -> float:
    """From a new worker's start to its answer to `/retry-noop`."""
    start = Start(str(home / TRAIL), {})
    python, folder = read_setup(Home(home)).row.worker
    command = [python, *WORKER_ARGUMENTS, folder, msgspec.json.encode(start).decode()]
    request = msgspec.json.encode(Report(1, "session-0")) + b"\n"
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(request)
        worker.stdin.flush()
        reply = json.loads(worker.stdout.readline())
        seconds = time.perf_counter() - began
    assert "rescued" in reply["text"], reply
    return seconds


def audit_seconds(home: Path) -> float:
    seconds, _ = timed(COMMAND, "audit", "--dsh-home", home)
    return seconds


def old_sessions(root: Path, rejecting: list[bytes]) -> None:
    """Each is full of rejections, from before the latest load."""
    without, with_sessions = root / "no sessions", root / "old sessions"
    for number in range(1000):
        write_log(with_sessions, f"session-{number}", iter(rejecting))
    for home in (without, with_sessions):
        install(home, logs_are_new=False)
    for name, seconds in [("audit", audit_seconds), ("/retry-noop", slash_seconds)]:
        rounds = [(seconds(with_sessions), seconds(without)) for _ in range(21)]
        ratio = median(slow / quick for slow, quick in rounds)
        extra = median(slow - quick for slow, quick in rounds)
        print(
            f"{name} with 1,000 old sessions / with none: {ratio:.2f} ({extra * 1000:.0f} ms more)"
        )


TRAIL = "retry-noop"
# Each command, its home, and the folders that it has to read there.
READERS = [
    ("audit", "many sessions", [TRAIL]),
    ("audit --json", "many sessions", [TRAIL]),
    ("audit --by session", "many sessions", [TRAIL]),
    ("audit --by day", "many sessions", [TRAIL]),
    ("audit --fail-on fault", "many sessions", [TRAIL]),
    ("audit --calls", "many sessions", [TRAIL, "sessions/workspace/session-0"]),
    ("audit --calls --json", "many sessions", [TRAIL, "sessions"]),
    ("audit --calls --json", "one new session", [TRAIL, "sessions"]),
    ("audit", "one new session", [TRAIL, "sessions"]),
    ("scan", "rejections", ["sessions"]),
    ("audit --calls --json", "one id", [TRAIL, "sessions"]),
    ("audit", "one id, rejected", [TRAIL, "sessions"]),
]


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    os.environ.pop("PYTHONUNBUFFERED", None)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        stock = real_session(root / "stock")
        helped = real_session(root / "helped", dsh_patch())
        trail = next(root.glob("helped/**/audit-*.jsonl")).read_bytes().splitlines(keepends=True)
        print(f"Logs are of format {json.loads(stock[0])['version']}.")
        old_sessions(root, stock)

        for size in SIZES:
            homes = root / str(size)
            write_log(
                homes / "rejections", "real", islice(chain(stock[:1], cycle(stock[1:])), size)
            )
            write_home(homes / "many sessions", trail, helped, size, size // 100)
            write_home(homes / "one new session", trail, helped, size, 1)
            write_home(homes / "one id", with_one_id(trail), with_one_id(helped), size, 1)
            write_home(homes / "one id, rejected", with_one_id(trail), with_one_id(stock), size, 1)
            for home in list(homes.iterdir()):
                logs_are_new = home.name.startswith("one ")
                if OTHER_PYTHON:
                    install(shutil.copytree(home, twin_of(home)), logs_are_new, OTHER_PYTHON)
                install(home, logs_are_new)
        for home in ("many sessions", "one new session", "one id"):
            done = cli("audit", "--calls", "--json", "--dsh-home", root / str(SIZES[0]) / home)
            assert all(decision["summary"] for decision in json_lines(done))

        for command, home, folders in READERS:
            few, many = (compare(command, root / str(size) / home, folders) for size in SIZES)
            print(
                f"{command} ({home}): {few[1]:.2f} and {many[1]:.2f} x plain; ten times the input "
                f"takes {many[0] / few[0]:.1f} x the time; peak {max(few[2], many[2]):.0f} MB"
            )
            # With one id, releases before 0.5 take quadratic time.
            if OTHER_PYTHON and not home.startswith("one id"):
                ratios = (against_the_other_release(command, root / str(n) / home) for n in SIZES)
                print("    {:.2f} and {:.2f} x the other release".format(*ratios))


if __name__ == "__main__":
    main()
