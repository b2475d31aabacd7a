"""The commands that need no DSH."""

import json
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from retry_noop import AuditTrail

from ..processes import cli
from ..records import record


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path))
    return tmp_path


def store(home, *records):
    for one in records:
        AuditTrail(home / "retry-noop").write(one)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("install --rules same", "unknown rule 'same'"),
        ("install --max-trail-mb lots", "'lots' is not a valid"),
        ("install --dsh-home ''", "it is empty"),
        ("audit --since yesterday-ish", "'yesterday-ish' is not a date"),
        ("audit --until 2026-02-30", "'2026-02-30' is not a date"),
        ("audit --outcome saved", "'saved' is not one of"),
        ("audit --dsh-home nowhere", "no DSH home at"),
        ("uninstall --dsh-home nowhere", "no DSH home at"),
        ("scan nowhere", "no folder or log at nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(home, arguments, cause):
    done = cli(*shlex.split(arguments), check=False)
    [line] = done.stderr.splitlines()
    assert cause in line
    assert done.returncode != 0
    assert list(home.iterdir()) == []


def test_the_home_is_the_flag_else_the_variable_else_the_default(tmp_path):
    env = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    cli("install", "--dsh-home", tmp_path / "flag", DSH_HOME=str(tmp_path / "unused"), **env)
    cli("install", DSH_HOME="~/variable", **env)
    cli("install", DSH_HOME="", **env)
    homes = {path.parent.name for path in tmp_path.glob("*/cordis.patch.yml")}
    assert homes == {"flag", "variable", ".dsh"}


def test_install_points_to_all_rules_and_keeps_what_is_left_out(home):
    assert "retry-noop install --rules all --tools bash\n" in cli("install", "--tools=bash").stdout
    said = cli("install", "--rules", "all").words
    assert "unlisted-mode tools: bash trail" in said
    assert "GPT" not in said


def test_repeated_flags_add_up_and_a_strange_tool_is_pointed_out(home):
    said = cli("install", "--rules=same-mode", "--rules=no-request", "--tools=bahs").words
    assert "rules: same-mode, no-request tools" in said
    assert "not among the default tools: bahs" in said


def test_a_typo_in_the_row_never_turns_a_refused_rule_back_on(home):
    cli("install", "--rules", "same-mode,no-request")
    patch = home / "cordis.patch.yml"
    patch.write_text(typo := patch.read_text().replace("no-request", "no-reqest"))
    assert "unknown rule 'no-reqest'" in cli("install", check=False).stderr
    assert patch.read_text() == typo
    assert "rules: same-mode tools" in cli("install", "--rules", "same-mode").words


@pytest.mark.parametrize(
    ("entry", "hindrance"),
    [
        ("{id: retry-noop, disabled: true}", "under line 12 switches it off"),
        ("{id: retry-noop, config: {rules: all}}", "line 12 replaces its whole config"),
        ("insert: [{id: retry-noop, name: retry-noop}]", "line 12 repeats its id"),
    ],
)
def test_an_entry_that_hinders_the_row_is_named(home, entry, hindrance):
    cli("install")
    with (home / "cordis.patch.yml").open("a") as file:
        file.write(f"- {entry}\n")
    assert hindrance in cli("audit").words
    assert "FAIL installed" in (said := cli("doctor", "--dsh", "none", check=False).words)
    assert hindrance in said


def test_checking_the_trail_drops_nothing_from_it(home):
    store(home, *[record()] * 1000)
    cli("install", "--max-trail-mb", "0.1")
    cli("doctor", "--dsh", "none", check=False)
    assert "1,000 rescued" in cli("audit").words


def test_install_refuses_a_second_row_of_its_id(home):
    cli("install")
    (home / "profiles" / "web").mkdir(parents=True)
    (home / "cordis.patch.yml").rename(home / "profiles" / "web" / "cordis.patch.yml")
    assert "will not boot with two" in cli("install", check=False).stderr
    assert not (home / "cordis.patch.yml").exists()


def test_uninstall_leaves_only_the_trail(home):
    cli("install")
    store(home, record())
    cli("uninstall")
    assert [path.name for path in home.iterdir()] == ["retry-noop"]
    assert "1 rescued" in cli("audit").words
    assert "Not installed" in cli("uninstall").words


def test_an_empty_trail_says_whether_the_plugin_is_installed(home):
    assert "empty. The plugin is not installed" in cli("audit").words
    cli("install")
    assert "empty. The plugin is installed" in cli("audit").words
    (home / "cordis.patch.yml").write_text("- a: b: c")
    assert "line 1 is not valid YAML" in cli("audit").words


def test_a_record_from_the_year_one_hides_nothing(home):
    store(home, record(time=datetime(1, 1, 1, tzinfo=UTC)), record(session_id="visible"))
    assert "visible" in cli("audit", TZ="America/New_York").words


def test_scan_gives_no_verdict_on_no_logs(home):
    assert cli("scan").words.endswith("If yours are elsewhere, name their folder.")


def test_the_summary_fits_80_columns_without_colour(home):
    long = {"tool": "t" * 128, "session_id": "s" * 128, "reason": "session-mode-unknown"}
    store(home, record(), record(tool="write"), record("started"), record("declined", **long))
    said = cli("audit")
    assert "4 decisions: 2 rescued, 0 failed, 1 declined, 1 interrupted" in said.words
    assert "same-mode 2 0 1 1" in said.words
    assert "bash 1 0 0 1" in said.words
    assert "declined session-mode-unknown" in said.words
    assert max(map(len, said.stdout.splitlines())) <= 80
    assert "\x1b" not in said.stdout


@pytest.mark.parametrize(
    ("filters", "selected"),
    [
        ("--since 2020-06-01", "bc"),
        ("--since 1d", "c"),
        ("--until 2021-01-01T12:00Z", "a"),
        ("--session beef", "b"),
        ("--tool WRITE", "a"),
        ("--outcome failed --since 2020-06-01", "c"),
    ],
)
def test_filters(home, filters, selected):
    store(
        home,
        record("failed", call_id="a", time=datetime(2020, 1, 1, tzinfo=UTC), tool="write"),
        record(call_id="b", time=datetime(2021, 1, 1, 12, tzinfo=UTC), session_id="session-beef1"),
        record("failed", call_id="c"),
    )
    lines = cli("audit", "--json", *filters.split()).stdout.splitlines()
    assert "".join(json.loads(line)["call_id"] for line in lines) == selected


def test_the_advice_is_a_command_that_keeps_the_other_settings(home):
    cli("install", "--rules", "same-mode", "--tools", "edit", "--max-trail-mb", "7")
    store(
        home,
        record("declined", reason="rule-off", rule="unlisted-mode", narrower=True, tool="edit"),
        record("declined", reason="tool-off"),
        record("declined", reason="tool-off", tool="x; reboot"),
        record("declined", reason="may-widen", rule=None, tool="write"),
    )
    command = cli("audit").stdout.splitlines()[-1].strip()
    assert command == (
        "retry-noop install --rules same-mode,narrower-mode,unlisted-mode "
        "--tools edit,bash --max-trail-mb 7"
    )
    cli(*command.split()[1:])
    assert "retry-noop install" not in cli("audit").stdout


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_text_from_a_model_sends_no_escape_code_and_stray_lines_are_reported(home, flags):
    hostile = "\x1b[2J\x9b\u202e\n[red]"
    store(home, record(tool=hostile, session_id=hostile, requested_mode=hostile))
    with (home / "retry-noop" / "audit-000001.jsonl").open("a") as file:
        file.write('{"v":1,"ti')
    done = cli("audit", *flags)
    assert done.stdout.replace("\n", "").isprintable()
    assert "[red]" in done.stdout
    assert "Skipped 1 unreadable line" in (done.stderr if flags else done.stdout)


def test_a_closed_pipe_ends_audit_quietly(home):
    store(home, *[record()] * 1000)
    command = [Path(sys.executable).with_name("retry-noop"), "audit", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["outcome"] == "rescued"
        process.stdout.close()
        assert process.stderr.read() == b""
