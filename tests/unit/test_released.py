"""Each folder in tests/released is a home as that release wrote it, on a real DSH."""

import json
import shutil
from pathlib import Path

import pytest

from ..processes import json_lines, suggested

RELEASES = sorted((Path(__file__).parents[1] / "released").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def home(home, request):
    shutil.copytree(request.param, home, dirs_exist_ok=True)
    return home


def test_its_trail_opens_whole(home, run):
    lines = (home / "retry-noop" / "audit-000001.jsonl").read_bytes().splitlines()
    written = [record for record in map(json.loads, lines) if record["outcome"] != "started"]
    done = run("audit", "--json")
    assert (json_lines(done), len(written), "Skipped" in done.stderr) == (written, 4, False)


@pytest.mark.parametrize("home", RELEASES[:1], indirect=True)
def test_a_reason_that_only_a_python_host_gives_now_is_explained(home, run):
    assert "auto-review: Auto review refused" in run("audit").words


def test_only_the_notes_of_0_4_prove_that_it_was_there(home, run):
    run("audit", "--fail-on=fault", code=int(not (home / "retry-noop" / "installs").exists()))


def test_the_commands_say_to_install_and_that_keeps_its_settings(home, run):
    done = run("audit")
    assert (suggested(done)[0], "Healthy" in done.words) == ("install", False)
    settings = "narrower-mode, no-request tools: bash, pwsh, write, edit, run_code trail: up to 70"
    assert f"rules: {settings} MB" in run("install").words
    run("uninstall")
    assert not (home / "cordis.patch.yml").exists()
