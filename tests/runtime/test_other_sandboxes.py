"""Promises 6 and 10 beside any sandbox: the worker is confined if, and only if, that serves it."""

import shutil
import subprocess

import pytest

from retry_noop import dsh_patch

from ..calls import BLANK, RESCUED, write
from ..processes import eventually
from .sandboxes import (
    CANNOT_START,
    DROPS_THE_PROFILE,
    WITHOUT_DSHS_OWN,
    adding,
    is_confined,
    provider_that,
    with_runner,
)

pytestmark = [pytest.mark.linux, pytest.mark.usefixtures("sandbox")]

SYSTEM = " ".join(f"--ro-bind-try /{name} /{name}" for name in ("usr", "bin", "lib", "lib64"))
THROWS_WRITES_AWAY = adding('--tmpfs "$workspace"')
UNFIT_RUNNERS = {
    "throws writes away": THROWS_WRITES_AWAY,
    "keeps writes back until the end": f"""copy=$(mktemp -d); cp -a "$workspace/." "$copy"
        {adding('--bind "$copy" "$workspace"')}
        bwrap "$@"; cp -a "$copy/." "$workspace"; rm -r "$copy"; exit""",
    "is a guest": f'{DROPS_THE_PROFILE}; exec bwrap {SYSTEM} --bind "$workspace" /work -- "$@"',
    "passes no input": 'exec bwrap "$@" </dev/null',
}
REFUSES_THE_HOME = provider_that(
    "if (policy.workspaceRoot.startsWith(process.env.DSH_HOME)) throw new Error('protected')"
)


def assert_the_quick_start_works(dsh, expects_confined, **options):
    dsh.cli("install", "--rules=all")
    dsh.start(**options).run(write("a", **BLANK))
    assert (dsh.text("a"), dsh.outcomes()) == ("text", [("rescued", "blank-justification")])
    assert (is_confined(dsh), dsh.complaints) == (expects_confined, [])
    assert "Healthy" in dsh.cli("audit").words


@pytest.mark.parametrize("habit", UNFIT_RUNNERS)
@pytest.mark.any_dsh
def test_a_runner_that_cannot_serve_the_worker(dsh, outside, habit):
    assert_the_quick_start_works(dsh, False, rows=with_runner(outside, UNFIT_RUNNERS[habit]))


@pytest.mark.oldest_dsh
def test_a_provider_that_refuses_the_home(dsh):
    assert_the_quick_start_works(dsh, False, setup=REFUSES_THE_HOME)
    assert list(dsh.home.glob("*trial*")) == []


@pytest.mark.parametrize(
    "provides",
    [
        "ctx.provide('sandbox', new (class { static inject = ['ssh']; confine = confine })())",
        "ctx.provide('ssh', {}); ctx.provide('sandbox', { confine })",
    ],
    ids=["it needs ssh", "beside ssh"],
)
@pytest.mark.any_dsh
def test_a_provider_on_another_machine_is_not_asked(dsh, provides):
    setup = f"const confine = (argv) => (note(argv), {{ argv, enforcement: 'full' }}); {provides}"
    assert_the_quick_start_works(dsh, False, rows=WITHOUT_DSHS_OWN, setup=setup)
    assert dsh.notes == []


def test_dshs_own_is_asked_beside_ssh(dsh):
    assert_the_quick_start_works(dsh, True, setup="ctx.provide('ssh', {})")


@pytest.mark.any_dsh
def test_a_provider_that_is_slow_once(dsh):
    slow = "if (!globalThis.wasSlow) { note(globalThis.wasSlow = true); await sleep(9000) }"
    assert_the_quick_start_works(dsh, True, setup=provider_that(slow))
    assert dsh.notes == [True]


@pytest.mark.any_dsh
def test_the_trial_gets_the_workers_folder_and_environment_and_no_more(dsh, outside):
    (dsh.workspace / ".env").write_text("LC_ALL=de_DE.UTF-8\nFROM_DOTENV=1\n")
    script = f'[ -d "$HOME" ] || exit 1; echo $(env | sort) >> {outside}/seen'
    assert_the_quick_start_works(dsh, True, rows=with_runner(outside, script))
    for_the_trial, for_the_worker = (outside / "seen").read_text().splitlines()
    assert for_the_trial == for_the_worker
    assert "PWD=/" in for_the_trial.split()
    assert [word for word in ("KEY", "LC_ALL", "DOTENV") if word in for_the_trial] == []


@pytest.mark.any_dsh
def test_a_setuid_bubblewrap_drops_the_library_path_and_the_worker_has_it(dsh, outside):
    rows = with_runner(outside, "unset LD_LIBRARY_PATH")
    assert_the_quick_start_works(dsh, True, rows=rows, env={"LD_LIBRARY_PATH": "/opt/my lib"})
    assert dsh.workers()[0].environ()["LD_LIBRARY_PATH"] == "/opt/my lib"


CAUSED_BY_A_MODEL = {
    "a shortage": "echo 'bwrap: Resource temporarily unavailable' >&2; echo Giving up >&2; exit 1",
    "a provider's shortage": None,
}


@pytest.mark.parametrize("failure", CAUSED_BY_A_MODEL.values(), ids=CAUSED_BY_A_MODEL)
@pytest.mark.any_dsh
def test_what_a_model_can_cause_is_no_answer(dsh, outside, failure):
    (is_short := outside / "is-short").touch()
    if failure:
        options = {"rows": with_runner(outside, f"if [ -e {is_short} ]; then {failure}; fi")}
    else:
        exists = f"process.getBuiltinModule('fs').existsSync('{is_short}')"
        options = {"setup": provider_that(f"if ({exists}) throw new Error('EMFILE')")}
    dsh.start(dsh_patch(), **options)
    assert (dsh.rescues(), dsh.workers()) == (False, [])
    assert "Wait until the machine is less busy" in dsh.slash()
    is_short.unlink()
    eventually(dsh.rescues)
    assert is_confined(dsh)


@pytest.mark.any_dsh
def test_a_load_that_has_confined_its_worker_never_starts_one_outside(dsh, outside):
    dsh.start(dsh_patch(), rows=with_runner(outside, f"[ ! -e {outside}/is-broken ] || exit 1"))
    assert (dsh.rescues(), dsh.outcomes()) == (True, [RESCUED])
    (outside / "is-broken").touch()
    dsh.workers()[0].kill()
    eventually(lambda: dsh.complaints)
    assert (dsh.rescues(), dsh.workers()) == (False, [])


TAKES_NO_ENTRY = """const fs = process.getBuiltinModule('fs')
    patch(fs, 'mkdtempSync', (make) => (prefix, ...more) => {
      if (prefix.startsWith(process.env.DSH_HOME)) throw new Error('EROFS')
      return make(prefix, ...more) })
    process.getBuiltinModule('module').syncBuiltinESMExports()"""


@pytest.mark.parametrize("can_start", [True, False])
@pytest.mark.any_dsh
def test_a_home_that_takes_no_new_entry(dsh, can_start):
    rows = [] if can_start else CANNOT_START
    assert_the_quick_start_works(dsh, can_start, rows=rows, setup=TAKES_NO_ENTRY)
    assert list(dsh.home.rglob("trial-*")) == []


@pytest.mark.any_dsh
def test_there_a_write_that_does_not_arrive_may_be_a_workers_doing(dsh, outside):
    rows = with_runner(outside, THROWS_WRITES_AWAY)
    dsh.start(dsh_patch(), rows=rows, setup=TAKES_NO_ENTRY)
    assert (dsh.rescues(), dsh.workers()) == (False, [])
    assert f"{dsh.home} takes no new folder" in dsh.slash()
    dsh.stop()
    assert dsh.start(dsh_patch(), rows=rows).rescues()


@pytest.mark.parametrize("lacks", ["room", "inodes"])
@pytest.mark.any_dsh
@pytest.mark.mounts
def test_a_full_disk_is_named_and_takes_no_worker_out(guest, small_disk, lacks):
    guest.start(dsh_patch())
    (filler := small_disk / "filler").mkdir()
    fills = "head -c 1M /dev/zero > all" if lacks == "room" else "touch $(seq 100)"
    subprocess.run(fills, shell=True, cwd=filler, capture_output=True)
    assert not guest.rescues()
    said = guest.slash()
    assert ("[trail-unwritable]" in said, "no space left" in said.lower()) == (True, True)
    shutil.rmtree(filler)
    assert (guest.rescues(), is_confined(guest)) == (True, True)
