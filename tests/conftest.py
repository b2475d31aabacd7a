import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from .environment import Environment
from .processes import eventually

DATA_VARIABLES = ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=300)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    def applies(item):
        if item.get_closest_marker("windows"):
            return os.name == "nt"
        if item.get_closest_marker("linux") and sys.platform != "linux":
            return False
        # The other runtime tests call bash, which DSH does not offer on Windows.
        is_posix = item.get_closest_marker("posix") or item.path.parent.name == "runtime"
        if is_posix and os.name != "posix":
            return False
        if item.get_closest_marker("second_next") and _harness().LATER_CORDIS:
            return False
        if item.get_closest_marker("mounts") and not _may_mount():
            return False
        if item.get_closest_marker("landlock") and not _has_landlock():
            return False
        if (mark := item.get_closest_marker("before")) and mark.args[0] <= _harness().DSH_VERSION:
            return False
        return all(mark.args[0] <= _harness().DSH_VERSION for mark in item.iter_markers("since"))

    items[:] = filter(applies, items)


def _may_mount():
    unshare = shutil.which("unshare")
    return (
        unshare
        and subprocess.run([unshare, "--mount", "true"], capture_output=True).returncode == 0
    )


def _has_landlock():
    dsh = _harness().LATER_CORDIS
    launchers = Path(dsh).parent.glob("node_modules/@*/*/bin/landlock-run") if dsh else ()
    probes = (subprocess.run([one, "--probe"], capture_output=True) for one in launchers)
    return any(b"fully enforced" in probe.stdout for probe in probes)


def _harness():
    """Imported late, since the unit tests need no DSH, not even an installed one."""
    return import_module(".harness", __package__)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in CI: {report.longrepr}"
    return report


def beyond_the_fence():
    """A confined model may write to the usual temporary folder."""
    parent = Path.home() if os.name == "nt" else "/var/tmp"
    return tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, beyond_the_fence() as data:
        for name in [name for name in os.environ if name.startswith(("DSH_", "DEEPSEEK_"))]:
            patch.delenv(name)
        patch.setenv("DSH_HOME", str(tmp_path_factory.mktemp("unused-home")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        for name in DATA_VARIABLES:
            patch.setenv(name, data)
        patch.setenv("NO_PROXY", "127.0.0.1")
        if os.name == "nt":  # There, a Python under the current folder gets a warning.
            patch.chdir(tmp_path_factory.mktemp("current"))
        yield


@pytest.fixture(scope="session")
def warm_dsh(_away_from_the_users_files):
    _harness().warm_up()


@pytest.fixture
def dsh(tmp_path, warm_dsh):
    """Not yet started. Every test that uses it also shows that no worker outlives DSH."""
    dsh = _harness().Dsh(tmp_path)
    yield dsh
    dsh.stop()
    eventually(lambda: not dsh.worker_processes())


@pytest.fixture(scope="session")
def sandbox():
    if sys.platform == "linux" and not shutil.which("bwrap"):
        pytest.skip("a confined command needs bubblewrap")


@pytest.fixture
def outside():
    with beyond_the_fence() as name:
        yield Path(name)


@pytest.fixture
def data(outside, monkeypatch):
    """A data folder of the test's own, whose copy of the worker it may break."""
    for name in DATA_VARIABLES:
        monkeypatch.setenv(name, str(outside / "data"))
    return outside / "data" / "retry-noop"


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "python 环境")


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A user with no DSH_HOME, and the two homes that they might have."""
    folder = tmp_path / "user"
    monkeypatch.delenv("DSH_HOME")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    settings = folder / "Library" / "Application Support"
    for name in ("APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(settings))
    return SimpleNamespace(usual=folder / ".dsh", desktop=settings / "dsh-desktop" / "harness")
