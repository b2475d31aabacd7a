"""The npm build of DSH, in a browser. CONTRIBUTING.md says how to set it up."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from retry_noop._contract import REMEDIES
from retry_noop._health.trial.dsh import scratch_environment
from retry_noop._health.trial.model import ScriptedModel

from ..calls import FULL, asking, bash, not_wider
from ..processes import cli

pytestmark = pytest.mark.web

DSH = Path(__file__).parent / "node_modules" / ".bin" / "dsh"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Whether these words end before the row is cut off.
SHOWS = """(row, words) => {
  const range = document.createRange(), text = row.firstChild
  const start = text.data.indexOf(words)
  range.setStart(text, start)
  range.setEnd(text, start + words.length)
  return range.getBoundingClientRect().right <= row.getBoundingClientRect().right
}"""


@pytest.fixture
def model():
    with ScriptedModel(lambda _: "done") as model:
        yield model


@pytest.fixture
def url(tmp_path, model):
    with psutil.Popen(
        [DSH, "--profile", "web", "--no-open", "--port", "0"],
        cwd=tmp_path,
        env=scratch_environment(tmp_path / "home", model.url, FULL),
        stdout=subprocess.PIPE,
        text=True,
    ) as dsh:
        try:
            yield next(url[0] for line in dsh.stdout if (url := re.search(r"http://\S+", line)))
        finally:
            dsh.terminate()


@pytest.fixture
def page(url):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(locale="en-US", viewport={"width": 1100, "height": 760})
        page.goto(url)
        yield page


def open_workspace(page, folder):
    folder.mkdir()
    for button in ("Continue", "Choose workspace", "Edit path"):
        page.get_by_role("button", name=button).last.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(f"{folder}\n")
    page.get_by_role("button", name="Open", exact=True).click()


def send(page, text):
    box = page.get_by_role("textbox").last
    box.fill(text)
    box.press("Enter")


def test_an_open_session_is_rescued_once_the_plugin_is_installed(tmp_path, model, page):
    def ask(prompt, answer, **changes):
        call = bash("echo All tests pass.", description="Run the tests", **asking(FULL) | changes)
        steps = iter([[call], answer])
        model.script = lambda request: next(steps) if request.get("tools") else "Run the tests"
        send(page, prompt)
        page.get_by_text(answer).wait_for()
        return model.results[call.id]

    home = ("--dsh-home", tmp_path / "home")
    open_workspace(page, tmp_path / "project")
    assert ask("Run the tests.", "The call was rejected.") == f"Error: {not_wider(FULL, FULL)}"
    page.get_by_text("not strictly wider").first.wait_for()

    assert "has loaded it" in cli("install", *home).words
    assert ask("I have run retry-noop install. Try again.", "It ran.") == "All tests pass.\n"
    send(page, "/retry-noop")
    page.get_by_text("Healthy. This session: 1 rescued.").wait_for()
    page.screenshot(path=os.environ.get("SCREENSHOT", tmp_path / "web.png"))

    ask("Once more.", "It was declined.", justification="")
    send(page, "/retry-noop")
    row = page.get_by_text("1 rescued, 1 declined").last
    assert row.evaluate(SHOWS, "retry-noop install --rules +blank-justification")

    trail = (tmp_path / "home" / "retry-noop").rename(tmp_path / "trail")
    (obstacle := tmp_path / "home" / "retry-noop").touch()
    send(page, "/retry-noop")
    row = page.get_by_text("Not working: the audit trail").last
    row.wait_for()
    assert row.evaluate(SHOWS, REMEDIES["trail-unwritable"]["text"])
    row.click()
    opened = page.get_by_text("Calls end as they would without retry-noop.").last
    assert "[trail-unwritable]" in opened.inner_text()
    assert opened.evaluate("e => e.checkVisibility() && e.scrollWidth <= e.clientWidth")
    obstacle.unlink()
    trail.rename(obstacle)

    assert "Restart" not in cli("uninstall", *home).words
    assert "not strictly wider" in ask("And now?", "Rejected again.")
    decision = json.loads(cli("audit", "--json", "--calls", "--outcome", "rescued", *home).stdout)
    assert (decision["rule"], decision["summary"]) == ("same-mode", "echo All tests pass.")

    with page.expect_download() as export:
        send(page, "/export")
    export.value.save_as(tmp_path / "export.zip")
    report = json.loads(cli("scan", "--json", tmp_path / "export.zip").stdout)
    assert (report["tool_calls"], report["by_session"]) == (4, {decision["session_id"]: 3})


def test_doctor_finds_the_dsh_that_loaded_the_plugin_as_after_npx_and_proves_it(tmp_path, url):
    home = ("--dsh-home", tmp_path / "home")
    cli("install", "--rules", "all", *home)
    report = json.loads(cli("doctor", "--json", *home, PATH="").stdout)
    assert report["dsh"]["origin"] == "loaded"
    assert [rule["status"] for rule in report["rules"]] == ["rescued"] * 6 + ["off"] * 2
