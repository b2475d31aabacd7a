"""Advice works when it is followed."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from retry_noop import Settings, ToolCall
from retry_noop._health.setup import read_setup
from retry_noop._home import Home
from retry_noop._install import installer
from retry_noop._policy.decision import decide
from retry_noop._policy.rejections import NO_SANDBOX, expected_rejection
from retry_noop._policy.rules import RULES
from retry_noop._policy.settings import as_config
from retry_noop._trail.record import opened
from retry_noop._worker.protocol import Start
from retry_noop._worker.report import report

from ..calls import BLANK, CONFINED, FULL, NARROWER, UNEXPLAINED, asking, not_wider
from ..logs import note_load, write_log
from ..processes import arguments_of, suggested
from ..records import record, store

TOOLS = ["bash", "write", "exec_command"]
FORMS = [
    *(asking(mode) for mode in (CONFINED, "read-only", "require_escalated", None)),
    BLANK,
    UNEXPLAINED,
    {"justification": "Why not."},
    {**UNEXPLAINED, "justification": 7},
]
NARROWER_CALL = ("write", NARROWER, not_wider(CONFINED, FULL))


@st.composite
def rejected_calls(draw):
    tool, fields, mode = (draw(st.sampled_from(some)) for some in (TOOLS, FORMS, [CONFINED, FULL]))
    error = draw(st.sampled_from([expected_rejection(fields, mode)] * 4 + [NO_SANDBOX]))
    return ToolCall(tool, fields, session_mode=mode), error


chosen = st.builds(
    Settings,
    st.lists(st.sampled_from(RULES), min_size=1),
    st.lists(st.sampled_from(TOOLS), min_size=1),
    st.sampled_from([50, 7]),
)


@pytest.mark.any_os
@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    calls=st.lists(rejected_calls(), min_size=1, max_size=5),
    before=chosen,
    way=st.sampled_from(["install", "dsh_patch", "copy", "newcomer"]),
    question=st.sampled_from(["scan", "audit"]),
)
def test_the_printed_command_ends_the_loop_and_loses_no_setting(
    tmp_path_factory, run, monkeypatch, calls, before, way, question
):
    home = tmp_path_factory.mktemp("home")
    before = Settings() if way == "newcomer" else before
    for call, error in calls:
        write_log(home, (call.tool, call.arguments, error), mode=call.session_mode, at=1)
        if (decision := decide(call, error, before)).refusal:
            store(home, opened(call, decision))
    question = "scan" if way == "newcomer" else question
    (home / "profiles").mkdir()

    def mount(settings):
        config = as_config(settings)
        if way == "dsh_patch":
            return note_load(home, {**config, "sdk": True})
        installer.install(Home(home), config)
        return note_load(home)

    def advised():
        asked = home
        if way == "copy":
            asked = tmp_path_factory.mktemp("copy")
            for part in ("retry-noop", "sessions"):
                shutil.copytree(home / part, asked / part)
        said = run(question, "--dsh-home", asked).stdout.splitlines()
        lines = [
            line.strip() for line in said if line.startswith(("  retry-noop ", "  dsh_patch("))
        ]
        if question == "scan":
            in_json = json.loads(run("scan", "--json", "--dsh-home", asked).stdout)[
                "install_command"
            ]
            assert lines == [in_json] * bool(in_json)
        assert len(lines) <= 1
        return lines

    monkeypatch.setattr("retry_noop._cli.install.await_reload", lambda *_: ([], []))
    if way != "newcomer":
        mount(before)
    for line in advised():
        if way == "dsh_patch":
            mount(eval(line, {"dsh_patch": Settings}))
        else:
            assert way != "copy" or ("+" in line and "--dsh-home" not in line)
            run(*arguments_of(line), *["--dsh-home", home] * (way == "copy"))
            note_load(home)

    after = read_setup(Home(home)).settings
    assert set(after.rules) >= set(before.rules)
    assert set(after.tools) >= set(before.tools)
    assert after.max_trail_mb == before.max_trail_mb
    assert ("narrower-mode" in after.rules) == ("narrower-mode" in before.rules)
    for call, error in calls:
        decision = decide(call, error, after)
        is_refused_by_choice = decision.narrower and "narrower-mode" not in before.rules
        assert (decision.refusal is None) == (bool(decision.rule) and not is_refused_by_choice)
    assert advised() == []


def test_fix_installs_what_the_logs_need_and_says_what_a_named_rule_does(home, run):
    write_log(
        home, ("bash", UNEXPLAINED, expected_rejection(UNEXPLAINED, None)), mode=CONFINED, at=1
    )
    run("install", "--rules=all", "--max-trail-mb=7")
    said = run("scan", "--fix").words
    assert "The rule unexplained-request runs a call that asks for a wider mode" in said
    assert "Turned on: unexplained-request." in said
    assert read_setup(Home(home)).settings == Settings("all,unexplained-request", max_trail_mb=7)
    assert "already covers these calls. Nothing was changed" in run("scan", "--fix").words


def test_fix_keeps_json_clean_and_is_all_that_a_newcomer_needs(home, run):
    write_log(home, NARROWER_CALL, mode=FULL, at=1)
    done = run("scan", "--fix", "--json")
    assert (json.loads(done.stdout)["install_command"], done.stderr.split()[0]) == (
        "retry-noop install --rules all",
        "Installed",
    )
    assert json.loads(run("scan", "--json").stdout)["install_command"] is None


def test_fix_cannot_change_a_program_that_uses_dsh_patch(home, run):
    write_log(home, NARROWER_CALL, mode=FULL, at=1)
    note_load(home, {"sdk": True, "rules": "all", "tools": "bash"})
    done = run("scan", "--fix", code=1)
    assert (
        'dsh_patch(rules="all", tools="bash,write")' in done.stdout,
        "cannot" in done.stderr,
    ) == (True, True)
    assert not (home / "cordis.patch.yml").exists()


def test_a_dsh_that_ran_after_a_program_with_dsh_patch_needs_an_install(home, run):
    note_load(home, {"sdk": True, "rules": "narrower-mode"})
    write_log(home, NARROWER_CALL, mode=FULL)
    for command in ("scan", "audit"):
        assert suggested(run(command)) == ["install", "--rules", "all"]
    assert "[calls-missed]" in run("doctor", "--dsh=none", code=1).words


def test_a_program_with_dsh_patch_that_outlasts_another_needs_no_install(home, run):
    note_load(home, {"sdk": True, "rules": "same-mode"}, ended="2999-01-01T00:00:00Z")
    note_load(home, {"sdk": True, "rules": "same-mode"})
    write_log(home, ("write", BLANK, expected_rejection(BLANK, None)), mode=FULL)
    for command in ("scan", "audit"):
        assert "not installed" not in run(command).words


@pytest.mark.parametrize("has_loaded", [True, False])
def test_a_covered_rejection_after_the_mount_means_that_it_is_not_working(home, run, has_loaded):
    write_log(home, NARROWER_CALL, mode=FULL, at=1)
    run("install")
    if has_loaded:
        note_load(home)
    write_log(home, ("write", BLANK, expected_rejection(BLANK, None)), mode=FULL)
    assert "not working" not in run("scan").words
    write_log(home, NARROWER_CALL, mode=FULL)
    assert "is not working" in (said := run("scan").words)
    assert "already covers" not in said
    [fault] = json.loads(run("scan", "--json").stdout)["faults"].values()
    assert fault["code"] == "calls-missed"


def test_scan_counts_real_escalations_that_were_refused(home, run):
    refusal = f'the user rejected escalating this command to "{FULL}"'
    nobody = (
        f'sandbox escalation to "{FULL}" requires approval, but no approval channel is available'
    )
    calls = [("bash", asking(FULL), refusal), ("bash", asking(FULL), nobody), ("bash", {}, refusal)]
    write_log(home, *calls, mode=CONFINED)
    report = json.loads(run("scan", "--json").stdout)
    assert (report["refused_escalations"], report["rejected_calls"]) == (2, 0)
    assert "refused: 2. No rule will retry them." in run("scan").words


def test_a_copy_that_shows_no_settings_is_advised_from_its_records(tmp_path, run):
    store(
        tmp_path,
        record("declined", reason="rule-off", rule="narrower-mode", narrower=True),
        record("declined", reason="rule-off", rule="no-request"),
        record("declined", reason="tool-off", tool="mine"),
        record("declined", reason="tool-off", tool="x; reboot"),
    )
    done = run("audit", tmp_path)
    assert suggested(done) == ["install", "--rules", "+no-request", "--tools", "+mine"]
    assert "was written" in done.words


def test_two_homes_with_one_session_id_both_count_and_a_copy_is_named(tmp_path, run):
    def scan(*arguments):
        return json.loads(run("scan", "--json", *arguments).stdout)

    for at, name in enumerate("ab", start=1):
        write_log(tmp_path / name, NARROWER_CALL, mode=FULL, at=at, session="nightly")
    report = scan("--dsh-home", tmp_path / "a", "--dsh-home", tmp_path / "b")
    assert (report["sessions"], report["by_session"], report["skipped"]) == (2, {"nightly": 2}, [])
    shutil.copytree(tmp_path / "b" / "sessions", tmp_path / "backup")
    report = scan(tmp_path / "backup", tmp_path / "b")
    [skipped] = report["skipped"]
    assert (report["rejected_calls"], "another log of the session" in skipped["cause"]) == (1, True)


def test_a_home_named_as_a_path_is_judged_by_its_own_settings(tmp_path, run):
    write_log(tmp_path, NARROWER_CALL, mode=FULL, at=1)
    run("install", "--rules=all", "--tools=bash", "--dsh-home", tmp_path)
    assert suggested(run("scan", tmp_path)) == [
        "install",
        "--tools",
        "+write",
        "--dsh-home",
        str(tmp_path),
    ]


@pytest.fixture
def used_both_ways(home, run):
    """DSH has run on the row alone, and then a program has passed `dsh_patch` as well."""
    run("install")
    note_load(home, started=1, time="2001-01-01T00:00:00Z")
    note_load(home, started=2)
    note_load(home, {"sdk": True, "rules": "all"}, started=2, ended="2999-01-01T00:00:00Z")
    return home


def test_a_home_with_both_mounts_gets_the_advice_for_each(used_both_ways, run):
    store(used_both_ways, record("declined", reason="rule-off", rule="no-sandbox", session_id="s"))
    by_patch = 'dsh_patch(rules="all,no-sandbox")'
    done = run("audit")
    assert (done.words.endswith(by_patch), suggested(done)[-1]) == (True, "+no-sandbox")

    trail = str(used_both_ways / "retry-noop")
    assert by_patch in report(1, "s", Start(trail, {"rules": "all"}, True)).text
    assert "retry-noop install --rules" in report(1, "s", Start(trail, {})).advice


def test_nor_that_the_row_is_broken(used_both_ways, run):
    shutil.rmtree(used_both_ways / "retry-noop-plugin")
    store(used_both_ways, record("declined", reason="rule-off", rule="no-sandbox"))
    assert "[modules-missing]" in run("audit").words
    assert "FAIL modules" in run("doctor", "--dsh=none", code=1).words


def test_nor_that_the_row_is_lost(home, run):
    run("install")
    note_load(home, started=1)
    note_load(home, {"sdk": True}, started=1)
    (home / "cordis.patch.yml").write_text("[]")
    write_log(home, NARROWER_CALL, mode=FULL)
    said = run("audit").words
    assert ("[calls-missed]" in said, "Restart DSH" in said) == (True, False)
    assert suggested(run("audit"))[0] == "install"


@pytest.mark.parametrize("wear", ["another build", "a missing relay"])
def test_a_worn_install_is_renewed_by_the_advice(home, run, wear):
    run("install", "--rules=all")
    entry = read_setup(Home(home)).row.entry
    if wear == "a missing relay":
        entry.unlink()
    else:
        entry.parent.rename(entry.parent.with_name("0" * 12))
        patch = home / "cordis.patch.yml"
        patch.write_bytes(patch.read_bytes().replace(entry.parent.name.encode(), b"0" * 12))
    assert run("scan").words.endswith("To renew the install: retry-noop install")
    run("scan", "--fix")
    assert json.loads(run("scan", "--json").stdout)["install_command"] is None
    assert read_setup(Home(home)).settings == Settings("all")


def test_a_lost_row_is_said_and_comes_back_with_its_settings(home, run):
    run("install", "--rules=all")
    store(home, record())
    (home / "cordis.patch.yml").unlink()
    done = run("audit")
    assert "retry-noop is not installed" in done.words
    assert suggested(done) == ["install", "--rules", "all"]


@pytest.mark.parametrize(
    ("installed", "call", "rules"),
    [
        (None, ("bash", NARROWER, None), "all"),
        (None, NARROWER_CALL, "all"),
        (None, ("bash", asking(FULL), NO_SANDBOX), "all,no-sandbox"),
        (None, ("bash", {"command": "grep justification"}, None), None),
        ("default", ("bash", {"justification": None}, None), "+all"),
        ("all", ("bash", NARROWER, None), None),
        ("same-mode", ("bash", NARROWER, None), None),
        ("+no-request", ("bash", BLANK, expected_rejection(BLANK, None)), "+blank-justification"),
    ],
)
def test_any_call_with_the_fields_calls_for_all_unless_the_user_has_chosen(
    home, run, installed, call, rules
):
    write_log(home, call, mode=FULL, at=1)
    if installed:
        run("install", "--rules", installed)
    advised = json.loads(run("scan", "--json").stdout)["install_command"]
    assert (advised and arguments_of(advised)) == (rules and ["install", "--rules", rules])


def test_a_copy_in_which_dsh_has_run_is_advised_as_a_home(tmp_path, run):
    run("install", "--dsh-home", tmp_path / "source")
    copy = shutil.copytree(tmp_path / "source", tmp_path / "copy")
    store(copy, record("declined", reason="rule-off", rule="no-request"))
    assert "--dsh-home" not in suggested(run("audit", copy))
    note_load(copy)
    assert suggested(run("audit", copy))[-2:] == ["--dsh-home", str(copy)]


def test_after_an_uninstall_audit_and_scan_advise_the_same(home, run):
    run("install", "--rules=all")
    write_log(
        home, ("bash", UNEXPLAINED, expected_rejection(UNEXPLAINED, None)), mode=CONFINED, at=1
    )
    store(home, record("declined", reason="may-widen", rule="unexplained-request"))
    run("uninstall")
    for command in ("audit", "scan"):
        assert suggested(run(command)) == ["install", "--rules", "all,unexplained-request"]


def test_scan_gives_its_reason_to_advise_where_nothing_was_rejected(home, run):
    write_log(home, ("bash", NARROWER, None), mode=FULL, at=1)
    said = run("scan").words
    assert ("none was left rejected" in said, "often goes on to forms" in said) == (True, True)


@pytest.mark.parametrize(
    ("rules", "advised"),
    [("default", "+all"), ("same-mode", "+blank-justification,+lone-justification")],
)
def test_for_two_rules_the_slash_command_advises_all_unless_some_were_chosen(home, rules, advised):
    for rule in ("blank-justification", "lone-justification"):
        store(
            home, record("declined", reason="rule-off", rule=rule, narrower=False, session_id="s")
        )
    advice = report(1, "s", Start(str(home / "retry-noop"), {"rules": rules})).advice
    assert advised in arguments_of(advice.partition("run: ")[2])
