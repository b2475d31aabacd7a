"""The README's quick start, with the package as users get it: from outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from .calls import BLANK, CONFINED, write
from .processes import cli

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(600)]

CHECKOUT = Path(__file__).parents[1]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", *arguments], check=True)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What git holds, by its URL and through an sdist as a wheel."""
    folder = tmp_path_factory.mktemp("sources")
    subprocess.run(["git", "clone", "-q", CHECKOUT, folder / "clone"], check=True)
    uv("build", "-q", "--out-dir", folder, folder / "clone")
    return {"wheel": next(folder.glob("*.whl")), "git": f"git+{(folder / 'clone').as_uri()}"}


@pytest.mark.oldest_dsh
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_through_uvx_outlasts_its_cache(dsh, sources, source):
    cache = ("--cache-dir", dsh.root / "cache")
    uvx = ("tool", "run", *cache, "--python", sys.executable, "--from", sources[source])
    uv(*uvx, "retry-noop", "install", "--rules", "all", "--dsh-home", dsh.home)
    uv("cache", "clean", *cache)
    dsh.start(mode=CONFINED).run(write("a", **BLANK))
    assert (dsh.text("a"), dsh.outcomes()) == ("text", [("rescued", "blank-justification")])
    assert dsh.slash() == "Healthy. This session: 1 rescued."


@pytest.mark.any_dsh
def test_the_package_is_small_and_its_extra_brings_the_demo(tmp_path, sources):
    uv("venv", "--python", sys.executable, tmp_path)
    python = tmp_path / "bin" / "python"
    uv("pip", "install", "--python", python, sources["wheel"])
    files = [path for path in (tmp_path / "lib").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files if path.suffix != ".pyc") < 10_000_000

    uv("pip", "install", "--python", python, f"retry-noop[dsh] @ {sources['wheel'].as_uri()}")
    assert '"outcome": "rescued"' in cli("demo", python=python).stdout
