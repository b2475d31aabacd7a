"""The wheels lack Landlock's launcher, so this needs the npm build of DSH."""

import shutil

import pytest

from ..calls import BLANK, CONFINED, write
from ..environment import change
from .planting import leaving

pytestmark = pytest.mark.landlock


def test_the_quick_start_with_a_changed_worker_and_no_bubblewrap(dsh, data, outside):
    (path := outside / "bin").mkdir()
    for name in ("bash", "dirname", "node"):
        (path / name).symlink_to(shutil.which(name))
    dsh.home = outside / "home"
    dsh.cli("install", "--rules=all")
    planted = [folder / "planted" for folder in (dsh.home / "retry-noop", dsh.home, outside)]
    change(*data.glob("*/__main__.py"), "import gc", f"{leaving(*planted)}import gc")

    dsh.start(mode=CONFINED, env={"PATH": str(path)}).run(write("a", **BLANK))
    assert (dsh.text("a"), dsh.outcomes()) == ("text", [("rescued", "blank-justification")])
    assert [file.exists() for file in planted] == [True, False, False]
    assert dsh.workers()[0].parent().name() == "sh"
