"""`audit` and `scan` beside a plain parse of the same files. Run: python -m benchmarks.readers"""

import json
import os
import re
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
import zstandard

from retry_noop import Record, dsh_patch
from tests.calls import NARROWER, bash, write
from tests.harness import Dsh
from tests.processes import cli, json_lines
from tests.records import store

SIZES = (20_000, 200_000)
SECONDS = 10

PLAIN = """
import io, json, pathlib, sys
for path in (path for root in sys.argv[1:] for path in pathlib.Path(root).rglob("*.jsonl*")):
    file = path.open("rb")
    if path.suffix == ".zstd":
        import zstandard
        file = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file))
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
    with zstandard.open(next(dsh.home.rglob("*.zstd"))) as file:
        return file.read().splitlines(keepends=True)


def write_log(home: Path, session: str, lines: Iterator[bytes]) -> None:
    """In frames of a few lines, as DSH writes it."""
    (folder := home / "sessions" / "workspace" / session).mkdir(parents=True)
    with (folder / "session.jsonl.zstd").open("wb") as file:
        while frame := b"".join(islice(lines, 4)):
            file.write(zstandard.compress(frame))


def later(line: bytes, minutes: int) -> bytes:
    return re.sub(rb'(?<="time":)\d+', lambda ms: b"%d" % (int(ms[0]) + minutes * 60_000), line)


def write_home(home: Path, real: Path, log: list[bytes], records: int, sessions: int) -> None:
    """The real trail and its log, played again each minute, with the same call ids."""
    lines = next(real.rglob("audit-*.jsonl")).read_bytes()
    played = msgspec.json.Decoder(Record).decode_lines(lines)
    plays = records // len(played) // sessions
    for number in range(sessions):
        session, minutes = f"session-{number}", range(number * plays, (number + 1) * plays)
        header = log[0].replace(b'"real"', json.dumps(session).encode())
        write_log(home, session, chain([header], (later(x, m) for m in minutes for x in log[1:])))
        store(home, *(replayed(one, session, minute) for minute in minutes for one in played))


def replayed(record: Record, session: str, minutes: int) -> Record:
    time = record.time + timedelta(minutes=minutes)
    return msgspec.structs.replace(
        record, id=f"{minutes:x}{record.id}", session_id=session, time=time
    )


def timed(code: str, *arguments: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    command = [sys.executable, "-c", code, *arguments]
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


TRAIL = "retry-noop"
# Each command, its home, and the folders that it has to read there.
READERS = [
    ("audit", "many sessions", [TRAIL]),
    ("audit --json", "many sessions", [TRAIL]),
    ("audit --by session", "many sessions", [TRAIL]),
    ("audit --by day", "many sessions", [TRAIL]),
    ("audit --calls", "many sessions", [TRAIL, "sessions/workspace/session-0"]),
    ("audit --calls --json", "many sessions", [TRAIL, "sessions"]),
    ("audit --calls --json", "one session", [TRAIL, "sessions"]),
    ("scan", "no plugin", ["sessions"]),
]


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    os.environ.pop("PYTHONUNBUFFERED", None)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        stock, helped = real_session(root / "stock"), real_session(root / "helped", dsh_patch())
        print(f"Logs are of format {json.loads(stock[0])['version']}.")
        for size in SIZES:
            homes = root / str(size)
            write_log(homes / "no plugin", "real", islice(chain(stock[:1], cycle(stock[1:])), size))
            for home, sessions in [("many sessions", size // 100), ("one session", 1)]:
                write_home(homes / home, root / "helped", helped, size, sessions)
        for home in ("many sessions", "one session"):
            done = cli("audit", "--calls", "--json", "--dsh-home", root / str(SIZES[0]) / home)
            assert all(decision["summary"] for decision in json_lines(done))
        for command, home, folders in READERS:
            few, many = (compare(command, root / str(size) / home, folders) for size in SIZES)
            print(
                f"{command} ({home}): {few[1]:.2f} and {many[1]:.2f} x plain; ten times the input "
                f"takes {many[0] / few[0]:.1f} x the time; peak {max(few[2], many[2]):.0f} MB"
            )


if __name__ == "__main__":
    main()
