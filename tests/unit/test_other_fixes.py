"""`install` and `doctor` name what looks like another fix, and leave it where it is."""

import json

import pytest

ROWS = """\ufeff# mine\r
- insert:\r
  - {id: mine, name: "file:///home/me/plugins/Strip-Sandbox-Args/index.mjs"}\r
  - {name: "file:///home/me/escalation-lab/plugins/theme/lib/index.mjs"}\r
  - {name: old-escalation-fix, disabled: true}\r
  - {name: "@deepseek-ai/dsh-sandbox-escalation"}\r
"""
FIX = "dsh-sandbox-escalation-fix"


@pytest.fixture
def home(home):
    (web := home / "profiles" / "web").mkdir(parents=True)
    names = [FIX, "dsh-sandbox-landlock", "dsh-permission-rules"]
    manifest = {"dependencies": dict.fromkeys(names, "1"), "dsh": {"profile": {"bundles": names}}}
    (web / "package.json").write_text(json.dumps(manifest), "utf-8-sig")
    (web / "cordis.patch.yml").write_text("- insert: [{id: gpt-permissions-fix, name: ./a.mjs}]")
    (home / "cordis.patch.yml").write_bytes(ROWS.encode())
    (broken := home / "profiles" / "broken").mkdir()
    for name in ("package.json", "cordis.patch.yml"):
        (broken / name).write_text("[{")
    return home


def test_each_is_named_with_the_way_to_remove_it(home, run, monkeypatch):
    monkeypatch.setattr("retry_noop._health.running._RELOAD_SECONDS", 0)
    for said in (run("install").words, run("doctor", "--dsh=none", code=1).words):
        assert said.count(" may be one.") == 3
        assert f"dsh plugin --profile web remove {FIX}" in said
        assert f"Args/index.mjs may be one. To remove it, delete its entry from {home}" in said
        assert f"a.mjs may be one. To remove it, delete its entry from {home / 'profiles'}" in said
    assert "Strip-Sandbox-Args" in (home / "cordis.patch.yml").read_text("utf-8")

    done = run("doctor", "--json", "--dsh=none", code=1)
    failed = [check["name"] for check in json.loads(done.stdout)["checks"] if not check["ok"]]
    assert (failed, FIX in done.stderr) == (["dsh"], True)
