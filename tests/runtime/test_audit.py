"""`audit`, on trails and logs that the real runtime writes."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from .. import zstd
from ..calls import (
    CONFINED,
    NARROWER,
    UNEXPLAINED,
    WAITS,
    bash,
    edit,
    in_code,
    run_code,
    write,
)
from ..harness import Dsh
from ..logs import note_load
from ..processes import cli, eventually, json_lines
from ..records import store

HOSTILE = "echo '[red]\x1b[2J\u202e'\n# 第二行"


def summaries(home, *flags):
    lines = json_lines(cli("audit", "--calls", "--json", "--dsh-home", home, *flags))
    return [line["summary"] for line in lines]


def with_one_id(*calls):
    return [Call(call.tool, call.arguments, "call_0") for call in calls]


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    dsh = Dsh(tmp_path_factory.mktemp("used")).start(dsh_patch(), lean=False)
    dsh.run(
        bash(HOSTILE, **NARROWER),
        write("a.txt", "secret", command="a decoy", **NARROWER),
        edit("missing.txt", "a", "b", **NARROWER),
        bash("echo declined", justification="Why not."),
    )
    dsh.session_id = "nightly/2 b"
    dsh.switch_to(CONFINED)
    dsh.run(write("b.txt", **UNEXPLAINED))
    dsh.stop()
    return dsh


@pytest.mark.oldest_dsh
def test_calls_shows_each_command_or_path_and_the_trail_holds_none(used):
    assert summaries(used.home) == [HOSTILE, "a.txt", "missing.txt", "echo declined", "b.txt"]
    assert summaries(used.home, "--outcome=narrower", "--last=2") == ["a.txt", "missing.txt"]
    said = used.cli("audit", "--calls").stdout
    assert "  > echo '[red]\\x1b[2J\\u202e'\\n# 第二行\n" in said
    assert "".join(said.splitlines()).isprintable()
    assert b"echo" not in (used.home / "retry-noop" / "audit-000001.jsonl").read_bytes()


@pytest.mark.any_dsh
def test_read_trail_yields_what_audit_prints(used):
    assert msgspec.to_builtins(used.decisions()) == json_lines(used.cli("audit", "--json"))


@pytest.mark.any_dsh
def test_counts_and_a_gate_for_ci(used):
    assert json_lines(used.cli("audit", "--json", "--by=tool")) == [
        {"tool": "bash", "rescued": 1, "failed": 0, "declined": 1, "interrupted": 0, "accepted": 0},
        {
            "tool": "write",
            "rescued": 1,
            "failed": 0,
            "declined": 1,
            "interrupted": 0,
            "accepted": 0,
        },
        {"tool": "edit", "rescued": 0, "failed": 1, "declined": 0, "interrupted": 0, "accepted": 0},
    ]
    assert used.cli("audit", "--fail-on=narrower", check=False).returncode == 1
    assert used.cli("audit", "--fail-on=narrower", "--session=nightly").returncode == 0


@pytest.mark.any_dsh
def test_someone_who_uses_dsh_patch_is_not_told_to_install(used):
    for command, rules in [
        ("audit", "same-mode,narrower-mode,lone-justification"),
        ("scan", "all"),
    ]:
        said = used.cli(command).words
        assert said.endswith(f'dsh_patch(rules="{rules},unexplained-request")')
        assert "retry-noop install" not in said


@pytest.mark.any_dsh
def test_a_copied_home_whose_log_is_gone_or_cut_short(used, tmp_path):
    for part in ("retry-noop", "sessions"):
        shutil.copytree(used.home / part, tmp_path / part)
    second, first = sorted(tmp_path.rglob("*.zstd"), key=lambda log: "session-" in log.parent.name)
    second.unlink()
    text = zstd.decompress(first.read_bytes())
    first.write_bytes(zstd.compress(text[: text.index(b"missing.txt")]))
    assert summaries(tmp_path) == [HOSTILE, "a.txt", None, None, None]
    assert cli("audit", "--calls", "--dsh-home", tmp_path).words.count("not in the session's") == 3
    assert summaries(tmp_path, "--dsh-home", used.home, "--last=2") == [None, "b.txt"]


@pytest.mark.parametrize(("flags", "count"), [([], 2), (["--last=1"], 1), (["--tool=edit"], 1)])
@pytest.mark.any_dsh
def test_each_needed_log_is_read_once_and_no_other(used, tmp_path, flags, count):
    # The diagnosis opens only the logs that have changed since the last load began.
    home = shutil.copytree(used.home / "sessions", tmp_path / "sessions").parent
    shutil.copytree(used.home / "retry-noop", home / "retry-noop")
    note_load(home, {"sdk": True})
    for log in home.rglob("*.zstd"):
        os.utime(log, (1e9, 1e9))
    code = """import sys
sys.addaudithook(lambda e, a: e == 'open' and str(a[0]).endswith('.zstd') and print(a[0]))
import retry_noop.__main__"""
    command = [sys.executable, "-c", code, "audit", "--calls", "--dsh-home", home, *flags]
    opened = [line for line in subprocess.check_output(command).split() if line.endswith(b".zstd")]
    assert len(opened) == len(set(opened)) == count


@pytest.mark.any_dsh
def test_a_gateway_that_gives_every_call_one_id(everything):
    calls = [bash(f"echo {n}", **(NARROWER if n % 3 else {})) for n in range(9)]
    everything.run(*with_one_id(*calls[:5]))
    everything.run(*with_one_id(*calls[5:]))
    everything.run(with_one_id(write("a", **NARROWER), write("b", **NARROWER)))
    everything.run()
    *alone, first, second = summaries(everything.home)
    assert alone == [f"echo {n}" for n in range(9) if n % 3]
    assert (first or "a", second or "b") == ("a", "b")


@pytest.mark.any_dsh
def test_calls_with_one_id_at_one_time_cannot_be_told_apart(everything):
    setup = """tool('act', async (args) => (await sleep(50), rejectEscalation(args)),
        { isConcurrencySafe: () => true })"""
    calls = [Call("act", {"cmd": name, **NARROWER}) for name in "abc"]
    everything.plug(setup).run(calls[2], with_one_id(*calls[:2]))
    everything.run()
    assert summaries(everything.home) == ["c", None, None]


@pytest.mark.any_dsh
def test_a_late_record_and_a_cut_log_do_not_get_the_summary_of_another_call(dsh):
    dsh.start(dsh_patch(tools="bash,apply_patch"), lean=False)
    dsh.plug("tool('apply_patch', (args) => rejectEscalation(args))")
    fields = {**NARROWER, "justification": "*** Delete File: a decoy"}
    dsh.run(Call("apply_patch", {"input": "*** Begin Patch\n*** Add File: a\n+", **fields}))
    [worker] = dsh.workers()
    dsh.plug(f"""guard((exec) => {{ if (exec.arguments.command !== 'echo 1') return
        process.kill({worker.pid}, 'SIGSTOP')
        setTimeout(() => process.kill({worker.pid}, 'SIGCONT'), 1500) }})""")
    dsh.run(*with_one_id(*(bash(f"echo {n}", justification="Why not.") for n in (1, 2))))
    dsh.stop()
    assert summaries(dsh.home) == ["a", "echo 1", "echo 2"]

    [log] = dsh.home.rglob("*.zstd")
    lines = zstd.decompress(log.read_bytes()).splitlines(keepends=True)
    cut = next(n for n, line in enumerate(lines) if b'"tool/call"' in line and b'"call_0"' in line)
    log.write_bytes(zstd.compress(b"".join(lines[: cut + 1])))
    store(dsh.home, msgspec.structs.replace(dsh.decisions()[-1], id="new", outcome="started"))
    assert summaries(dsh.home) == ["a", None, None, None]


@pytest.mark.oldest_dsh
def test_calls_inside_run_code(coding):
    def program(*names):
        return run_code("\n".join(f"await {in_code(write(name, **NARROWER))}" for name in names))

    coding.run(*with_one_id(program("a", "b"), program("c")))
    coding.run()
    assert summaries(coding.home) == ["a", "b", "c"]


@pytest.mark.parametrize("tool", ["subagent", "subagent_fork"])
def test_a_subagents_call_with_its_parents_id(everything, tool):
    parent, child = with_one_id(bash("echo parent", **NARROWER), bash("echo child", **NARROWER))
    everything.run(parent)
    everything.run(Call(tool, {"description": "d", "prompt": everything.script(child)}))
    eventually(lambda: len(everything.decisions()) == 2)
    everything.run()
    eventually(lambda: summaries(everything.home) == ["echo parent", "echo child"])


@pytest.mark.oldest_dsh
def test_a_retry_that_a_kill_cut_off_keeps_its_command_when_the_session_is_resumed(dsh):
    first, cut_off, later = with_one_id(*(bash(c, **NARROWER) for c in ("ls", WAITS, "pwd")))
    saved = dsh.start(dsh_patch(), lean=False).session_id
    with ThreadPoolExecutor() as pool:
        pool.submit(dsh.run, first, cut_off)
        eventually((dsh.workspace / "log").exists)
        dsh.process.kill()
        (dsh.workspace / "go").touch()
    dsh.stop()
    dsh.start(dsh_patch(), lean=False).resume(saved, later)
    dsh.stop()
    assert [record.outcome for record in dsh.decisions()] == ["rescued", "interrupted", "rescued"]
    assert summaries(dsh.home) == ["ls", WAITS, "pwd"]


@pytest.mark.any_dsh
def test_a_retry_is_interrupted_once_dsh_has_gone_and_not_before(dsh):
    dsh.start(dsh_patch(), logs=True)
    with ThreadPoolExecutor() as pool:
        pool.submit(dsh.run, bash(WAITS, **NARROWER))
        eventually((dsh.workspace / "log").exists)
        running = dsh.cli("audit", "--json", "--fail-on=interrupted", check=False)
        for process in [*dsh.workers(), dsh.process]:
            process.kill()
        (dsh.workspace / "go").touch()
    assert (running.returncode, running.stdout) == (0, "")
    assert "Still running" in running.stderr
    assert eventually(dsh.outcomes) == [("interrupted", "no-end-record")]
    assert summaries(dsh.home) == [WAITS]
