"""The main job, for each way in which a call can reach a tool."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.wire import Call

from ..calls import (
    BLANK,
    CONFINED,
    FULL,
    NARROWER,
    READ_ONLY,
    REJECTED,
    RESCUED,
    UNEXPLAINED,
    asking,
    bash,
    edit,
    in_code,
    not_wider,
    pwsh,
    run_code,
    write,
)
from ..harness import IS_0_2, PWSH_ROWS
from ..processes import QUIET_PWSH, cli, eventually


@pytest.fixture
def shared(started):
    return started(dsh_patch(tools="+meet"))


def three_tools(name, fields):
    return [
        bash(f"echo out; echo err >&2; echo ran >> {name}.log; exit 3", **fields),
        write(f"{name}.txt", "old", **fields),
        edit(f"{name}.txt", "old", "new", **fields),
    ]


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("session", "requested"), [(FULL, FULL), (CONFINED, CONFINED), (FULL, CONFINED)]
)
@pytest.mark.oldest_dsh
def test_a_rejected_call_gets_the_very_result_of_the_clean_call(
    started, shared, session, requested
):
    def read(dsh, fields):
        dsh.reset().switch_to(session)
        return [dsh.read(call).replace(str(dsh.root), "") for call in three_tools("a", fields)]

    is_rejected = requested != session or not IS_0_2
    stock = read(started(), asking(requested))
    assert (stock == [f"Error: {not_wider(requested, session)}"] * 3) == is_rejected
    assert read(shared, asking(requested)) == read(started(), {})
    assert (shared.text("a.log"), shared.text("a.txt")) == ("ran\n", "new")
    rule = "same-mode" if requested == session else "narrower-mode"
    assert shared.outcomes() == [("rescued", rule)] * 3 * is_rejected
    assert shared.complaints == []


@pytest.mark.any_dsh
def test_install_then_audit_json_on_an_empty_home(dsh):
    dsh.cli("install")
    call = write("a.txt", **NARROWER)
    dsh.start(lean=False).run(call)
    dsh.stop()
    [decision] = map(json.loads, dsh.cli("audit", "--json").stdout.splitlines())
    assert (
        decision.items()
        >= {
            "session_id": dsh.session_id,
            "call_id": call.id,
            "tool": "write",
            "rule": "narrower-mode",
            "requested_mode": CONFINED,
            "session_mode": FULL,
            "outcome": "rescued",
        }.items()
    )

    dsh.cli("uninstall")
    assert dsh.start(lean=False).read(write("b.txt", **NARROWER)) == REJECTED
    assert dsh.outcomes() == [RESCUED]


@pytest.mark.any_dsh
def test_the_openai_provider_route(dsh):
    route = {"apiKeyEnv": "DEEPSEEK_API_KEY", "baseURL": "MODEL_URL/v1"}
    rows = [{"id": "llm-pi-ai", "config": {"providers": {"openai": route}}}]
    dsh.start(dsh_patch(), rows=rows, lean=False, provider="openai", model="gpt-5")
    assert dsh.read(bash("echo hi", **NARROWER)) == dsh.read(bash("echo hi")) == "hi\n"
    assert dsh.outcomes() == [RESCUED]


def test_a_background_command_outlives_the_retry(shared):
    command = "until [ -e go ]; do sleep 0.05; done; echo ran | tee -a log"
    said = shared.read(bash(command, run_in_background=True, **NARROWER))
    (shared.workspace / "go").touch()
    job = {"job_id": re.search(r"bash-[\w-]+", said)[0], "wait": True}
    assert "ran" in shared.read(Call("job_output", job))
    assert shared.text("log") == "ran\n"
    assert shared.outcomes() == [RESCUED]


@pytest.mark.any_dsh
def test_a_large_output_is_spilled_once(dsh):
    rows = [{"id": "spill-local", "config": {"root": str(dsh.root / "spills")}}]
    dsh.start(dsh_patch(), rows=rows)
    clean, rescued = (dsh.read(bash("seq 12000", **fields)) for fields in ({}, NARROWER))
    spill = re.compile(re.escape(str(dsh.root / "spills")) + r"\S+\.txt")
    assert spill.sub("", rescued) == spill.sub("", clean)
    assert Path(spill.search(rescued)[0]).read_text().split() == [str(n + 1) for n in range(12000)]
    assert len(list((dsh.root / "spills").rglob("*.txt"))) == 2


def test_parallel_calls_keep_their_own_results(shared):
    # Each of the retries ends only once all of them have begun.
    setup = """
        let begun = 0
        tool('meet', async (args) => {
          rejectEscalation(args)
          begun += 1
          while (begun < 4) await sleep(5)
          await sleep(40 - 10 * args.n)
          return args.n
        }, { isConcurrencySafe: () => true })"""
    calls = [Call("meet", {"n": n, **NARROWER}) for n in range(4)]
    calls += [bash(f"echo -n {n}", **NARROWER) for n in range(4, 6)]
    shared.plug(setup).run(calls)
    assert [shared.model.results[call.id] for call in calls] == list("012345")
    assert shared.outcomes() == [RESCUED] * 6
    assert len(shared.workers()) == 1


def test_a_subagents_call(shared):
    call = bash("echo from the child", **NARROWER)
    shared.run(Call("subagent", {"description": "d", "prompt": shared.script(call)}))
    assert eventually(lambda: shared.model.results.get(call.id)) == "from the child\n"
    [record] = shared.decisions()
    assert record.outcome == "rescued"
    assert record.session_id not in (None, shared.session_id)


def program_running(command, **fields):
    return f"return (await {in_code(bash(command, **fields))}).stdout.text"


def test_a_call_inside_run_code(coding):
    assert coding.read(run_code(program_running("echo hi | tee -a log", **NARROWER))) == "hi\n"
    assert coding.text("log") == "hi\n"
    assert [(r.tool, r.outcome) for r in coding.decisions()] == [("bash", "rescued")]


@pytest.mark.since((0, 2))
def test_run_code_itself_with_a_call_inside_it(coding):
    call = run_code(program_running("echo hi | tee -a log", **NARROWER), **NARROWER)
    assert coding.read(call) == coding.text("log") == "hi\n"
    decisions = [(record.tool, record.outcome) for record in coding.decisions()]
    assert decisions == [("bash", "rescued"), ("run_code", "rescued")]


def test_a_mode_switched_mid_session(guest):
    guest.start(dsh_patch("all")).switch_to(CONFINED)
    unexplained = {"sandbox_permissions": CONFINED}
    guest.switch_to(FULL)
    guest.run(write("a", **NARROWER), write("b", **unexplained))
    guest.switch_to(READ_ONLY)
    guest.run(write("c", **NARROWER), write("d", **unexplained))
    assert sorted(path.name for path in guest.workspace.iterdir()) == ["a", "b"]
    assert [(r.outcome, r.session_mode) for r in guest.decisions()] == [
        ("rescued", FULL),
        ("rescued", FULL),
        ("declined", READ_ONLY),
    ]


def test_a_retry_that_fails_returns_its_own_error(shared):
    clean = shared.read(edit("missing.txt", "a", "b"))
    assert clean.startswith("Error: ")
    assert shared.read(edit("missing.txt", "a", "b", **NARROWER)) == clean
    assert shared.outcomes() == [("failed", "tool-error")]


@pytest.mark.oldest_dsh
def test_the_slash_command_counts_this_session_alone(guest):
    shared = guest.start(dsh_patch(tools="+meet"))
    assert shared.slash() == "Healthy. This session: 0 rescued."
    shared.run(write("a", **NARROWER), write("b", **NARROWER), write("c", justification="Why not."))
    shared.run(write("d", **NARROWER), session_id="another")
    counts, advice = shared.slash().splitlines()
    assert counts == "Healthy. This session: 2 rescued, 1 declined."
    assert 'dsh_patch(rules="same-mode,narrower-mode,lone-justification", tools=' in advice

    shared.run(edit("missing", "a", "b", **NARROWER))
    _, _, command = shared.slash().partition("\nTo see why, run: retry-noop ")
    assert "4 decisions" in (said := cli(*shlex.split(command)).words)
    assert "tool-error: the call ended in an error of its own" in said


@pytest.mark.usefixtures("sandbox")
@pytest.mark.any_dsh
@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.parametrize(
    ("rule", "fields"), [("blank-justification", BLANK), ("unexplained-request", UNEXPLAINED)]
)
def test_a_confined_pwsh_command(started, outside, rule, fields):
    dsh = started(
        dsh_patch("all,unexplained-request"), mode=CONFINED, rows=PWSH_ROWS, env=QUIET_PWSH
    )
    said = dsh.read(pwsh(f"Add-Content log ran; Set-Content {outside}/a out; 'done'", **fields))
    assert "done" in said
    assert (dsh.text("log"), list(outside.iterdir())) == ("ran\n", [])
    assert dsh.outcomes() == [("rescued", rule)]
