"""Promise 10: the worker may write to the trail, so that never serves as the data folder."""

import shutil

import pytest

from retry_noop import dsh_patch

from ..calls import RESCUED
from ..processes import arguments_of, cli

pytestmark = pytest.mark.any_dsh


@pytest.fixture
def dsh(guest, outside, monkeypatch):
    """Its home is where XDG_DATA_HOME points."""
    guest.home = outside / "home"
    monkeypatch.setenv("XDG_DATA_HOME", str(guest.home))
    return guest


def code_in_the_trail(dsh):
    paths = (dsh.home / "retry-noop").rglob("*")
    return [path for path in paths if path.name.endswith((".py", ".mjs", ".patch.json"))]


@pytest.mark.parametrize("named", ["home", "home/retry-noop", "link"])
def test_the_commands_put_none_there(dsh, outside, monkeypatch, named):
    (outside / "link").symlink_to(dsh.home)
    monkeypatch.setenv("XDG_DATA_HOME", str(outside / named))
    dsh.cli("install")
    dsh.cli("doctor", "--dsh=none", check=False)
    assert code_in_the_trail(dsh) == []
    shutil.rmtree(dsh.home / "retry-noop")
    assert (dsh.start().rescues(), dsh.outcomes()) == (True, [RESCUED])
    assert f"copy stays in {dsh.home}/retry-noop-data Other" in dsh.cli("uninstall").words


@pytest.mark.parametrize("knows_it_by", ["DSH_HOME", "its profiles"])
def test_nor_does_dsh_patch_if_it_can_know_the_home(dsh, outside, monkeypatch, knows_it_by):
    monkeypatch.setenv(
        "DSH_HOME", str(dsh.home if knows_it_by == "DSH_HOME" else outside / "usual")
    )
    if knows_it_by == "its profiles":
        (dsh.home / "profiles").mkdir(parents=True)
    assert (dsh.start(dsh_patch()).rescues(), code_in_the_trail(dsh)) == (True, [])


def test_if_it_cannot_no_worker_starts_and_the_remedy_works(dsh, outside, monkeypatch):
    assert (dsh.start(dsh_patch()).rescues(), dsh.workers()) == (False, [])
    for said in (dsh.slash(), dsh.cli("audit").words):
        assert "which holds retry-noop's code" in said
        assert "Set the variable XDG_DATA_HOME to a folder outside the DSH home" in said
    dsh.stop()
    monkeypatch.setenv("XDG_DATA_HOME", str(outside / "data"))
    assert dsh.start(dsh_patch()).rescues()


def test_nor_does_an_installs_worker_start_beside_another_programs_relay(dsh, outside):
    dsh_patch()
    left = shutil.copytree(dsh.home / "retry-noop", outside / "left")
    dsh.cli("install")
    assert code_in_the_trail(dsh) == []

    shutil.copytree(left, dsh.home / "retry-noop", dirs_exist_ok=True)
    assert (dsh.start().rescues(), dsh.workers()) == (False, [])
    line = dsh.slash().splitlines()[0].partition("Then run: ")[2]
    dsh.stop()
    assert "Mended" in cli(*arguments_of(line), XDG_DATA_HOME=str(outside / "data")).words
    assert dsh.start().rescues()


def test_uninstall_offers_no_folder_for_deletion_that_holds_the_trail(dsh, outside, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(outside))
    dsh.home = outside / "retry-noop" / "home"
    dsh.cli("install")
    [copy] = outside.glob("retry-noop/retry_noop_worker-*")
    assert f"copy stays in {copy} Other" in dsh.cli("uninstall").words
