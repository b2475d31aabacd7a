import subprocess

import pytest

from retry_noop import dsh_patch
from retry_noop._policy.rules import RULES

from ..guest import Guest
from ..harness import RUN_CODE_ROWS, Dsh
from ..processes import eventually


@pytest.fixture(autouse=True, scope="session")
def _every_test_here_boots_dsh(warm_dsh):
    pass


@pytest.fixture(scope="session")
def started(tmp_path_factory, warm_dsh):
    """Starts a DSH that tests share, and hands it to each as good as new."""
    running = {}

    def get(*patches, **options):
        if (key := repr((patches, options))) not in running:
            running[key] = Dsh(tmp_path_factory.mktemp("dsh")).start(*patches, logs=True, **options)
            if patches and "rows" not in options:
                running[key].slash()  # A call waits only briefly for a record from a cold worker.
        return running[key].reset()

    yield get
    for dsh in running.values():
        dsh.stop()


@pytest.fixture(scope="session")
def _host(tmp_path_factory, warm_dsh):
    host = Guest(tmp_path_factory.mktemp("host")).boot()
    yield host
    host.shut_down()


@pytest.fixture
def guest(_host, tmp_path):
    """Like `dsh`, for a test that needs a plugin of its own but no boot."""
    yield _host.lend(tmp_path)
    _host.stop()
    eventually(lambda: not _host.worker_processes())


@pytest.fixture
def everything(started):
    """With every rule on, and the stand-in tools listed."""
    return started(dsh_patch(RULES, tools="+act,+echo,+meet"))


@pytest.fixture
def coding(started):
    """With `run_code` in place of the other tools."""
    return started(dsh_patch("+blank-justification"), rows=RUN_CODE_ROWS)


@pytest.fixture
def project(dsh, outside):
    """Like `dsh`, with a workspace where people keep one: not in /tmp, which the sandbox hides."""
    dsh.workspace = outside / "project"
    dsh.workspace.mkdir()
    return dsh


@pytest.fixture
def small_disk(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=256k,nr_inodes=50", "tmpfs", home], check=True
    )
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)
