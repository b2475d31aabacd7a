"""A damaged file in the trail's folder gives no traceback and no hang, and costs no record."""

import json
import os
import shutil
from contextlib import suppress

import pytest

from retry_noop import AuditTrail, read_trail
from retry_noop._cli import main
from retry_noop._trail.reader import TrailReader

from ..calls import FULL
from ..logs import note_load, write_log
from ..records import record, store
from .made_up_dsh import COVERED
from .test_limit import fill, megabytes

pytestmark = [pytest.mark.any_os, pytest.mark.timeout(120)]


def holding(content):
    return lambda path: path.write_bytes(content)


def huge(path):
    with path.open("wb") as file:
        file.truncate(200_000_000)


DAMAGE = {
    "null": holding(b"null"),
    "empty": holding(b""),
    "binary": holding(b"\xff\x00\xfe"),
    "a list": holding(b"[]"),
    "deep": holding(b"[" * 100_000),
    "deep within": holding(b'{"config": {"max_trail_mb": %s%s}}' % (b"[" * 5000, b"]" * 5000)),
    "past any float": holding(b"9" * 400),
    "huge": huge,
    "a folder": lambda path: path.mkdir(),
    **({"a named pipe": os.mkfifo} if os.name == "posix" else {}),
}
ODD_VALUES = [None, 10**400, "\0", "0001-01-01T00:00:00+23:00", json.loads("[" * 400 + "]" * 400)]


@pytest.fixture
def every_command(home, run, monkeypatch):
    """A traceback would be an exception here. Any exit status will do."""
    monkeypatch.setattr("retry_noop._health.running._RELOAD_SECONDS", 0)
    run("install")

    def run_them(*commands):
        for command in ["audit", "audit --fail-on=fault --since=1h --by=home", *commands]:
            monkeypatch.setattr("sys.argv", ["retry-noop", *command.split()])
            with suppress(SystemExit):
                main()

    return run_them


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_limit_drops_nothing(tmp_path, damage):
    fill(tmp_path, 55)
    DAMAGE[damage](tmp_path / "max-trail-mb")
    AuditTrail(tmp_path).write(written := record())
    assert (megabytes(tmp_path), list(read_trail(tmp_path))) == (55, [written])


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_at_once(home, every_command, damage):
    store(home, kept := record())
    trail = home / "retry-noop"
    for name in ["max-trail-mb", "loads/1.json", "installs/1.json", "writers/01234567.lock"]:
        (trail / name).parent.mkdir(exist_ok=True)
        DAMAGE[damage](trail / name)
    AuditTrail(trail).write(later := record())
    every_command("install", "scan", "doctor --dsh=none", "uninstall")
    assert list(read_trail(trail)) == [kept, later]


@pytest.mark.parametrize(
    "name", ["audit.lock", "audit-000002.jsonl", "loads", "installs", "writers"]
)
@pytest.mark.parametrize("damage", sorted(DAMAGE.keys() & {"null", "a folder", "a named pipe"}))
def test_something_else_under_a_name_of_ours(home, every_command, name, damage):
    store(home, kept := record())
    path = home / "retry-noop" / name
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
    DAMAGE[damage](path)
    every_command("install", "scan", "doctor --dsh=none", "uninstall")
    assert kept in TrailReader(path.parent)


def with_one_value(note, value):
    """Each form of the note in which one thing has that value."""
    keys = range(len(note)) if isinstance(note, list) else note if isinstance(note, dict) else ()
    for key in keys:
        for changed in [value, *with_one_value(note[key], value)]:
            copy = note.copy()
            copy[key] = changed
            yield copy


@pytest.mark.parametrize("value", ODD_VALUES, ids=lambda value: ascii(value)[:20])
def test_an_odd_value_in_a_note(home, every_command, value):
    write_log(home, COVERED, mode=FULL)
    [install] = home.glob("retry-noop/installs/*")
    config = {"rules": ["same-mode"], "max_trail_mb": 1, "python": "", "worker": "", "sdk": True}
    now = record().time.isoformat()
    fault = {"time": now, "code": "worker-missing", "cause": "so", "ended": None, "remedy": None}
    load = note_load(home, config, faults=[fault], ended=None, last_turn=now, pruned_until=now)
    tried = 0
    for path in (install, load):
        sound = {**json.loads(path.read_text()), "config": config}
        for note in with_one_value(sound, value):
            path.write_text(json.dumps(note))
            every_command()
            tried += 1
        path.write_text(json.dumps(sound))
    assert tried > 30
