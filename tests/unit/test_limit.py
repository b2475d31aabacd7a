"""The limit belongs to the trail: only someone who names one changes it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from retry_noop import AuditTrail, Settings, dsh_patch
from retry_noop._trail.limit import limit_of

from ..records import record

pytestmark = pytest.mark.any_os


def fill(trail, *megabytes):
    """With sparse files, which take no room."""
    trail.mkdir(exist_ok=True)
    for number, size in enumerate(megabytes, start=1):
        with (trail / f"audit-{number:06}.jsonl").open("wb") as file:
            file.truncate(int(size * 1e6))


def megabytes(trail):
    return round(sum(path.stat().st_size for path in trail.glob("*.jsonl")) / 1e6)


@pytest.mark.parametrize(
    "settings", [None, Settings(), Settings("all"), "all", replace(Settings(), rules="all")]
)
def test_a_writer_that_names_none_keeps_to_the_one_that_is_there(home, run, settings):
    run("install", "--max-trail-mb=500")
    fill(trail := home / "retry-noop", *[60] * 8)
    AuditTrail(trail, settings).write(record())
    assert megabytes(trail) == 480
    fill(trail, *[60] * 9)
    AuditTrail(trail, settings).write(record())
    assert megabytes(trail) == 480


def test_it_outlasts_an_uninstall(home, run):
    for arguments in (["install", "--max-trail-mb=500"], ["uninstall"]):
        run(*arguments)
    assert "up to 500 MB" in run("install").words


def test_an_install_that_is_refused_leaves_it_alone(home, run):
    run("install", "--max-trail-mb=500")
    (home / "cordis.patch.yml").write_text("[")
    run("install", "--max-trail-mb=1", code=1)
    assert limit_of(home / "retry-noop") == 500


def test_to_name_the_default_changes_it_for_a_writer_that_is_at_work_too(home, run):
    at_work = AuditTrail(trail := home / "retry-noop", Settings(max_trail_mb=500))
    at_work.write(record())
    fill(trail, 40, 40)
    run("install", "--max-trail-mb=50")
    at_work.write(record())
    assert megabytes(trail) == 40


def test_a_new_trail_gets_50_mb(tmp_path):
    fill(tmp_path, *[6.25] * 8)
    AuditTrail(tmp_path).write(record())
    assert (megabytes(tmp_path), limit_of(tmp_path)) == (44, 50)


@pytest.mark.parametrize("sizes", [[50], [62.5] * 7, [6.25] * 8 + [1], [1] * 60])
def test_a_trail_from_before_the_limit_was_kept_is_never_shrunk(tmp_path, sizes):
    fill(tmp_path, *sizes)
    for _ in range(3):
        AuditTrail(tmp_path).write(record())
    assert megabytes(tmp_path) == round(sum(sizes))


def test_its_notes_give_its_very_limit(tmp_path):
    (tmp_path / "installs").mkdir()
    (tmp_path / "installs" / "1.json").write_text('{"config": {"max_trail_mb": 500}}')
    (tmp_path / "installs" / "2.json").write_text('{"config": null}')
    assert limit_of(tmp_path) == 500


@pytest.mark.parametrize(("in_row", "limit"), [(50, 500), (100, 500), (700, 700)])
def test_install_moves_the_limit_of_a_row_to_the_trail(home, run, in_row, limit):
    run("install", "--max-trail-mb=500")
    with (patch := home / "cordis.patch.yml").open("a") as file:
        file.write(f"        max_trail_mb: {in_row}\n")
    assert f"up to {limit} MB" in run("install").words
    assert "max_trail_mb" not in patch.read_text()


@pytest.mark.parametrize(("given", "named"), [({}, None), ({"max_trail_mb": 50}, 50)])
def test_dsh_patch_names_a_limit_only_if_it_is_given_one(given, named):
    for patch in (dsh_patch(**given), dsh_patch(Settings(**given))):
        [row] = json.loads(Path(patch).read_bytes())[0]["insert"]
        assert row["config"].get("max_trail_mb") == named
