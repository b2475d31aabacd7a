"""`audit` and `scan` beside a plain parse of the same files. Run: python -m benchmarks.readers"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median

import zstandard

from retry_noop import AuditTrail, Settings
from tests.calls import NARROWER, bash, write
from tests.harness import Dsh
from tests.records import record

SIZES = (20_000, 200_000)
ROUNDS = 7

PLAIN = """
import io, json, pathlib, sys
for path in pathlib.Path(sys.argv[-1]).rglob("*.jsonl*"):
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


def write_trail(home: Path, records: int) -> None:
    trail = AuditTrail(home / "retry-noop", Settings(max_trail_mb=100))
    for number in range(records // 2):
        for outcome in ("started", "rescued"):
            trail.write(record(outcome, id=f"{number:016x}", session_id=f"session-{number // 50}"))


def real_log(root: Path) -> list[bytes]:
    """The lines of a session in which DSH rejects every other call."""
    dsh = Dsh(root).start()
    dsh.run(*(call for n in range(25) for call in (write(n, **NARROWER), bash("seq 100"))))
    dsh.stop()
    with zstandard.open(next(dsh.home.rglob("*.zstd"))) as file:
        return file.read().splitlines(keepends=True)


def write_log(home: Path, log: list[bytes], records: int) -> None:
    """One long session, which is the worst case for memory, in frames of a few lines."""
    lines = islice(chain(log[:1], cycle(log[1:])), records)
    (folder := home / "sessions" / "workspace" / "session").mkdir(parents=True)
    with (folder / "session.jsonl.zstd").open("wb") as file:
        while frame := b"".join(islice(lines, 4)):
            file.write(zstandard.compress(frame))


def timed(code: str, *arguments: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stderr.decode()


def compare(command: str, home: Path, files: Path) -> tuple[float, float, float]:
    """The command's seconds, their ratio to the plain parse, and its peak megabytes."""
    rounds = []
    for _ in range(ROUNDS):
        plain, _ = timed(PLAIN, files)
        ours, status = timed(COMMAND, *command.split(), "--dsh-home", home)
        rounds.append((ours, ours / plain, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6))
    seconds, ratios, peaks = zip(*rounds, strict=True)
    return median(seconds), median(ratios), max(peaks)


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        log = real_log(root / "real")
        print(f"Logs are of format {json.loads(log[0])['version']}.")
        for size in SIZES:
            write_trail(root / str(size), size)
            write_log(root / str(size), log, size)
        readers = {"audit": "retry-noop", "audit --json": "retry-noop", "scan": "sessions"}
        for command, folder in readers.items():
            times = []
            for size in SIZES:
                seconds, ratio, peak = compare(command, root / str(size), root / str(size) / folder)
                times.append(seconds)
                print(f"{command}, {size:,} records: {ratio:.2f} x plain, peak {peak:.0f} MB")
            print(f"{command}, ten times the input: {times[1] / times[0]:.1f} x the time")


if __name__ == "__main__":
    main()
