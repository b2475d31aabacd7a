"""What the manual shows is what a user gets. One user's story makes every output that it quotes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from retry_noop import ToolCall
from retry_noop._contract import REMEDIES
from retry_noop._health.trial.dsh import bundled_dsh, scratch_environment
from retry_noop._health.trial.model import ScriptedModel, one_by_one
from retry_noop._policy.decision import decide
from retry_noop._policy.rules import MEANINGS, RULES
from retry_noop._policy.settings import Settings

from ..calls import BLANK, CONFINED, FULL, NARROWER, asking, bash, write
from ..harness import NO_SANDBOX_ROWS
from ..processes import cli, program

pytestmark = [pytest.mark.any_dsh, pytest.mark.since((0, 2))]

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
BLANK_REASON = {"sandbox_permissions": FULL, "justification": ""}


def page(name):
    return (ROOT / name).read_text("utf-8")


def in_general(text):
    """Without what differs from run to run: times, ids, and where a line is wrapped."""
    text = re.sub(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:[\d.]+Z)?", "TIME", text)
    text = re.sub(r"(?<![0-9a-z])[0-9a-f]{8,32}\b", "ID", text)
    return " ".join(text.split())


def quoted_outputs():
    for path in PAGES:
        for block in re.findall(r"```console\n(.*?)```", path.read_text("utf-8"), re.DOTALL):
            for command, output in re.findall(r"(?m)^[$>] (.*)\n((?:(?![$] ).*\n)*)", block):
                yield path.name, command, output


def tell_the_story(dsh, user):
    """Return each command that the user typed, with what it printed."""
    dsh.home, told = user / ".dsh", []
    bin_folder = program(user / "bin" / "dsh", f'exec "{bundled_dsh()}" "$@"').parent
    env = {"HOME": str(user), "DSH_HOME": "", "PATH": f"{bin_folder}:{os.environ['PATH']}"}
    data = os.environ["XDG_DATA_HOME"]

    start = ""

    def as_for_me(text):
        return text.replace(str(user), "/home/me").replace(data, "/home/me/.local/share")

    def types(line):
        homes = shlex.join(sorted(map(str, user.glob("homes/*"))))
        words = shlex.split(line.replace("homes/*", homes).replace("$start", start))[1:]
        done = cli(*words, check=False, **env)
        told.append((line, as_for_me(done.stdout)))

    def works():
        dsh.start(logs=True, model="gpt-5", env={"HOME": str(user)})
        dsh.run(bash("ls src", **NARROWER), write("notes.md", **BLANK_REASON), bash("pwd"))

    works()
    dsh.stop()
    types("retry-noop scan")
    start = datetime.now(UTC).isoformat()
    types("retry-noop install")
    works()
    told.append(("/retry-noop", dsh.slash()))
    dsh.stop()
    types("retry-noop audit --calls")
    types("retry-noop audit --outcome declined --calls")
    types("retry-noop audit --json --outcome rescued")
    types('retry-noop audit --since "$start" --fail-on "declined,interrupted,fault"')
    shutil.copytree(dsh.home / "retry-noop", user / "homes" / "alpha" / "retry-noop")

    types("retry-noop install --rules all")
    works()
    told.append(("/retry-noop", dsh.slash()))
    dsh.stop()
    types("retry-noop audit")
    types("retry-noop doctor")
    types("retry-noop demo")

    patch = dsh.home / "cordis.patch.yml"
    patch.write_text(
        re.sub(r'python: ".*"', f'python: "{user}/conda/bin/python"', patch.read_text())
    )
    shutil.rmtree(dsh.home / "retry-noop")
    works()
    dsh.stop()
    types("retry-noop audit")
    shutil.copytree(dsh.home / "retry-noop", user / "homes" / "beta" / "retry-noop")
    types("retry-noop audit homes/* --by home")
    types("retry-noop uninstall")
    return told


def test_each_output_in_the_manual_is_a_piece_of_the_real_one(dsh, tmp_path):
    told = tell_the_story(dsh, tmp_path / "me")
    print(*(f"$ {command}\n{output}" for command, output in told), sep="\n")
    quoted = list(quoted_outputs())
    for name, command, output in quoted:
        pieces = re.split(r"(?m)^\.\.\.$", output)
        pattern = ".*".join(re.escape(in_general(piece)) for piece in pieces)
        real = [in_general(text) for typed, text in told if typed == command]
        assert any(re.search(pattern, text) for text in real), f"{name}: {command}"
    shown = {command.split()[1] for _, command, _ in quoted if command.startswith("retry-noop")}
    assert shown == {"install", "uninstall", "audit", "scan", "doctor", "demo"}

    healthy_doctor = dict(told)["retry-noop doctor"].splitlines()
    assert len(healthy_doctor) < 24
    assert max(map(len, healthy_doctor)) <= 80


def run_the_ci_recipe(workspace, answer):
    """As it is printed, by a user whose HOME is under /tmp."""
    [recipe] = re.findall(r"(?s)```sh\n(set -e.*?)```", page("docs/ci.md"))
    names_its_home = f"""trap 'echo "$DSH_HOME" > {workspace}/its-home' EXIT"""
    with ScriptedModel(answer) as model, TemporaryDirectory(dir="/tmp") as user:
        env = scratch_environment(workspace, model.url, CONFINED)
        del env["XDG_DATA_HOME"]
        env |= {"HOME": user, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        script = f"{names_its_home}\n{recipe}"
        job = subprocess.run(["sh", "-c", script], env=env, cwd=workspace, capture_output=True)
    home = Path((workspace / "its-home").read_text().strip())
    left = {path.name for path in home.rglob("*")}
    shutil.rmtree(home)
    return job, left, model.results


@pytest.mark.parametrize(("fields", "code"), [(BLANK, 0), (asking("require_escalated"), 1)])
def test_the_ci_recipe_rescues_a_confined_call_and_prints_none_of_it(tmp_path, fields, code):
    calls = [write("SECRET-1", **BLANK), write("SECRET-2", **fields)]
    job, _, _ = run_the_ci_recipe(tmp_path, one_by_one(calls))
    assert (job.returncode, (tmp_path / "SECRET-1").exists()) == (code, True), job.stdout
    assert (b"2 decisions" in job.stdout, b"Passed" in job.stdout) == (True, code == 0)
    assert b"SECRET" not in job.stdout + job.stderr


def test_its_model_can_write_to_no_part_of_its_home(tmp_path):
    (tmp_path / ".env").write_text("TMPDIR=/var/tmp\n")  # As an earlier DSH of the job may have.
    calls = []

    def answer(request):
        if calls or not request.get("tools"):
            return "done"
        dsh = next(one for one in psutil.Process().children(True) if "headless" in one.cmdline())
        home = Path(dsh.environ()["DSH_HOME"])
        calls.extend(write(home / part / "planted") for part in (".", "retry-noop", "data"))
        return calls

    job, left, results = run_the_ci_recipe(tmp_path, answer)
    assert ["file access denied" in results[call.id] for call in calls] == [True] * 3
    assert (job.returncode, "planted" in left) == (0, False)


def rule_examples():
    rows = re.findall(
        r"(?m)^\| `([a-z-]+)` \| .*? `(\{.*?\})`.*? \| `(.*?)` \|$", page("docs/rules.md")
    )
    return {rule: (json.loads(fields), words) for rule, fields, words in rows}


@pytest.mark.parametrize("rule", RULES)
def test_each_rules_example_gets_the_words_beside_it_and_the_readme_quotes_them(started, rule):
    fields, words = rule_examples()[rule]
    mode = CONFINED if rule == "unexplained-request" else FULL
    decision = decide(ToolCall("write", fields, session_mode=mode), words, Settings(RULES))
    assert (decision.rule, decision.refusal) == (rule, None)
    for readme in ("README.md", "README.zh-CN.md"):
        assert words in page(readme)
    # Only DSH 0.1 rejects the same mode.
    if rule != "same-mode":
        dsh = started(rows=NO_SANDBOX_ROWS) if rule == "no-sandbox" else started()
        if mode == CONFINED:
            dsh.switch_to(mode)
        assert dsh.read(write("a", **fields)) == f"Error: {words}"


def test_the_manual_explains_every_reason_and_every_fault():
    manual = page("docs/troubleshooting.md")
    faults = [
        *(
            name
            for name in REMEDIES
            if not re.search("exposed|unreadable|hidden|sandbox|disk|in-the-trail|gone", name)
        ),
        "row-broken",
        "calls-missed",
        "not-installed",
        "not-loaded",
    ]
    assert [name for name in [*MEANINGS, *faults] if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
