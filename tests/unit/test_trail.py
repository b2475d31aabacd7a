import multiprocessing
import os
import stat
import subprocess
import sys
import threading
import tracemalloc
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from filelock import FileLock

from retry_noop import AuditTrail, Settings, read_trail
from retry_noop._trail import disk
from retry_noop._trail.reader import TrailReader
from retry_noop._trail.writers import new_id

from ..calls import CONFINED, FULL, not_wider
from ..processes import cli, eventually
from ..records import record, store

FORMAT_1 = (
    '{"v":1,"time":"2026-12-25T14:30:00.000001Z","id":"0123456789abcdef","outcome":"declined",'
    '"reason":"rule-off","session_id":"s","call_id":"c","tool":"write","rule":"no-request",'
    '"narrower":false,"requested_mode":null,"session_mode":"workspace-write"}\n'
)


EACH = 300 if os.name == "posix" else 60  # A write takes many times longer under wine.


def write_many(directory, writer, count, settings=None):
    trail = AuditTrail(directory, settings)
    for number in range(count):
        trail.write(record(session_id=str(writer), call_id=str(number)))


def write_at_once(directory, settings):
    jobs = [(directory, writer, EACH, settings) for writer in range(8)]
    with multiprocessing.get_context("spawn").Pool(8) as pool:
        pool.starmap(write_many, jobs, chunksize=1)


def test_format_1_is_read_and_written_as_released(tmp_path):
    path = tmp_path / "audit-000001.jsonl"
    path.write_bytes(FORMAT_1.encode())
    [stored] = read_trail(str(tmp_path))
    AuditTrail(tmp_path).write(stored)
    assert path.read_bytes() == FORMAT_1.encode() * 2


@pytest.mark.any_os
def test_eight_writers_lose_and_tear_nothing_while_files_fill_up(tmp_path):
    write_at_once(tmp_path, Settings(max_trail_mb=EACH / 300))
    reader = TrailReader(tmp_path)
    written = sorted((int(r.session_id), int(r.call_id)) for r in reader)
    assert written == [(writer, number) for writer in range(8) for number in range(EACH)]
    assert reader.unreadable == 0
    assert len(list(tmp_path.glob("*.jsonl"))) > 1


def test_eight_writers_make_room_without_tripping_over_each_other(tmp_path):
    write_at_once(tmp_path, Settings(max_trail_mb=0.1))
    assert max(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000 / 8


@pytest.mark.parametrize("earlier_bound", [0.1, 50])
@pytest.mark.any_os
def test_past_its_bound_the_trail_drops_the_oldest(tmp_path, earlier_bound):
    write_many(tmp_path, "earlier", 500, Settings(max_trail_mb=earlier_bound))
    write_many(tmp_path, "later", 500, Settings(max_trail_mb=0.1))
    assert 85_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    kept = [int(record.call_id) for record in TrailReader(tmp_path)]
    assert kept == list(range(kept[0], 500))


@pytest.mark.parametrize(
    "stray",
    [
        FORMAT_1[:50].encode(),
        FORMAT_1.replace('"v":1', '"v":2').encode(),
        FORMAT_1.replace("2026-12-25T14:30:00.000001Z", "0001-01-01T00:00:00+23:00").encode(),
        b'{"some":"other log"}\n',
        b"\xff\x00\xfe\n",
        b'{"x":' + b"[" * 100_000 + b"\n",
    ],
    ids=["torn", "newer", "year 1", "foreign", "binary", "deep"],
)
def test_a_stray_line_is_counted_and_hides_nothing_else(tmp_path, stray):
    trail, records = AuditTrail(tmp_path), [record(), record()]
    trail.write(records[0])
    with (tmp_path / "audit-000001.jsonl").open("ab") as file:
        file.write(stray)
    trail.write(records[1])
    reader = TrailReader(tmp_path)
    assert (list(reader), reader.unreadable) == (records, 1)


def test_a_trail_saved_by_a_windows_editor_reads_whole(tmp_path):
    (tmp_path / "audit-000001.jsonl").write_text(f"{FORMAT_1}\n" * 2, "utf-8-sig", newline="\r\n")
    reader = TrailReader(tmp_path)
    assert (len(list(reader)), reader.unreadable) == (2, 0)


def test_a_retry_is_one_decision_and_one_that_never_ended_is_interrupted(tmp_path):
    trail = AuditTrail(tmp_path)
    for outcome, name in [("started", "a"), ("started", "b"), ("rescued", "a")]:
        trail.write(record(outcome, id=name))
    assert [(r.id, r.outcome, r.reason) for r in TrailReader(tmp_path)] == [
        ("b", "interrupted", "no-end-record"),
        ("a", "rescued", None),
    ]


RETRYING = """
import asyncio, sys
from retry_noop import AuditTrail, RetryListener, ToolCall, ToolResult
async def rejected(): return ToolResult(error=sys.argv[2])
async def reissue(_): print(flush=True); input()
listener = RetryListener(reissue=reissue, record=AuditTrail(sys.argv[1]).write)
asyncio.run(listener(ToolCall("bash", {"sandbox_permissions": "workspace-write",
                                       "justification": "Why."}), rejected))"""


def test_a_retry_is_interrupted_only_once_its_process_has_gone(tmp_path):
    trail = tmp_path / "retry-noop"
    command = [sys.executable, "-c", RETRYING, trail, not_wider(CONFINED, FULL)]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        host.stdout.readline()
        assert list(read_trail(trail)) == []
        said = cli("audit", "--fail-on=interrupted", "--dsh-home", tmp_path).words
        gate = cli("audit", "--fail-on=narrower", "--dsh-home", tmp_path, check=False)
        # On Windows, the Python of an environment is a launcher.
        (host.children() or [host])[-1].kill()
    assert "Still running, and so not counted: 1 call." in said
    assert "--fail-on found 1 narrower" in gate.words
    [decision] = eventually(lambda: list(read_trail(trail)))
    assert (decision.outcome, decision.reason) == ("interrupted", "no-end-record")


def test_another_reader_is_not_taken_for_a_running_writer(tmp_path):
    AuditTrail(tmp_path).write(record("started", id="0123456789abcdef"))
    (tmp_path / "writers").mkdir()
    reader = FileLock(tmp_path / "writers" / "01234567.lock", thread_local=False)
    reader.acquire()
    threading.Timer(0.01, reader.release).start()
    assert [decision.outcome for decision in read_trail(tmp_path)] == ["interrupted"]


FORKS = """
import os, sys
from retry_noop import AuditTrail
from retry_noop._trail.writers import new_id
from tests.records import record
AuditTrail(sys.argv[1]).write(record("started", id=new_id()))
if not os.fork():
    print(flush=True)
    sys.stdin.read()"""


@pytest.mark.posix
def test_nor_is_a_child_that_has_outlived_it(tmp_path):
    command, pipe = [sys.executable, "-c", FORKS, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=Path(__file__).parents[2]) as host:
        host.stdout.readline()
        host.wait()
        assert [decision.outcome for decision in read_trail(tmp_path)] == ["interrupted"]


def test_a_forked_host_has_a_mark_of_its_own(monkeypatch):
    parents = new_id()
    monkeypatch.setattr(os, "getpid", lambda: 0)
    assert parents[:8] != new_id()[:8] == new_id()[:8]


@pytest.mark.any_os
def test_read_trail_streams(tmp_path):
    (tmp_path / "audit-000001.jsonl").write_text(FORMAT_1 * 20_000)
    tracemalloc.start()
    count = sum(1 for _ in read_trail(tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < len(FORMAT_1) * 2000) == (20_000, True)


def test_read_trail_warns_of_a_file_that_it_cannot_open_and_goes_on(tmp_path):
    (tmp_path / "audit-000001.jsonl").mkdir()
    (tmp_path / "audit-000002.jsonl").write_text(FORMAT_1)
    with pytest.warns(RuntimeWarning, match=r"audit-000001\.jsonl: it is not a regular file"):
        assert len(list(read_trail(tmp_path))) == 1
    assert list(read_trail(tmp_path / "not made yet")) == []


def test_only_the_first_write_waits_for_a_lock_that_is_never_released(tmp_path, monkeypatch):
    trail, naps = AuditTrail(tmp_path), []
    clock = SimpleNamespace(monotonic=lambda: sum(naps), sleep=naps.append)
    monkeypatch.setattr(disk, "time", clock)

    def seconds_waited():
        naps.clear()
        refusal = pytest.raises(OSError, match=r"keeps .*audit\.lock locked")
        with FileLock(tmp_path / "audit.lock"), refusal:
            trail.write(record())
        return round(sum(naps), 2)

    assert [seconds_waited() for _ in range(3)] == [3, 0.02, 0.02]
    trail.write(record())
    assert seconds_waited() == 3


def test_only_the_record_before_a_retry_is_synced_and_with_it_a_new_files_name(
    tmp_path, monkeypatch
):
    synced, trail = [], AuditTrail(tmp_path)

    def note(descriptor):
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        synced.append("folder" if is_folder else len(list(TrailReader(tmp_path).records())))

    monkeypatch.setattr(os, "fsync", note)
    for outcome in ("declined", "started", "rescued", "started", "failed"):
        trail.write(record(outcome))
    assert synced == ([2, "folder", 4] if os.name == "posix" else [2, 4])


def test_a_time_with_no_zone_is_local(tmp_path):
    now = datetime.now()
    AuditTrail(tmp_path).write(record(time=now))
    assert [stored.time for stored in read_trail(tmp_path)] == [now.astimezone()]


def test_a_line_over_the_limit_is_skipped_in_pieces_and_the_next_is_read(tmp_path):
    store(tmp_path, record(call_id="before"))
    with (tmp_path / "retry-noop" / "audit-000001.jsonl").open("ab") as file:
        file.write(bytes(30 << 20) + b"\n")
    store(tmp_path, record(call_id="after"))
    reader = TrailReader(tmp_path / "retry-noop")
    tracemalloc.start()
    try:
        call_ids = [stored.call_id for stored in reader]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (call_ids, reader.unreadable, peak < 10 << 20) == (["before", "after"], 1, True)
