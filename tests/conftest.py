import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from .environment import Environment
from .harness import DSH_VERSION, Dsh, eventually

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=300)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    # DSH unpacks native libraries at its first boot, and two first boots at once tear them.
    if not hasattr(session.config, "workerinput"):
        with tempfile.TemporaryDirectory() as root:
            Dsh(Path(root)).start().stop()


def pytest_collection_modifyitems(items):
    def applies(item):
        return all(mark.args[0] <= DSH_VERSION for mark in item.iter_markers("since"))

    items[:] = filter(applies, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("DSH_", "DEEPSEEK_"))]:
            patch.delenv(name)
        patch.setenv("DSH_HOME", str(tmp_path_factory.mktemp("unused-home")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.fixture
def dsh(tmp_path):
    """Not yet started. Every test that uses it also shows that no worker outlives DSH."""
    dsh = Dsh(tmp_path)
    yield dsh
    dsh.stop()
    eventually(lambda: not dsh.workers())


@pytest.fixture(scope="session")
def sandbox():
    if sys.platform == "linux" and not shutil.which("bwrap"):
        pytest.skip("a confined command needs bubblewrap")


@pytest.fixture
def outside():
    """A folder beyond the fence. The usual temporary folder is inside it."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        yield Path(name)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "python 环境")
