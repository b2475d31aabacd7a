"""What DSH sends to a gateway, with and without the setting that docs/rules.md describes."""

import pytest

from ..calls import bash

pytestmark = pytest.mark.any_dsh


def tools_sent(dsh, api, **more):
    gateway = {
        "api": api,
        "baseURL": "MODEL_URL/v1",
        "apiKeyEnv": "DEEPSEEK_API_KEY",
        "models": [{"id": "my-model"}],
        **more,
    }
    rows = [{"id": "llm-pi-ai", "config": {"providers": {"my-gateway": gateway}}}]
    dsh.start(rows=rows, lean=False, provider="my-gateway", model="my-model")
    answer, requests = dsh.model.script, []
    dsh.model.script = lambda request: requests.append(request) or answer(request)
    assert dsh.read(bash("echo hi")) == "hi\n"
    dsh.stop()
    tools = next(request["tools"] for request in requests if request.get("tools"))
    return {tool["name"]: tool for tool in (tool.get("function", tool) for tool in tools)}


@pytest.mark.since((0, 2))
@pytest.mark.parametrize("api", ["openai-responses", "openai-completions"])
def test_the_setting_adds_strict_false_to_each_tool_and_changes_nothing_else(dsh, api):
    usual = tools_sent(dsh, api)
    changed = tools_sent(dsh, api, compat={"supportsStrictMode": True})
    assert not any("strict" in tool for tool in usual.values())
    assert changed == {name: {**tool, "strict": False} for name, tool in usual.items()}

    schema = changed["bash"]["parameters"]
    assert "sandbox_permissions" in set(schema["properties"]) - set(schema["required"])
