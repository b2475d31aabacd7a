"""What all commands share: errors, the home, and output."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from retry_noop._shell import _for_powershell

from ..logs import write_log
from ..processes import QUIET_PWSH, cli, suggested
from ..records import record, store


@pytest.mark.parametrize(
    ("arguments", "cause", "code"),
    [
        ("install --rules same", "unknown rule 'same'", 1),
        ("install --max-trail-mb lots", "'lots' is not a valid", 2),
        ("install --dsh-home ''", "it is empty", 2),
        ("audit --since yesterday-ish", "'yesterday-ish' is not a date", 2),
        ("scan --until 2026-02-30", "'2026-02-30' is not a date", 2),
        ("audit --outcome saved", "'saved' is not one of", 2),
        ("audit --fail-on failed,saved", "'saved' is not one of", 2),
        ("audit --by month", "'month' is not one of", 2),
        ("audit --by day --calls", "give one of the two", 2),
        ("audit --dsh-home nowhere", "no DSH home at", 1),
        ("uninstall --dsh-home nowhere", "no DSH home at", 1),
        ("scan nowhere", "no folder or log at nowhere", 1),
        ("demo --dsh nowhere", "nowhere is not a program", 1),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(home, run, arguments, cause, code):
    [line] = run(*shlex.split(arguments), code=code).stderr.splitlines()
    assert cause in line
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("variable", "flags", "name"),
    [
        ("~/variable", ["--dsh-home", "~/flag"], "flag"),
        ("~/variable", [], "variable"),
        ("~/ padded", [], " padded"),
        (" ", [], ".dsh"),
    ],
)
def test_the_home_is_the_flag_else_the_variable(user, run, monkeypatch, variable, flags, name):
    monkeypatch.setenv("DSH_HOME", variable)
    report = json.loads(run("doctor", "--json", "--dsh=none", *flags, code=1).stdout)
    assert report["home"] == str(user.usual.parent / name)


def test_with_neither_home_it_makes_the_usual_one(user, run):
    assert "No DSH has run in this home yet" in run("install").words
    assert ((user.usual / "cordis.patch.yml").exists(), user.desktop.exists()) == (True, False)


def test_with_only_the_desktop_home_every_command_acts_on_that(user, run):
    user.desktop.mkdir(parents=True)
    run("install")
    store(user.desktop, record())
    assert "1 rescued" in run("audit").words
    assert json.loads(run("doctor", "--json", "--dsh=none", code=1).stdout)["installed"]
    assert "Uninstalled" in run("uninstall").words
    assert not user.usual.exists()


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("install --rules all", 0),
        ("audit", 0),
        ("scan", 0),
        ("doctor --dsh none", 1),
        ("uninstall", 0),
    ],
)
def test_with_both_homes_it_prints_the_command_for_the_other(user, run, command, code):
    for home in (user.usual, user.desktop):
        home.mkdir(parents=True)
    arguments = suggested(run(*command.split(), code=code))
    assert arguments == [*command.split(), "--dsh-home", str(user.desktop)]
    assert list(user.desktop.iterdir()) == []
    assert "DSH Desktop" not in run(*arguments, code=code).stdout


def test_a_closed_pipe_ends_audit_quietly(home):
    store(home, *[record()] * 1000)
    command = [sys.executable, "-m", "retry_noop", "audit", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["outcome"] == "rescued"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_legacy_code_page_does_not_change_a_piped_command(tmp_path):
    (home := tmp_path / "我的 é").mkdir()
    done = cli("audit", "--dsh-home", home, PYTHONIOENCODING="cp1252")
    assert suggested(done)[-1] == str(home)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_any_word_pastes_into_powershell(tmp_path):
    words = ["a,b", "--rules", "1.0", "C:\\我的 🙂\\", "it's $HOME", "`a` \u2018b\u2019 \u201c;&(@"]
    line = "Show " + " ".join(map(_for_powershell, words))
    script = tmp_path / "paste.ps1"
    show = "function Show { ConvertTo-Json -Compress -EscapeHandling EscapeNonAscii $args }"
    script.write_text(f"{show}\n{line}", "utf-8")
    quiet = {**os.environ, **QUIET_PWSH}
    said = subprocess.check_output([shutil.which("pwsh"), "-NoProfile", script], env=quiet)
    assert list(map(json.loads, said.splitlines())) == [words]


@pytest.mark.parametrize("command", ["audit", "scan"])
def test_a_reader_imports_nothing_slow_that_it_does_not_need(home, command):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    code += "; import retry_noop.__main__"
    loaded = subprocess.check_output([sys.executable, "-c", code, command], text=True).split()
    assert f"retry_noop._cli.{command}" in loaded
    assert not {"asyncio", "filelock", "subprocess", "sqlite3", "structlog", "ruamel.yaml"} & set(
        loaded
    )


@pytest.mark.any_os
def test_a_zip_with_any_one_byte_damaged_ends_in_no_traceback(tmp_path, run):
    session = write_log(tmp_path, mode="read-only")
    [log] = tmp_path.glob(f"sessions/*/{session}/*")
    with zipfile.ZipFile(whole := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as export:
        export.write(log, "会话/session.jsonl")
    for index in range(len(whole.getvalue())):
        damaged = bytearray(whole.getvalue())
        damaged[index] ^= 0xFF
        (path := tmp_path / f"{index}.zip").write_bytes(damaged)
        report = json.loads(run("scan", "--json", path, log).stdout)
        assert report["sessions"] >= 1


@pytest.mark.parametrize("name", ["home[1]", "home$$", "%NAME%"])
@pytest.mark.parametrize("joiner", [" ", "="])
def test_a_path_that_exists_as_typed_is_taken_as_typed(tmp_path, run, monkeypatch, name, joiner):
    monkeypatch.setenv("NAME", "home1")
    for folder in (name, "home1", "home$"):
        store(tmp_path / folder, record(call_id=folder))
    flags = ["--dsh-home", tmp_path / name] if joiner == " " else [f"--dsh-home={tmp_path / name}"]
    assert json.loads(run("audit", "--json", *flags).stdout)["call_id"] == name


@pytest.mark.windows
def test_windows_still_gets_its_wildcards_and_variables(tmp_path, run, monkeypatch):
    monkeypatch.setenv("HOMES", str(tmp_path / "homes[1]"))
    for name in ("alpha", "beta"):
        store(tmp_path / "homes[1]" / name, record())
    assert "2 decisions" in run("audit", "%HOMES%\\*").words
    run("install", "--dsh-home", tmp_path / "new$$[1]")
    assert (tmp_path / "new$$[1]" / "cordis.patch.yml").exists()
