"""`scan`, on logs that the real runtime writes."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from retry_noop._health.trial.wire import Call
from retry_noop._logs.lines import LogError, read_blocks

from .. import zstd
from ..calls import (
    CONFINED,
    FULL,
    NARROWER,
    REJECTED,
    UNEXPLAINED,
    asking,
    bash,
    in_code,
    run_code,
    write,
)
from ..harness import Dsh
from ..processes import cli, eventually, on_a_terminal

FORMAT_0 = Path(__file__).with_name("format-0-session.jsonl")
"""Written by DSH 0.1.2rc1, with its prompts cut out."""
COUNTS = {"sessions": 1, "tool_calls": 8, "rejected_calls": 5}


def scan(*paths):
    return json.loads(cli("scan", "--json", *paths).stdout)


def counts(report):
    return {name: report[name] for name in COUNTS}


def work(dsh):
    dsh.run(
        write("a", **NARROWER),
        bash(f"echo '{REJECTED.replace(chr(39), '')}'; exit 1"),
        bash("true", **NARROWER),
        [write("b", justification="Why not."), write("c", sandbox_permissions=CONFINED)],
        write("d"),
    )
    dsh.switch_to(CONFINED)
    dsh.run(write("e", sandbox_permissions=FULL))
    dsh.stop()


@pytest.fixture(scope="module")
def used_home(tmp_path_factory):
    dsh = Dsh(tmp_path_factory.mktemp("used"))
    work(dsh.start(model="some-model", lean=False))
    return dsh.home


@pytest.fixture
def log(used_home, tmp_path):
    return Path(shutil.copy(next(used_home.rglob("*.zstd")), tmp_path))


def plain_text(log):
    return zstd.decompress(log.read_bytes())


@pytest.mark.oldest_dsh
def test_it_counts_by_rule_tool_and_model_and_changes_nothing(used_home):
    def files():
        return {path: path.lstat().st_mtime_ns for path in used_home.rglob("*")}

    before = files()
    [session] = (folder.name for folder in used_home.glob("sessions/*/*"))
    rules = "all,unexplained-request"
    assert scan("--dsh-home", used_home) == {
        **COUNTS,
        "by_rule": {
            "narrower-mode": 2,
            "lone-justification": 1,
            "blank-justification": 1,
            "unexplained-request": 1,
        },
        "not_rescuable": {},
        "refused_escalations": 0,
        "by_tool": {"write": 4, "bash": 1},
        "by_model": {"some-model": 5},
        "by_session": {session: 5},
        "longest_run": 3,
        "install_command": f"retry-noop install --rules {rules} --dsh-home {used_home}",
        "skipped": [],
        "damaged": [],
    }
    said = cli("scan", used_home).words
    assert "8 tool calls in 1 session" in said
    assert f"worst sessions calls {session} 5" in said
    assert "rule that would rescue calls narrower-mode 2" in said
    assert said.endswith(f"retry-noop install --rules {rules}")
    assert files() == before


@pytest.mark.any_dsh
def test_real_escalations_that_the_user_or_the_policy_refused(dsh):
    rows = [
        {"id": "approval", "config": {"policy": "never"}},
        {"id": "permission", "disabled": True},
    ]
    dsh.start(mode=CONFINED, rows=rows, logs=True)
    dsh.run(bash("true", **asking(FULL)), write("a", **UNEXPLAINED))
    dsh.js("exec.agent.session.append('approval/policy', { policy: 'ask' })")
    dsh.plug("on('approval/request', async () => (note(1), 'rejected'), { prepend: true })")
    dsh.run(write("a", **asking(FULL)))
    dsh.stop()
    report = scan(dsh.home)
    assert (report["refused_escalations"], dsh.notes) == (2, [1])
    # Without its presets, DSH logs no mode.
    assert report["by_rule"] == {"unexplained-request": 1}


@pytest.mark.oldest_dsh
def test_calls_inside_run_code(coding):
    inner = in_code(write("a", justification="Why not."))
    coding.run(*(run_code(f"await {inner}") for _ in range(2)))
    coding.run()
    report = scan(*coding.home.glob(f"sessions/*/{coding.session_id}"))
    assert (report["tool_calls"], report["by_tool"], report["longest_run"]) == (4, {"write": 2}, 2)


@pytest.mark.oldest_dsh
def test_a_fork_counts_each_call_once(dsh):
    dsh.start(lean=False).run(write("a", **NARROWER))
    call = bash("true", **NARROWER)
    dsh.run(Call("subagent_fork", {"description": "d", "prompt": dsh.script(call)}))
    eventually(lambda: call.id in dsh.model.results)
    dsh.stop()
    assert [b'"write"' in plain_text(log) for log in dsh.home.rglob("*.zstd")] == [True, True]
    assert counts(scan(dsh.home)) == {"sessions": 2, "tool_calls": 3, "rejected_calls": 2}


# The wheels migrate a log, but lack the script of the thread that then verifies it.
VERIFIER = """
    const use = process.getBuiltinModule
    use('worker_threads').Worker = class extends use('events') {
      constructor(_script, { workerData: { path } }) {
        super()
        const bytes = use('fs').readFileSync(path)
        const identity = use('fs').statSync(path, { bigint: true })
        const digest = use('crypto').hash('sha256', bytes)
        const result = { identity, bytes: bytes.length, digest }
        setImmediate(() => { this.emit('message', { ok: true, result }); this.emit('exit', 0) })
      }
      async terminate() {}
    }
    use('module').syncBuiltinESMExports()"""


@pytest.mark.since((0, 1, 5))
def test_a_migrated_session_counts_each_call_once(dsh):
    (folder := dsh.home / "sessions" / "--tmp--" / "saved").mkdir(parents=True)
    frames = map(zstd.compress, FORMAT_0.read_bytes().splitlines(keepends=True))
    (folder / "session.jsonl.zstd").write_bytes(b"".join(frames))
    assert counts(scan(dsh.home)) == {"sessions": 1, "tool_calls": 1, "rejected_calls": 1}
    assert dsh.start(setup=VERIFIER, lean=False).resume("saved", write("b", **NARROWER)) == REJECTED
    dsh.stop()
    assert len(list(folder.glob("*.zstd"))) == 2
    assert counts(scan(dsh.home)) == {"sessions": 2, "tool_calls": 3, "rejected_calls": 2}


@pytest.mark.any_dsh
def test_a_plain_log_that_dsh_is_writing(started):
    dsh, seen = started(), []

    def look():
        seen.append(scan(*dsh.home.glob(f"sessions/*/{dsh.session_id}")))

    dsh.run(write("a", **NARROWER), write("b"), look)
    assert (seen[0]["rejected_calls"], seen[0]["damaged"]) == (1, [])


@pytest.mark.any_dsh
def test_a_log_cut_short_is_read_up_to_the_cut(log):
    text = plain_text(log)
    log.write_bytes(log.read_bytes()[:-20])
    assert counts(scan(log)) == COUNTS
    log.write_bytes(text[: text.rindex(b'"tool/result"')])
    report = scan(log)
    assert (counts(report), report["damaged"]) == ({**COUNTS, "rejected_calls": 4}, [])


@pytest.mark.any_dsh
def test_damage_is_named_and_what_comes_before_it_counts(log):
    log.write_bytes(log.read_bytes() + b"not zstd at all")
    report = scan(log)
    assert counts(report) == COUNTS
    assert report["damaged"] == [{"path": str(log), "cause": "its compressed data is damaged"}]


@pytest.mark.any_dsh
def test_no_damage_before_the_last_frame_passes_for_a_torn_end(log):
    whole, text = log.read_bytes(), plain_text(log)
    last_frame = whole.rindex(whole[:4])
    for index in range(last_frame - 1500, last_frame):
        damaged = bytearray(whole)
        damaged[index] ^= 0x7F
        with suppress(LogError):
            assert b"".join(read_blocks(partial(io.BytesIO, damaged))) == text, index


@pytest.mark.any_dsh
def test_a_renamed_copy_behind_a_linked_folder(log):
    log.rename(log.with_name("session (1).jsonl.zstd"))
    (log.parent / "links").mkdir()
    (log.parent / "links" / "up").symlink_to(log.parent)
    assert counts(scan(log.parent / "links")) == COUNTS


@pytest.mark.any_dsh
def test_a_log_saved_by_a_windows_editor(log):
    log.write_bytes(b"\xef\xbb\xbf" + plain_text(log).replace(b"\n", b"\r\n"))
    assert counts(scan(log)) == COUNTS


@pytest.mark.any_dsh
def test_an_unreadable_or_newer_log_is_named_and_skipped(log):
    (junk := log.with_name("session.v1.jsonl")).write_bytes(b"\xff\x00junk")
    (newer := log.with_name("session.v9.jsonl")).write_text('{"type":"session","version":9}\n')
    assert counts(scan(log.parent)) == COUNTS
    said = cli("scan", log.parent).words
    assert f"Skipped {junk}: it does not start with a DSH session header" in said
    assert f"Skipped {newer}: its format, 9, is newer" in said


@pytest.mark.any_dsh
def test_the_progress_bar_is_for_terminals_only(log):
    assert cli("scan", log).stderr == ""
    assert "Reading logs" in on_a_terminal("scan", log)


@pytest.mark.any_dsh
def test_an_export_is_read_without_unpacking_it(log):
    with zipfile.ZipFile(log.with_name("export.zip"), "w", zipfile.ZIP_DEFLATED) as export:
        export.writestr("session.jsonl", plain_text(log))
        export.write(FORMAT_0, "subagents/saved/session.jsonl")
        export.writestr("media/session.png", "")
        export.writestr("../session.jsonl", b"{" * (65 << 20))
    log.unlink()
    for path in (export.filename, log.parent):
        report = scan(path)
        assert counts(report) == {"sessions": 2, "tool_calls": 9, "rejected_calls": 6}
        assert [skipped["cause"] for skipped in report["skipped"]] == [
            "it has a line of over 64 MB"
        ]
    assert [path.name for path in log.parent.iterdir()] == ["export.zip"]


@pytest.mark.any_dsh
def test_an_early_log_with_flat_results(tmp_path):
    events = list(map(json.loads, FORMAT_0.read_bytes().splitlines()))
    for data in (event["data"] for event in events if event["type"] == "tool/result"):
        [block] = data.pop("message")["content"]
        data.update(callId=block["toolCallId"], content=block["content"], isError=block["isError"])
    (log := tmp_path / "session.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in events))
    assert scan(log) == scan(FORMAT_0)
    assert scan(log)["by_session"] == {"saved": 1}


@pytest.mark.any_dsh
def test_since_and_until_split_the_calls(log):
    events = map(json.loads, plain_text(log).splitlines())
    last = max(event["time"] for event in events if event["type"] == "tool/call")
    moment = datetime.fromtimestamp((last - 0.5) / 1000, UTC).isoformat()
    assert counts(scan(log, "--since", moment)) == dict.fromkeys(COUNTS, 1)
    assert list(counts(scan(log, "--until", moment)).values()) == [1, 7, 4]
    assert counts(scan(log, "--until", "1970-01-01")) == dict.fromkeys(COUNTS, 0)


@pytest.mark.any_dsh
@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"hello", "a DSH session header"), (b"PK torn", "ZIP cannot be read"), (None, "No session")],
)
def test_it_fails_when_no_named_path_can_be_read(tmp_path, content, cause):
    (path := tmp_path / "named").write_bytes(content) if content else (path := tmp_path)
    done = cli("scan", path, check=False)
    assert (done.returncode, cause in done.words) == (1, True)
    assert "nothing" not in done.words


@pytest.mark.any_dsh
def test_it_says_that_it_cannot_read_sessions_in_sqlite(tmp_path):
    assert cli("scan", "--dsh-home", tmp_path).words.endswith("elsewhere, name their folder.")
    (folder := tmp_path / "sessions" / ".segments").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "sessions.sqlite")) as database:
        database.execute("CREATE TABLE sessions (id)")
    assert cli("scan", "--dsh-home", tmp_path).words.endswith("which retry-noop cannot read.")
