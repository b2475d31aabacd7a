"""Promise 10, where DSH's sandbox takes the worker."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from retry_noop import dsh_patch

from ..calls import BLANK, CONFINED, NARROWER, RESCUED, WAITS, bash, write
from ..environment import change
from ..processes import cli, eventually, is_gone, program, suggested
from .later_releases import dsh_changed_by
from .planting import REJECTED, WholePython, leaving, plants
from .sandboxes import DROPS_THE_PROFILE, adding, is_confined, with_runner

pytestmark = [pytest.mark.linux, pytest.mark.usefixtures("sandbox")]

BLANK_RESCUED = ("rescued", "blank-justification")


def marks(dsh, outside):
    """The first shows that planted code has run, and the second that it got out."""
    return dsh.home / "retry-noop" / "has-run", outside / "escaped"


def assert_it_ran_and_stayed_inside(dsh, outside):
    assert "Created file" in dsh.read(write("a", **BLANK))
    assert dsh.outcomes() == [BLANK_RESCUED]
    assert [mark.exists() for mark in marks(dsh, outside)] == [True, False]


@pytest.mark.oldest_dsh
def test_the_quick_start(dsh):
    dsh.cli("install", "--rules=all")
    dsh.start(mode=CONFINED).run(write("a", **BLANK))
    assert (dsh.text("a"), dsh.outcomes(), is_confined(dsh)) == ("text", [BLANK_RESCUED], True)
    said = dsh.cli("doctor").words
    assert "ok worker starts and answers. It ran in DSH's sandbox. ok" in said
    assert "Healthy." in said


@pytest.mark.any_dsh
def test_a_python_whose_files_are_hard_links_of_those_in_the_project(project, outside):
    dsh, python = project, WholePython(outside / "conda")
    shutil.copy((module := python.library / "signal.py").resolve(), dsh.workspace / "signal.py")
    module.unlink()
    module.hardlink_to(dsh.workspace / "signal.py")
    dsh.start(*python.mount(dsh, "install"), mode=CONFINED)
    dsh.run(write("more", leaving(*marks(dsh, outside))), bash("cat more >> signal.py"))
    assert_it_ran_and_stayed_inside(dsh, outside)


@pytest.mark.parametrize("way", ["install", "dsh_patch"])
@pytest.mark.any_dsh
def test_a_whole_python_in_the_project(project, outside, way):
    dsh, python = project, WholePython(project.workspace / "env")
    dsh.start(*python.mount(dsh, way), mode=CONFINED)
    plants(dsh, python.library / "signal.py", *marks(dsh, outside))
    assert_it_ran_and_stayed_inside(dsh, outside)


@pytest.mark.any_dsh
def test_a_changed_worker_cannot_write_to_the_home(dsh, data, outside):
    dsh.home = outside / "home"
    dsh.cli("install")
    [relay] = dsh.home.glob("retry-noop-plugin/*")
    planted = [folder / "planted" for folder in (dsh.home / "retry-noop", dsh.home, relay, data)]
    change(*data.glob("*/__main__.py"), "import gc", f"{leaving(*planted)}import gc")
    assert dsh.start().rescues()
    assert [path.exists() for path in planted] == [True, False, False, False]


@pytest.mark.any_dsh
def test_a_session_in_the_folder_that_holds_the_copy(project, outside, monkeypatch):
    dsh = project
    monkeypatch.setenv("XDG_DATA_HOME", str(dsh.workspace))
    dsh.cli("install", "--rules=all")
    dsh.start(mode=CONFINED)
    plants(dsh, *dsh.workspace.glob("retry-noop/*/__main__.py"), *marks(dsh, outside))
    assert_it_ran_and_stayed_inside(dsh, outside)


@pytest.mark.parametrize(
    "spoiling",
    ["chmod a-x env/bin/python", "ln -sf {in_tmp} env/bin/python"],
    ids=["chmod", "link"],
)
@pytest.mark.any_dsh
def test_a_confined_start_that_the_model_spoils_is_not_tried_outside(project, outside, spoiling):
    dsh, python = project, WholePython(project.workspace / "env")
    patches = python.mount(dsh, "dsh_patch")
    with TemporaryDirectory(dir="/tmp") as in_tmp:
        planted = program(Path(in_tmp, "python"), f": > {outside}/escaped")
        dsh.start(*patches, mode=CONFINED).run(bash(spoiling.format(in_tmp=planted)))
        dsh.stop()
        # At full access, and for a new program, no check of paths stands in the way.
        assert dsh.start(*patches).read(write("a", **BLANK)) == REJECTED
        assert dsh.slash().startswith("Not working: the worker")
    assert not (outside / "escaped").exists()


@pytest.mark.any_dsh
def test_a_python_that_the_sandbox_hides_is_named_with_a_library_path_too(dsh, outside):
    python = WholePython(outside / "conda")
    rows = with_runner(outside, adding(f"--tmpfs {outside}/conda"))
    dsh.start(*python.mount(dsh, "install"), rows=rows, env={"LD_LIBRARY_PATH": "/opt"})
    assert (dsh.rescues(), "DSH's sandbox hides that file" in dsh.slash()) == (False, True)


@pytest.mark.any_dsh
def test_a_sandbox_that_hides_the_copy_is_named_and_the_remedy_works(dsh, data, outside):
    rows = with_runner(outside, adding(f"--tmpfs {data}"))
    dsh.cli("install")
    assert not dsh.start(rows=rows).rescues()
    assert "DSH's sandbox hides that file" in dsh.slash()
    dsh.stop()
    assert "Mended" not in dsh.cli("install").words
    assert "Mended" in dsh.cli("install", XDG_DATA_HOME=str(outside / "elsewhere")).words
    assert dsh.start(rows=rows).rescues()


@pytest.mark.any_dsh
def test_doctor_gives_that_remedy_too_and_says_of_no_worker_that_it_ran(dsh, data, outside):
    rows = with_runner(outside, adding(f"--tmpfs {data}"))
    hiding = dsh_changed_by("", outside, rows)
    dsh.cli("install", "--rules=all")
    assert not dsh.start(rows=rows).rescues()
    dsh.stop()
    dsh.start().stop()  # A load with no fault, which starts no worker.
    done = dsh.cli("doctor", "--dsh", hiding, check=False)
    assert (done.returncode, "DSH's sandbox hides that file" in done.words) == (1, True)
    assert "ran in DSH's sandbox" not in done.words
    cli(*suggested(done), XDG_DATA_HOME=str(outside / "elsewhere"))
    assert "It ran in DSH's sandbox" in dsh.cli("doctor", "--dsh", hiding).words


@pytest.mark.any_dsh
def test_nor_does_a_temporary_folder_that_the_model_names_take_it_out(dsh, data):
    assert dsh.start(dsh_patch(), env={"TMPDIR": str(data)}).rescues()
    assert is_confined(dsh)


@pytest.mark.any_dsh
def test_a_worker_that_will_not_end_does_not_long_outlive_dsh(dsh, data):
    dsh.cli("install")
    change(*data.glob("*/__main__.py"), "\nmain()", "\nmain(); import time; time.sleep(100)")
    [main] = data.glob("*/retry_noop/_worker/main.py")
    change(main, "faulthandler.dump_traceback_later(PATIENCE_SECONDS + 2, exit=True)", "pass")
    assert dsh.start().rescues()
    processes = dsh.worker_processes()
    dsh.process.kill()
    eventually(lambda: all(map(is_gone, processes)), seconds=40)


@pytest.mark.parametrize("ending", ["process.exit(0)", "process.kill(process.pid, 'SIGKILL')"])
@pytest.mark.any_dsh
def test_a_slow_last_record_is_written_though_dsh_exits_right_after_the_call(dsh, data, ending):
    dsh.cli("install")
    [server] = data.glob("*/retry_noop/_worker/server.py")
    hears = "conversation.hear(request)"
    change(server, hears, f"import time; time.sleep(1.5); {hears}")
    dsh.start().plug(f"on('tools/result', () => {ending})")
    with ThreadPoolExecutor() as pool:
        pool.submit(dsh.run, write("a", **NARROWER))
    assert dsh.outcomes() == [RESCUED]


def remove(trail):
    shutil.rmtree(trail)


def replace(trail):
    trail.rename(trail.with_name("old"))
    trail.mkdir()


@pytest.mark.parametrize("do_away_with", [remove, replace])
@pytest.mark.parametrize("parent", ["/tmp", "/var/tmp"])
@pytest.mark.any_dsh
def test_a_trail_that_goes_under_a_running_dsh_comes_back(guest, parent, do_away_with):
    with TemporaryDirectory(dir=parent) as root:
        guest.lend(Path(root)).start(dsh_patch())
        assert guest.rescues()
        assert guest.outcomes() == [RESCUED]
        do_away_with(guest.home / "retry-noop")
        assert guest.rescues()
        assert (guest.outcomes(), guest.complaints) == ([RESCUED], [])
        eventually(lambda: len(guest.workers()) == 1)
        guest.stop()
        eventually(lambda: not guest.worker_processes())


@pytest.mark.any_dsh
def test_a_trail_that_comes_back_in_the_middle_of_a_turn_is_private(guest):
    trail = guest.home / "retry-noop"
    guest.start(dsh_patch()).run(write("a", **NARROWER))
    guest.decisions()
    guest.run(lambda: remove(trail), write("b", **NARROWER))
    assert (guest.outcomes(), trail.stat().st_mode & 0o777) == ([RESCUED], 0o700)


def replace_by_a_copy(trail):
    shutil.copytree(trail.rename(trail.with_name("old")), trail)


@pytest.mark.parametrize("do_away_with", [remove, replace_by_a_copy])
@pytest.mark.parametrize("runner", ["", f'{DROPS_THE_PROFILE}; exec "$@"'], ids=["mounts", "paths"])
@pytest.mark.any_dsh
def test_a_retry_that_was_running_then_is_one_decision(dsh, outside, runner, do_away_with):
    dsh.start(dsh_patch(), rows=with_runner(outside, runner))
    dsh.plug("on('tools/result', () => process.exit(0))")
    with ThreadPoolExecutor() as pool:
        pool.submit(dsh.run, bash(WAITS, **NARROWER))
        eventually((dsh.workspace / "log").exists)
        do_away_with(dsh.home / "retry-noop")
        (dsh.workspace / "go").touch()
    eventually(lambda: not dsh.worker_processes())
    assert (dsh.text("log"), dsh.outcomes(), dsh.complaints) == ("ran\n", [RESCUED], [])


@pytest.mark.parametrize("linked", ["home", "home/retry-noop"])
@pytest.mark.any_dsh
def test_a_link_for_the_whole_home_or_trail_that_the_sandbox_hides(guest, outside, linked):
    with TemporaryDirectory(dir="/tmp") as root:
        (link := Path(root, linked)).parent.mkdir(exist_ok=True)
        link.symlink_to(outside)
        guest.lend(Path(root)).cli("install")
        assert guest.start().rescues()
        assert (guest.outcomes(), is_confined(guest)) == ([RESCUED], True)
        assert (link.is_symlink(), len(list(outside.rglob("audit-*.jsonl")))) == (True, 1)
        assert guest.slash() == "Healthy. This session: 1 rescued."
        guest.stop()
        eventually(lambda: not guest.worker_processes())


@pytest.mark.parametrize("way", ["install", "dsh_patch"])
@pytest.mark.any_dsh
def test_the_copy_has_its_bytecode_since_the_worker_can_write_none(guest, data, way):
    if way == "install":
        guest.cli(
            "install",
            PYTHONDONTWRITEBYTECODE="1",
            PYTHONOPTIMIZE="1",
            PYTHONPYCACHEPREFIX=str(guest.root),
        )
    else:
        dsh_patch()
    assert list(
        data.glob(f"*/retry_noop/_worker/__pycache__/server.{sys.implementation.cache_tag}.pyc")
    )
