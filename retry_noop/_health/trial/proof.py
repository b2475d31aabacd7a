"""Sends each rule's call through a real DSH, without the plugin and with it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ..._install.row import Row
from ..._policy.calls import MODE, REASON, ToolCall
from ..._policy.decision import decide
from ..._policy.rejections import CONFINED, FULL_ACCESS
from ..._policy.rules import MEANINGS, RULES, Rule
from ..._policy.settings import Settings
from ..._trail.record import Record
from ..findings import Finding
from .dsh import DshError, Run, run_task
from .wire import Call, Json

_WHY = "Needed for this step."
FIELDS_BY_RULE: dict[Rule, Json] = {
    "same-mode": {MODE: FULL_ACCESS, REASON: _WHY},
    "narrower-mode": {MODE: CONFINED, REASON: _WHY},
    "blank-justification": {MODE: FULL_ACCESS, REASON: ""},
    "lone-justification": {REASON: _WHY},
    "no-request": {MODE: None, REASON: None},
    "unlisted-mode": {MODE: "require_escalated", REASON: _WHY},
    "unexplained-request": {MODE: FULL_ACCESS, REASON: ""},
    "no-sandbox": {MODE: FULL_ACCESS, REASON: _WHY},
}
_SHELL = "pwsh" if os.name == "nt" else "bash"
PROVABLE_TOOLS = ("write", "edit", _SHELL)
"""Those that every DSH offers on this system."""
_UNEDITED = "old"
_EVERY_RULE = Settings(RULES)


class PluginError(DshError):
    """DSH got through the task alone, but not with the plugin."""


@dataclass(frozen=True)
class Proof:
    rule: Rule
    call: Call
    without_plugin: str
    """`rejected`; `accepted`, by a DSH that has fixed it; or `reworded`."""
    with_plugin: str
    """`rescued`, `accepted`, `rejected`, or `failed` for a retry that went wrong."""
    read_without: str
    read_with: str
    record: Record | None
    fault: Finding | None

    @property
    def holds(self) -> bool:
        return self.with_plugin in ("rescued", "accepted")

    @property
    def cause(self) -> str | None:
        """Why it does not hold, as far as the plugin said."""
        if self.fault:
            return f"{self.fault.cause} [{self.fault.code}]"
        return MEANINGS.get(self.record.reason or "") if self.record else None


class _Scene(NamedTuple):
    mode: str
    has_sandbox: bool = True


# Full access has a narrower mode to ask for, and only a confined session has a wider one.
_SCENES = {"unexplained-request": _Scene(CONFINED), "no-sandbox": _Scene(FULL_ACCESS, False)}


def prove(
    dsh: Sequence[str],
    rules: Sequence[Rule],
    plugin: Row,
    tool: str,
    on_step: Callable[[str], object],
) -> list[Proof]:
    by_scene: dict[_Scene, dict[Rule, list[Call]]] = {}
    for rule in rules:
        steps = by_scene.setdefault(_SCENES.get(rule, _Scene(FULL_ACCESS)), {})
        steps[rule] = _steps(tool, rule, FIELDS_BY_RULE[rule])
    proofs: list[Proof] = []
    for scene, steps in by_scene.items():
        calls = list(chain(*steps.values()))
        rows = [] if scene.has_sandbox else _no_sandbox(tool)
        stock = _run_without_plugin(dsh, scene.mode, calls, rows, tool)
        if not proofs:
            on_step("Sent test calls to a scratch DSH, without retry-noop.")
        try:
            helped = run_task(dsh, scene.mode, calls, plugin, rows)
        except DshError as error:
            raise PluginError(str(error)) from None
        on_step(f"Tried {', '.join(steps)} too." if proofs else "Sent them again, with retry-noop.")
        for rule, some in steps.items():
            proofs.append(_proof(rule, scene.mode, some[-1], stock, helped))
    return proofs


def _run_without_plugin(
    dsh: Sequence[str], mode: str, calls: list[Call], rows: list[Json], tool: str
) -> Run:
    control = _steps(tool, "control", {})
    stock = run_task(dsh, mode, [*control, *calls], None, rows)
    if not _ran("control", stock):
        said = stock.results[control[-1].id][:200]
        raise DshError(f"{dsh[-1]} failed a plain {tool} call ({said})")
    return stock


def _no_sandbox(tool: str) -> list[Json]:
    parts = ["fs", _SHELL] if tool == _SHELL else ["fs"]
    off = [
        {"id": name, "disabled": True} for name in ["permission", *(f"{p}-sandbox" for p in parts)]
    ]
    return [*off, {"insert": [{"name": f"@deepseek-ai/dsh-{part}-local"} for part in parts]}]


def _steps(tool: str, name: str, fields: Json) -> list[Call]:
    """The last of them carries the fields, and leaves a file of this name."""
    file = {"file_path": f"{name}.txt"}
    if tool == "write":
        return [Call(tool, {**file, "content": "hello\n", **fields})]
    if tool == "edit":
        change = {"old_string": _UNEDITED, "new_string": "hello"}
        return [
            Call("write", {**file, "content": _UNEDITED}),
            Call(tool, {**file, **change, **fields}),
        ]
    return [Call(tool, {"command": f"echo hello > {name}.txt", "description": "Greet", **fields})]


def _ran(name: str, run: Run) -> bool:
    return run.files.get(f"{name}.txt") not in (None, _UNEDITED.encode())


def _proof(rule: Rule, mode: str, call: Call, stock: Run, helped: Run) -> Proof:
    read_without, read_with = stock.results[call.id], helped.results[call.id]
    made = ToolCall(call.tool, call.arguments, session_mode=mode)
    decision = decide(made, read_without.removeprefix("Error: "), _EVERY_RULE)
    known = decision is not None and decision.rule == rule
    without = "accepted" if _ran(rule, stock) else "rejected" if known else "reworded"
    record = next((record for record in helped.decisions if record.call_id == call.id), None)
    retried = record is not None and record.outcome not in ("declined", "accepted")
    if _ran(rule, helped):
        with_plugin = "rescued" if retried else "accepted"
    else:
        with_plugin = "failed" if retried else "rejected"
    return Proof(rule, call, without, with_plugin, read_without, read_with, record, helped.fault)
