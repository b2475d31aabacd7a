import pytest

from retry_noop import dsh_patch
from retry_noop._trial.wire import Call

from ..calls import BLANK, NARROWER, REJECTED, RESCUED, write
from . import later_releases as later

pytestmark = pytest.mark.any_dsh


@pytest.mark.parametrize(
    ("change", "said", "outcomes"),
    [
        (later.NO_NESTED_CALLS, "Created file", [RESCUED]),
        (later.READ_ONLY_ARGUMENTS, REJECTED, [("declined", "arguments-locked")]),
        (later.READS_LATE, "Created file", [RESCUED]),
        (later.ACCEPTS_NARROWER, "Created file", []),
    ],
    ids=["tools.execute throws", "read-only arguments", "reads late", "accepts narrower"],
)
def test_a_narrower_request(dsh, change, said, outcomes):
    assert said in dsh.start(dsh_patch("all"), setup=change).read(write("a", **NARROWER))
    assert dsh.outcomes() == outcomes
    assert ((dsh.workspace / "a").exists(), dsh.complaints) == (said != REJECTED, [])
    dsh.run(write("b", **BLANK))
    assert (dsh.workspace / "b").exists() == (said != REJECTED)
    assert len(dsh.decisions()) == len(outcomes) + 1


def test_apply_patch_by_default_and_a_plugins_tool_by_name(dsh):
    setup = """for (const name of ['apply_patch', 'exec_command'])
        tool(name, (args) => rejectEscalation(args) ?? 'ran')"""
    dsh.start(dsh_patch(), setup=setup).run(
        Call("apply_patch", NARROWER), Call("exec_command", NARROWER)
    )
    assert dsh.outcomes() == [RESCUED, ("declined", "tool-off")]
    dsh.stop()
    dsh.cli("install", "--tools", "default,exec_command")
    assert dsh.start(setup=setup).read(Call("exec_command", NARROWER)) == "ran"
