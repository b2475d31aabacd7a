"""Promise 7: its faults cost nothing. The `dsh` fixture checks that no worker is left behind."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock

from retry_noop import dsh_patch
from retry_noop._health.setup import read_setup
from retry_noop._health.trial.wire import Call
from retry_noop._home import Home

from ..calls import NARROWER, REJECTED, RESCUED, WAITS, bash, write
from ..environment import change
from ..processes import eventually, is_gone, point_row_at

pytestmark = pytest.mark.usefixtures("sandbox")

KILLED = "exit code 137"


def reported_once(dsh, cause):
    eventually(lambda: dsh.complaints)
    dsh.run()  # Time for a second line to arrive.
    [complaint] = dsh.complaints
    assert cause in complaint


def with_worker_doing(dsh, data, code):
    """Start DSH with a worker that runs `code` first. Return what mends it."""
    dsh.cli("install")
    dsh.start()
    [entry] = data.glob("*/__main__.py")
    return change(entry, "\nmain()", f"\nimport signal; {code}\nmain()")


def kill_worker(dsh):
    [worker] = dsh.workers()
    worker.kill()
    eventually(lambda: is_gone(worker))


@pytest.mark.any_dsh
def test_the_interpreter_is_gone(guest):
    guest.cli("install")
    point_row_at(guest.home, python := str(guest.root / "python"))
    guest.start()
    assert not any(guest.rescues() for _ in range(3))
    reported_once(guest, "the worker cannot be started")
    assert guest.slash().startswith("Not working: the worker cannot be started")
    for words in ("[worker-missing]", f"retry-noop install --dsh-home {guest.home}\n"):
        assert words in guest.slash()
    assert python in guest.cli("audit").words


def test_the_installed_modules_are_deleted(dsh):
    dsh.cli("install")
    shutil.rmtree(dsh.home / "retry-noop-plugin")
    assert not dsh.start().rescues()
    assert "index.mjs is gone" in dsh.cli("doctor", "--dsh", "none", check=False).words


def test_the_entry_module_is_emptied(dsh):
    dsh.cli("install")
    next(dsh.home.glob("retry-noop-plugin/*/index.mjs")).write_text("")
    assert not dsh.start().rescues()
    assert "are damaged" in dsh.cli("doctor", "--dsh", "none", check=False).words


def test_an_installed_module_is_damaged(dsh):
    dsh.cli("install")
    next(dsh.home.glob("retry-noop-plugin/*/worker/pipe.mjs")).write_text("export {")
    assert not dsh.start().rescues()
    reported_once(dsh, "its relay cannot be loaded")
    assert "[modules-missing]" in dsh.cli("audit").words


def test_the_entry_module_is_cut_short(dsh):
    dsh.cli("install")
    entry = next(dsh.home.glob("retry-noop-plugin/*/index.mjs"))
    entry.write_bytes(entry.read_bytes()[:-10])
    assert not dsh.start().rescues()
    dsh.stop()
    dsh.cli("install")
    assert dsh.start().rescues()


@pytest.mark.any_dsh
def test_the_worker_is_killed_before_it_decides(guest, data):
    mend = with_worker_doing(guest, data, "input(); signal.raise_signal(signal.SIGKILL)")
    assert not guest.rescues()
    reported_once(guest, f"the worker ended ({KILLED})")
    # The call's record has started a second worker, which must die before the mend too.
    eventually(lambda: not guest.workers())
    mend()
    assert guest.rescues()
    assert guest.outcomes() == [RESCUED]


@pytest.mark.any_dsh
def test_the_worker_is_killed_during_a_retry(guest):
    guest.start(dsh_patch())
    with ThreadPoolExecutor() as pool:
        said = pool.submit(guest.read, bash(WAITS, **NARROWER))
        eventually((guest.workspace / "log").exists)
        kill_worker(guest)
        (guest.workspace / "go").touch()
    assert (said.result(), guest.text("log")) == ("done\n", "ran\n")
    reported_once(guest, KILLED)
    assert guest.rescues()
    assert guest.outcomes() == [("interrupted", "no-end-record"), RESCUED]


@pytest.mark.any_dsh
def test_the_worker_is_killed_after_a_retry(guest):
    assert guest.start(dsh_patch()).rescues()
    guest.slash()  # Once this is answered, the worker owes no reply.
    assert guest.outcomes() == [RESCUED]
    kill_worker(guest)
    reported_once(guest, KILLED)
    assert guest.rescues()
    assert "fault" not in guest.cli("audit", "--fail-on=fault").words.lower()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import time; time.sleep(600)", "did not answer in 8 s"),
        ("print('hello', flush=True)", 'printed "hello"'),
        ("""input(); print('{"id":99,"action":"reissue"}', flush=True)""", "in place of a reply"),
    ],
    ids=["hangs", "text", "another id"],
)
@pytest.mark.any_dsh
def test_the_worker_hangs_or_prints_garbage(guest, data, code, cause):
    mend = with_worker_doing(guest, data, code)
    assert not guest.rescues()
    reported_once(guest, cause)
    mend()
    eventually(guest.rescues)


@pytest.mark.any_dsh
def test_a_worker_that_hangs_on_the_last_record_delays_nothing_and_ends_after_dsh(dsh, environment):
    is_hanging = dsh.home / "retry-noop" / "is-hanging"
    hang = f"import time; open({str(is_hanging)!r}, 'w').close(); time.sleep(600)"
    environment.change("_worker/server.py", "conversation.hear(request)", hang)
    dsh.cli("install", python=environment.python)
    assert dsh.start().rescues()
    eventually(is_hanging.exists)
    # A call that had waited would have ended only when the relay gave up on the worker.
    assert dsh.complaints == []
    [worker] = dsh.workers()
    dsh.stop()
    eventually(lambda: is_gone(worker))


@pytest.mark.any_dsh
def test_a_worker_that_keeps_failing_brings_no_restart_storm(guest, data):
    starts = guest.home / "retry-noop" / "starts"
    mend = with_worker_doing(guest, data, f"print(1, file=open({str(starts)!r}, 'a')); 1 / 0")
    calls = [write("a", **NARROWER) for _ in range(40)]
    guest.run(calls)
    assert {guest.model.results[call.id] for call in calls} == {REJECTED}
    # A slow machine outlasts a few more of the pauses. With none, each call would start two.
    assert 2 <= len(starts.read_text().split()) <= 10
    reported_once(guest, "ZeroDivisionError")
    mend()
    eventually(guest.rescues)


@pytest.mark.parametrize(
    "cause",
    [
        "File exists",
        "is a link",
        "No such file",
    ],
)
@pytest.mark.any_dsh
def test_the_trail_is_unwritable(guest, cause):
    trail = guest.home / "retry-noop"
    if cause == "File exists":
        guest.home.mkdir()
        (obstacle := trail).touch()  # Permissions would not stop root.
    elif cause == "No such file":
        trail.mkdir(parents=True)
        (obstacle := trail / "audit-000001.jsonl").symlink_to("nowhere")
        (trail / "audit-000002.jsonl").touch()
    else:
        trail.mkdir(parents=True)
        (obstacle := trail / "audit-000001.jsonl").symlink_to(os.devnull)
    guest.start(dsh_patch()).plug("guard((exec) => void note(hasFields(exec)))")
    assert not any(guest.rescues() for _ in range(3))
    reported_once(guest, cause)
    assert guest.notes == [True] * 3
    assert guest.slash().startswith("Not working: the audit trail cannot be written")
    assert "[trail-unwritable]. Make room" in guest.slash()
    obstacle.unlink()
    assert guest.rescues()
    assert guest.outcomes() == [RESCUED]


FAILING = """import errno, fcntl, os
def failing(call):
    def unless_it_works(*arguments):
        if os.path.exists({flag!r}):
            raise OSError(errno.{number}, os.strerror(errno.{number}))
        return call(*arguments)
    return unless_it_works
{call} = failing({call})"""


@pytest.mark.parametrize(
    ("call", "number", "cause"),
    [
        ("os.fsync", "EIO", "cannot be synced to its disk (Input/output error)"),
        ("fcntl.flock", "ENOLCK", "has no file locks (No locks available)"),
        ("fcntl.flock", "ENOSYS", "has no file locks (Function not implemented)"),
    ],
)
@pytest.mark.linux
@pytest.mark.any_dsh
def test_a_disk_that_cannot_sync_or_lock(guest, data, outside, call, number, cause):
    flag = outside / "it fails"
    with_worker_doing(guest, data, FAILING.format(flag=str(flag), call=call, number=number))
    assert guest.rescues()
    assert guest.outcomes() == [RESCUED]
    flag.touch()
    assert not any(guest.rescues() for _ in range(3))
    assert guest.slash().startswith("Not working: the audit trail cannot be written")
    for step in (guest.run, guest.stop):
        step()
        said = guest.cli("audit", "--fail-on=narrower", check=False).words
        assert f"{cause}. Keep the DSH home on a local disk" in said
        assert ("is not working" in said, "found 1 narrower" in said) == (True, True)
        assert {outcome for outcome, _ in guest.outcomes()[1:]} <= {"declined"}
    flag.unlink()
    guest.home = guest.home.rename(guest.home.with_name("moved"))
    guest.cli("install")
    assert guest.start().rescues()
    assert "Healthy" in guest.cli("audit").words


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"same-mode"', '"same"', "unknown rule 'same'"),
        ("rules:", "rule:", "unknown setting 'rule'"),
        ("config:", "ignored:", '"python" in the retry-noop row must be an absolute path'),
    ],
)
@pytest.mark.any_dsh
def test_bad_settings_in_the_row(guest, old, new, cause):
    guest.cli("install")
    patch = guest.home / "cordis.patch.yml"
    patch.write_text(patch.read_text().replace(old, new))
    guest.start()
    assert not any(guest.rescues() for _ in range(3))
    reported_once(guest, cause)
    # That command would refuse such a row.
    assert ("Run: retry-noop install" in guest.slash()) == ("python" in cause)
    guest.stop()
    assert "Uninstalled" in guest.cli("uninstall").words


def cancelling(marker):
    return f"""
        let cancelled = false
        on('tools/execute', (exec, next) => {{
          if (!cancelled) {{
            cancelled = true
            untilExists({json.dumps(str(marker))}).then(() => exec.agent.cancel({{ kind: 'user' }}))
          }}
          return next()
        }})"""


def test_the_turn_is_cancelled_mid_retry(guest):
    guest.start(dsh_patch(), setup=cancelling(guest.workspace / "log"))
    guest.run(bash(WAITS, **NARROWER))
    assert guest.rescues()
    assert guest.text("log") == "ran\n"
    assert guest.outcomes() == [("interrupted", "cancelled"), RESCUED]
    eventually(lambda: {*guest.process.children(recursive=True)} == {*guest.worker_processes()})
    assert guest.complaints == []


@pytest.mark.any_dsh
def test_a_call_whose_forecast_got_no_answer_is_never_retried(guest, data):
    died = repr(str(guest.home / "retry-noop" / "died"))
    once = f"os.path.exists({died}) or sys.exit(open({died}, 'w'))"
    with_worker_doing(guest, data, f"import os; {once}")
    assert not guest.rescues()
    assert eventually(guest.outcomes) == [("declined", "gates-saw-fields")]
    assert guest.rescues()


@pytest.mark.any_dsh
def test_a_lock_that_is_never_released_is_named(guest):
    (trail := guest.home / "retry-noop").mkdir(parents=True)
    guest.start(dsh_patch())
    with FileLock(trail / "audit.lock"):
        assert not any(guest.rescues() for _ in range(3))
        reported_once(guest, "audit.lock locked")
    assert guest.rescues()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL", "SIGINT"])
@pytest.mark.any_dsh
def test_dsh_is_killed_mid_retry(dsh, name):
    number = signal.Signals[name]
    setup = """tool('stall', (args, { signal }) => {
        rejectEscalation(args); note('ran'); return sleep(1e6, '', { signal }) })"""
    dsh.start(dsh_patch(tools="stall"), setup=setup)
    with ThreadPoolExecutor() as pool:
        pool.submit(dsh.run, Call("stall", NARROWER))
        eventually(lambda: dsh.notes)
        [worker] = dsh.workers()
        for process in dsh.worker_processes() if number != signal.SIGKILL else ():
            process.send_signal(number)  # As a service manager does.
        dsh.process.send_signal(number)
    eventually(lambda: is_gone(worker))
    assert (dsh.outcomes(), dsh.complaints) == ([("interrupted", "cancelled")], [])


@pytest.mark.any_dsh
@pytest.mark.mounts
def test_a_disk_that_fills_up_during_a_retry(guest, small_disk):
    guest.start(dsh_patch())
    # To the end of a block, so that the next record needs a new one.
    pad = f"truncate -s %4096 {small_disk}/retry-noop/audit-000001.jsonl"
    guest.run(bash(f"{pad}; head -c 1M /dev/zero > {small_disk}/filler", **NARROWER))
    reported_once(guest, "No space left")
    assert not any(guest.rescues() for _ in range(3))
    reported_once(guest, "No space left")
    for command in ("audit", "scan"):
        assert "[trail-unwritable]" in guest.cli(command).words
    (small_disk / "filler").unlink()
    assert guest.outcomes() == [RESCUED]
    eventually(lambda: "It has worked since" in guest.cli("audit").words)
    [load] = read_setup(Home(guest.home)).loads
    assert [(fault.code, bool(fault.ended)) for fault in load.faults] == [
        ("trail-unwritable", True)
    ]


STRIP = "const { sandbox_permissions, justification, ...rest } = exec.arguments"
OTHER_FIXES = {
    "strips in a gate": ("pre-execute", "exec.arguments = rest; return next()"),
    "strips in a wrapper": ("execute", "exec.arguments = rest; return next()"),
    "calls next again": (
        "execute",
        "const first = await next(); if (!first.isError) return first;"
        "exec.arguments = rest; return next()",
    ),
    "reissues": (
        "execute",
        "const first = await next();"
        "return first.isError ? ctx.tools.execute({ ...exec, arguments: rest }) : first",
    ),
}


@pytest.mark.parametrize("fix", OTHER_FIXES)
def test_another_fix_is_mounted_beside_it(everything, fix):
    stage, body = OTHER_FIXES[fix]
    dsh = everything
    for insists_on_going_first in ("false", "true"):
        dsh.js(f"""
            const listen = (prepend) => ctx.on('tools/{stage}', async (exec, next) => {{
              if (!hasFields(exec)) return next()
              {STRIP}; {body}
            }}, {{ prepend }})
            let unlisten = listen(false)
            const unguard = ctx.tools.guard(() => {{
              if ({insists_on_going_first}) {{ unlisten(); unlisten = listen(true) }}
            }})
            globalThis.removeFix = () => {{ unguard(); unlisten() }}""")
        assert dsh.rescues()
        dsh.js("removeFix()")
    assert dsh.rescues()
    assert dsh.outcomes() == [RESCUED] * 3
    assert dsh.complaints == []


@pytest.mark.any_dsh
def test_the_worker_imports_nothing_from_the_workspace_and_gets_no_keys(dsh):
    for module in ("retry_noop", "tenacity", "sitecustomize"):
        (dsh.workspace / f"{module}.py").write_text("raise SystemExit('from the workspace')")
    (dsh.workspace / ".env").write_text("FROM_DOTENV=SECRET\n")
    dsh.start(dsh_patch(), env={"PYTHONPATH": str(dsh.workspace), "OPENAI_API_KEY": "SECRET"})
    assert dsh.rescues()
    [worker] = dsh.workers()
    assert not {"SECRET", "scripted"} & set(worker.environ().values())
    assert not Path(worker.cwd()).is_relative_to(dsh.workspace)


@pytest.mark.linux
@pytest.mark.any_dsh
def test_a_large_write_is_rescued_without_crossing_the_pipe(guest):
    assert guest.start(dsh_patch()).rescues()
    [worker] = guest.workers()
    before = worker.io_counters().read_chars
    guest.run(write("big", "x" * 1_000_000, **{**NARROWER, "justification": "y" * 100_000}))
    assert guest.outcomes() == [RESCUED] * 2
    assert (guest.workspace / "big").stat().st_size == 1_000_000
    assert worker.io_counters().read_chars - before < 10_000
