"""Sends each rule's call through a real DSH, without the plugin and with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._install.row import Row
from ..._policy.calls import MODE, REASON, ToolCall
from ..._policy.decision import decide
from ..._policy.rejections import CONFINED, FULL_ACCESS
from ..._policy.rules import MEANINGS, RULES, Rule
from ..._policy.settings import Settings
from ..._trail.record import Record
from ..home_notes import DshNote
from ..notes import Fault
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
_NO_SANDBOX_ROWS: list[Json] = [
    {"id": "permission", "disabled": True},
    {"id": "fs-sandbox", "disabled": True},
    {"insert": [{"name": "@deepseek-ai/dsh-fs-local"}]},
]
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
    fault: Fault | None
    note: DshNote
    """Both are what the relay left in the scratch home."""

    @property
    def cause(self) -> str | None:
        """Why it does not hold, as far as retry-noop has said."""
        if self.fault:
            return f"{self.fault.cause} [{self.fault.code}]"
        return MEANINGS.get(self.record.reason or "") if self.record else None

    @property
    def holds(self) -> bool:
        return self.with_plugin in ("rescued", "accepted")


class _Scene(NamedTuple):
    mode: str
    has_sandbox: bool = True


# Full access has a narrower mode to ask for, and only a confined session has a wider one.
_SCENES = {"unexplained-request": _Scene(CONFINED), "no-sandbox": _Scene(FULL_ACCESS, False)}


def prove(
    dsh: Sequence[str], rules: Sequence[Rule], plugin: Row, on_step: Callable[[str], object]
) -> list[Proof]:
    """With `write`, which every DSH has on every system, and which needs no sandbox program."""
    by_scene: dict[_Scene, dict[Rule, Call]] = {}
    for rule in rules:
        calls = by_scene.setdefault(_SCENES.get(rule, _Scene(FULL_ACCESS)), {})
        calls[rule] = _write(rule, FIELDS_BY_RULE[rule])
    proofs: list[Proof] = []
    for scene, calls in by_scene.items():
        rows = [] if scene.has_sandbox else _NO_SANDBOX_ROWS
        control = _write("control", {})
        stock = run_task(dsh, scene.mode, [control, *calls.values()], None, rows)
        if not _ran("control", stock):
            raise DshError(f"{dsh[-1]} failed a plain call ({stock.results[control.id][:200]})")
        if not proofs:
            on_step("Sent test calls to a scratch DSH, without retry-noop.")
        try:
            helped = run_task(dsh, scene.mode, list(calls.values()), plugin, rows)
        except DshError as error:
            raise PluginError(str(error)) from None
        on_step(f"Tried {', '.join(calls)} too." if proofs else "Sent them again, with retry-noop.")
        proofs += [_proof(rule, scene.mode, call, stock, helped) for rule, call in calls.items()]
    return proofs


def _write(name: str, fields: Json) -> Call:
    return Call("write", {"file_path": f"{name}.txt", "content": "hello\n", **fields})


def _ran(name: str, run: Run) -> bool:
    return f"{name}.txt" in run.files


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
    return Proof(
        rule, call, without, with_plugin, read_without, read_with, record, helped.fault, helped.note
    )
