import json
import multiprocessing

import pytest
import structlog

from retry_noop import AuditTrail, Settings
from retry_noop._audit.reader import TrailReader

from ..records import record

FORMAT_1 = (
    '{"v":1,"time":"2026-12-25T14:30:00.000001Z","id":"0123456789abcdef","outcome":"declined",'
    '"reason":"rule-off","session_id":"s","call_id":"c","tool":"write","rule":"no-request",'
    '"narrower":false,"requested_mode":null,"session_mode":"workspace-write"}\n'
)


def write_many(directory, writer, count, settings=None):
    trail = AuditTrail(directory, settings)
    for number in range(count):
        trail.write(record(session_id=str(writer), call_id=str(number)))


def write_at_once(directory, settings):
    jobs = [(directory, writer, 1000, settings) for writer in range(8)]
    with multiprocessing.get_context("spawn").Pool(8) as pool:
        pool.starmap(write_many, jobs, chunksize=1)


def test_format_1_is_read_and_written_as_released(tmp_path):
    path = tmp_path / "audit-000001.jsonl"
    path.write_text(FORMAT_1)
    [stored] = TrailReader(tmp_path)
    AuditTrail(tmp_path).write(stored)
    assert path.read_text() == FORMAT_1 * 2


def test_eight_writers_lose_and_tear_nothing_while_files_fill_up(tmp_path):
    write_at_once(tmp_path, Settings(max_trail_mb=3))
    reader = TrailReader(tmp_path)
    written = sorted((int(r.session_id), int(r.call_id)) for r in reader)
    assert written == [(writer, number) for writer in range(8) for number in range(1000)]
    assert reader.unreadable == 0
    assert len(list(tmp_path.glob("*.jsonl"))) > 1


def test_eight_writers_make_room_without_tripping_over_each_other(tmp_path):
    write_at_once(tmp_path, Settings(max_trail_mb=0.1))
    assert max(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000 / 8


@pytest.mark.parametrize("earlier_bound", [0.1, 50])
def test_past_its_bound_the_trail_drops_the_oldest(tmp_path, earlier_bound):
    write_many(tmp_path, "earlier", 1000, Settings(max_trail_mb=earlier_bound))
    write_many(tmp_path, "later", 1000, Settings(max_trail_mb=0.1))
    assert 85_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    kept = [int(record.call_id) for record in TrailReader(tmp_path)]
    assert kept == list(range(kept[0], 1000))


@pytest.mark.parametrize(
    "stray",
    [
        FORMAT_1[:50].encode(),
        FORMAT_1.replace('"v":1', '"v":2').encode(),
        b'{"some":"other log"}\n',
        b"\xff\x00\xfe\n",
        b'{"x":' + b"[" * 100_000 + b"\n",
    ],
    ids=["torn", "newer", "foreign", "binary", "deep"],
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


def test_the_hosts_structlog_configuration_has_no_say(tmp_path, capsys):
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("critical"))
    try:
        AuditTrail(tmp_path).write(record())
    finally:
        structlog.reset_defaults()
    assert json.loads((tmp_path / "audit-000001.jsonl").read_text())["outcome"] == "rescued"
    assert capsys.readouterr() == ("", "")
