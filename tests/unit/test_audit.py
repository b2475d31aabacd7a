"""`audit`, on made-up records. tests/runtime has it on what a real DSH wrote."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from retry_noop._health.setup import read_setup
from retry_noop._home import Home

from ..logs import note_load
from ..processes import cli, json_lines, on_a_terminal, point_row_at
from ..records import record, store


def call_ids(done):
    return "".join(decision["call_id"] for decision in json_lines(done))


def test_an_empty_trail_says_whether_the_plugin_is_installed(home, run):
    assert "empty. retry-noop is not installed" in run("audit").words
    run("install")
    assert "empty. retry-noop is installed" in run("audit").words
    (home / "cordis.patch.yml").write_text("- a: b: c")
    assert "line 1 is not valid YAML" in run("audit").words


def test_it_says_healthy_only_once_a_dsh_has_loaded_this_install(home, run):
    def is_healthy():
        return "Healthy" in run("audit").words

    def fault():
        return json_lines(run("audit", "--by=home", "--json"))[0]["fault"]

    assert (is_healthy(), fault()) == (False, "not-installed")
    run("install")
    assert (is_healthy(), fault()) == (False, "not-loaded")
    note_load(home)
    assert (is_healthy(), fault()) == (True, None)
    run("install", "--rules=all")
    assert "no DSH has loaded it yet" in run("audit").words
    note_load(home, change="it moved")
    assert (is_healthy(), fault()) == (False, "host-changed")
    note_load(home).write_text("damaged")
    note_load(home)
    assert not is_healthy()


@pytest.mark.parametrize("flags", [[], ["--by=day"], ["--since=1970-01-01", "--until=9999-12-31"]])
def test_the_ends_of_time_hide_nothing(home, flags):
    store(home, record(time=datetime(1, 1, 1, tzinfo=UTC)), record())
    assert f"{datetime.now(UTC):%Y}-" in cli("audit", *flags, TZ="EST5EDT").words


def test_the_summary_fits_80_columns_without_colour(home, run):
    long = {"tool": "t" * 128, "session_id": "s" * 128, "reason": "session-mode-unknown"}
    store(home, record(), record(tool="write"), record("started"), record("declined", **long))
    said = run("audit")
    assert "4 decisions: 2 rescued, 0 failed, 1 declined, 1 interrupted" in said.words
    assert "same-mode 2 0 1 1" in said.words
    assert "bash 1 0 0 1" in said.words
    assert "declined session-mode-unknown" in said.words
    assert "session-mode-unknown: the rule needs the session's mode" in said.words
    # A path is never broken, so that it can be copied.
    lines = [line for line in said.stdout.splitlines() if str(home) not in line]
    assert max(map(len, lines)) <= 80
    assert "\x1b" not in said.stdout


def test_chinese_text_stays_aligned_in_a_table(home, run):
    store(home, record(tool="工具é"), record(tool="e\u0301"), record(tool="abcde"))
    rows = run("audit", "--by=tool").stdout.splitlines()[1:]
    assert [row.partition("1")[0] for row in rows] == [
        f"{name}        " for name in ("工具é", "e\u0301    ", "abcde")
    ]


@pytest.fixture
def three(home):
    store(
        home,
        record("failed", call_id="a", time=datetime(2020, 1, 1, 12, tzinfo=UTC), tool="write"),
        record(call_id="b", time=datetime(2021, 1, 1, 12, tzinfo=UTC), session_id="session-beef1"),
        record("declined", call_id="c", narrower=True, reason="may-widen", rule=None, tool="edit"),
    )


@pytest.mark.parametrize(
    ("filters", "selected"),
    [
        ("--since 2020-06-01", "bc"),
        ("--since 1d", "c"),
        ("--since 1d --since 2020-06-01", "bc"),
        ("--until 2021-01-01T12:00Z", "a"),
        ("--session beef", "b"),
        ("--session beef --session session-1", "abc"),
        ("--tool WRITE", "a"),
        ("--tool write --tool edit", "ac"),
        ("--outcome failed --outcome Rescued", "ab"),
        ("--outcome failed,declined --since 2020-06-01", "c"),
        ("--last 2", "bc"),
        ("--last 1 --outcome failed,rescued", "b"),
        ("--last 0", ""),
    ],
)
def test_filters(three, run, filters, selected):
    assert call_ids(run("audit", "--json", *filters.split())) == selected


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("tool", ["write", "bash", "edit"]),
        ("day", ["2020-01-01", "2021-01-01", f"{datetime.now():%Y-%m-%d}"]),
        ("session", ["session-1", "session-beef1", "session-1"]),
        ("rule", ["same-mode", "same-mode", None]),
        ("reason", [None, None, "may-widen"]),
    ],
)
def test_by_counts_each_group_by_outcome(three, run, by, names):
    zeros = dict.fromkeys(["rescued", "failed", "declined", "interrupted", "accepted"], 0)
    groups = {n: {by: n, **zeros} for n in names}
    for name, outcome in zip(names, ["failed", "rescued", "declined"], strict=True):
        groups[name][outcome] = 1
    lines = run("audit", "--json", "--by", by).stdout.splitlines()
    assert lines == [json.dumps(group) for group in groups.values()]
    assert run("audit", "--by", by).words.startswith(f"{by} rescued failed declined interrupted")


@pytest.mark.posix
def test_the_bars_are_for_terminals(three, run):
    assert "█" not in run("audit", "--by=rule").stdout
    assert [line.count("█") for line in on_a_terminal("audit", "--by=rule").splitlines()] == [
        0,
        12,
        6,
    ]


@pytest.mark.parametrize("view", ["", "--json", "--by=tool", "--last=0"])
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--fail-on failed", 1),
        ("--fail-on interrupted", 0),
        ("--fail-on interrupted,declined", 1),
        ("--fail-on declined --fail-on interrupted", 1),
        ("--fail-on failed --tool bash", 0),
        ("--fail-on narrower", 0),
    ],
)
@pytest.mark.any_os
def test_fail_on_heeds_the_selection_in_any_view(three, run, view, flags, code):
    done = run("audit", *view.split(), *flags.split(), code=code)
    assert ("--fail-on found 1" in done.stdout + done.stderr) == bool(code)


@pytest.mark.parametrize(
    ("outcome", "reason", "code"),
    [
        ("rescued", None, 1),
        ("failed", "tool-error", 1),
        ("started", None, 1),
        ("failed", "denied", 0),
    ],
)
def test_narrower_is_a_call_that_may_have_run(home, run, outcome, reason, code):
    store(home, record(), record(outcome, reason=reason, narrower=True))
    done = run("audit", "--json", "--outcome=narrower", "--fail-on=narrower", code=code)
    assert len(json_lines(done)) == code


def test_homes_merge_in_time_order_and_each_counts_once(tmp_path, run):
    homes, now = [tmp_path / "one", tmp_path / "two"], datetime.now(UTC)
    for number, name in enumerate("abcd"):
        store(homes[number % 2], record(call_id=name, time=now + timedelta(seconds=number)))
    flags = [f"--dsh-home={home}" for home in (*homes, homes[0] / ".")]
    decisions = json_lines(run("audit", "--json", *flags))
    assert [(d["call_id"], d["home"]) for d in decisions] == list(
        zip("abcd", map(str, homes * 2), strict=True)
    )
    assert run("audit", *flags).stdout.count(str(homes[1])) == 2
    assert call_ids(run("audit", "--json", "--last=1", *flags)) == "d"


@pytest.mark.parametrize("flags", [[], ["--by=session"]])
@pytest.mark.parametrize(
    ("sessions", "shown"),
    [
        (["session-0123456789", "session-abcdefghij"], ["01234567", "abcdefgh"]),
        (["nightly-2026-01-x", "nightly-2026-02-x"], ["nightly-2026-01", "nightly-2026-02"]),
        (["session-a", "a"], ["session-", "a"]),
    ],
)
def test_it_shows_enough_of_a_session_id_and_takes_that_back(home, run, flags, sessions, shown):
    store(home, *(record(session_id=session) for session in sessions))
    assert set(shown) <= set(run("audit", *flags).words.split())
    [decision] = json_lines(run("audit", "--json", "--session", shown[0]))
    assert decision["session_id"] == sessions[0]


@pytest.mark.parametrize("tool", ["bash", 'a": ["\\', "\x1b\n\b", "\x7f", "工具😀"])
def test_a_json_line_is_spelled_the_same_whatever_it_holds(home, run, tool):
    store(home, record(tool=tool))
    [decision] = json_lines(done := run("audit", "--json"))
    assert (decision["tool"], done.stdout) == (tool, f"{json.dumps(decision)}\n")


@pytest.mark.parametrize("flags", [[], ["--json"], ["--by=tool"], ["--by=session"]])
def test_text_from_a_model_sends_no_escape_code_and_stray_lines_are_reported(home, run, flags):
    hostile = "[red]\x1b[2J\x9b\u202e\n"
    store(home, record(tool=hostile, session_id=hostile, requested_mode=hostile))
    with (home / "retry-noop" / "audit-000001.jsonl").open("a") as file:
        file.write('{"v":1,"ti')
    done = run("audit", *flags)
    assert "".join(done.stdout.splitlines()).isprintable()
    assert "[red]" in done.stdout
    assert "Skipped 1 unreadable line" in (done.stderr if "--json" in flags else done.stdout)


@pytest.mark.parametrize("kind", ["folder", pytest.param("link", marks=pytest.mark.posix)])
def test_a_file_that_cannot_be_opened_is_named_and_the_rest_is_read(home, run, kind):
    store(home, record())
    path = home / "retry-noop" / "audit-000000.jsonl"
    path.mkdir() if kind == "folder" else path.symlink_to("nowhere")
    done = run("audit", "--json")
    assert (len(json_lines(done)), f"Skipped {path}: " in done.stderr) == (1, True)


@pytest.mark.posix
@pytest.mark.parametrize("name", ["link", "DOMAIN\\user"])
def test_missing_modules_are_mentioned_wherever_they_were_kept(home, run, name):
    (home / "real").mkdir()
    (home / "link").symlink_to("real")
    run("install", "--dsh-home", home / name)
    read_setup(Home(home / name)).row.entry.unlink()
    assert "[modules-missing]" in run("audit", "--dsh-home", (home / name).resolve()).words


@pytest.mark.any_os
def test_a_dead_worker_is_mentioned_with_its_code_and_remedy(home, run):
    run("install")
    assert "fault" not in run("audit").words.lower()
    point_row_at(home, home / "python")
    for command in ("audit", "scan"):
        for said in (run(command).words, run(command, "--json").stderr):
            assert "[worker-missing]" in said
            assert "retry-noop install" in said
