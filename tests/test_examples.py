import subprocess
import sys
from pathlib import Path

import pytest

from retry_noop import read_trail
from retry_noop._health.trial.dsh import scratch_environment
from retry_noop._health.trial.model import ScriptedModel, one_by_one

from .calls import CONFINED, FULL, not_wider, write

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, **options):
    command = [sys.executable, EXAMPLES / name]
    return subprocess.check_output(command, text=True, **options).splitlines()


def test_every_example_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.py"))


def test_cordis_listener():
    assert run("cordis_listener.py") == [
        f"without: {not_wider(CONFINED, CONFINED)}",
        "  record: started by same-mode",
        "  record: rescued by same-mode",
        "with: ran ls",
    ]


@pytest.mark.any_os
def test_sdk_patch(tmp_path, warm_dsh):
    home = tmp_path / "home"
    with ScriptedModel(one_by_one([write("a", justification="Why not.")])) as model:
        said = run("sdk_patch.py", cwd=tmp_path, env=scratch_environment(home, model.url, FULL))
    assert said == ["done"]
    assert (tmp_path / "a").exists()
    assert [record.outcome for record in read_trail(home / "retry-noop")] == ["rescued"]
