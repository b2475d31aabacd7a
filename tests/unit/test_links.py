"""No link that a model has left in a folder of ours takes a write or a removal out of it."""

import os
import shutil

import pytest

from retry_noop import AuditTrail, Settings, dsh_patch, read_trail
from retry_noop._health.setup import read_setup
from retry_noop._home import Home
from retry_noop._install.modules import build_id, is_intact
from retry_noop._trail.writers import new_id

from ..records import record, store

pytestmark = pytest.mark.posix

NAMES = ["letter.txt", "composer.lock", "01234567.lock", "unchanged.json", "0123456789ab/a.txt"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def documents(tmp_path_factory):
    """A folder of the user's, which has to be as it was after the test."""
    folder = tmp_path_factory.mktemp("documents")
    for name in NAMES:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


def replace_by_a_link(path, target):
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    "name",
    [
        "retry-noop-plugin",
        "retry-noop-plugin/{build}",
        "retry-noop-plugin/{build}/pipeline",
        "retry-noop-plugin/aaaaaaaaaaaa",
        "retry-noop/installs",
    ],
)
def test_a_folder_in_the_home(home, run, documents, name, command):
    run("install")
    replace_by_a_link(home / name.format(build=build_id()), documents)
    run(command)
    row = read_setup(Home(home)).row
    assert is_intact(row.entry) if command == "install" else row is None
    assert not any(path.is_symlink() for path in home.rglob("*"))


@pytest.mark.parametrize("name", ["retry_noop_worker-*", "*/msgspec", "relay", "relay/*"])
def test_a_folder_in_the_data_folder(data, documents, name):
    dsh_patch()
    replace_by_a_link(*data.glob(name), documents)
    dsh_patch()
    assert not any(path.is_symlink() for path in data.rglob("*"))


def test_the_data_folder_in_the_home(home, run, documents, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", os.devnull)
    (home / "retry-noop-data").symlink_to(documents)
    assert "Installed" in run("install").words


def test_a_copy_with_a_link_is_not_whole_though_it_reads_the_same(home, run, tmp_path_factory):
    run("install")
    entry = read_setup(Home(home)).row.entry
    moved = shutil.move(entry.parent / "pipeline", tmp_path_factory.mktemp("elsewhere"))
    (entry.parent / "pipeline").symlink_to(moved)
    assert not is_intact(entry)


def test_the_writers_folder(home, documents):
    store(home, *(record("started", id=name) for name in ("composer", "01234567")))
    (trail := home / "retry-noop").joinpath("writers").symlink_to(documents)
    assert [decision.outcome for decision in read_trail(trail)] == ["interrupted"] * 2
    AuditTrail(trail).write(record("started", id=new_id()))


@pytest.mark.parametrize("target", ["letter.txt", "new.txt"])
@pytest.mark.parametrize("name", ["audit.lock", "audit-000001.jsonl"])
@pytest.mark.parametrize("is_swapped_late", [False, True])
def test_a_file_of_the_trail(tmp_path, documents, monkeypatch, name, target, is_swapped_late):
    (tmp_path / name).symlink_to(documents / target)
    trail = AuditTrail(tmp_path)
    with monkeypatch.context() as patch:
        if is_swapped_late:
            patch.setattr(os, "lstat", lambda _: os.stat(__file__))  # noqa: PTH116
        for attempt in (trail._try_writing, lambda: trail.write(record())):
            with pytest.raises(OSError, match=name):
                attempt()


@pytest.mark.parametrize("name", ["max-trail-mb", ".max-trail-mb.tmp"])
def test_the_limit(tmp_path, documents, name):
    (tmp_path / name).symlink_to(documents / "letter.txt")
    AuditTrail(tmp_path, Settings(max_trail_mb=1)).write(record())
    assert (tmp_path / "max-trail-mb").read_text() == "1\n"
