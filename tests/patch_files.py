"""Patch files as people save them. DSH boots with each of SAVED, and with none of EMPTY."""

_ENTRY = "- id: session-title-llm  # 不要标题 🙂\n  disabled: !!js 1 + 1 === 2\n"

SAVED = {
    "comments and a !!js tag": f"# mine\n\n{_ENTRY}\n# the end\n",
    "CRLF and a BOM": "\ufeff" + f"# mine\n{_ENTRY}".replace("\n", "\r\n"),
    "no last newline": _ENTRY.rstrip(),
    "an indented list": "  - id: session-title-llm\n    disabled: true\n",
    "document markers": f"%YAML 1.2\n---\n{_ENTRY}...\n",
    "a tab before a comment": f"\t# mine\n{_ENTRY}",
    "tabs that do not indent": "- id:\tsession-title-llm\t# mine\n  disabled: true\t\n",
    "an anchor and a block of text": "- &a\n  id: session-title-llm\n  note: |+\n    x\n\n- *a\n",
    "a URL in brackets": f"{_ENTRY}  note: [mcp-remote, http://127.0.0.1:9/sse?key=abc]\n",
    "?? in braces": f"{_ENTRY}  note: {{a: !!js process.env.A ?? 1}}\n",
    "anchors of any name": f"{_ENTRY}  note: [&gpt-5.5 a, &模型 b, *gpt-5.5, *模型]\n",
    "an anchor defined twice": f"{_ENTRY}  note: [&a 1, &a 2, *a]\n",
    "[]": "[]\n",
    "[] alone": "[]",
    "[] among comments": '# one\r\n[ ]  # "two"\r\n# three\r\n',
    "[] after a marker": "--- []\n",
    "[] before an end marker": "[]\n...\n",
    "[] between markers": "# mine\r\n---\r\n[] # none\r\n... # the end\r\n",
    "JSON with tabs": '[\n\t{\n\t\t"id": "session-title-llm",\n\t\t"disabled": true\n\t}\n]\n',
    "JSON": '[\n  {"id": "session-title-llm", "disabled": true}\n]\n',
}
EMPTY = ["", "\n", "# mine\n", "# no last newline", "\ufeff# mine\r\n", "---\n"]
