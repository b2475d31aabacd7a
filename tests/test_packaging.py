"""The package as users get it: installed outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from .processes import cli

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(600)]

CHECKOUT = Path(__file__).parents[1]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", *arguments], check=True)


def test_demo_and_install_work_from_what_git_holds_through_sdist_and_wheel(
    dsh, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "clone", "-q", CHECKOUT, "clone"], check=True)
    uv("build", "--out-dir", "dist", "clone")
    url = next(tmp_path.glob("dist/*.whl")).as_uri()
    uv("venv", "--python", sys.executable, "env")
    python = tmp_path / "env" / "bin" / "python"

    uv("pip", "install", "--python", python, f"retry-noop @ {url}")
    assert not list(tmp_path.glob("env/lib/*/site-packages/deepseek_harness*"))
    subprocess.run([python.with_name("retry-noop"), "install", "--dsh-home", dsh.home], check=True)
    assert dsh.start().rescues()
    assert dsh.workers()[0].cmdline()[0] == str(python)

    uv("pip", "install", "--python", python, f"retry-noop[dsh] @ {url}")
    assert '"outcome": "rescued"' in cli("demo", python=python).stdout
