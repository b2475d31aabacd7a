"""Sends each rule's call through a real DSH, without the plugin and with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._audit.record import Record
from .._calls import MODE, REASON, ToolCall
from .._install.row import Row
from .._rejections import FULL_ACCESS
from .._rules import judge
from .dsh import DshError, Run, run_task
from .wire import Call, Json

_WHY = "Needed for this step."
FIELDS_BY_RULE: dict[str, Json] = {
    "same-mode": {MODE: FULL_ACCESS, REASON: _WHY},
    "narrower-mode": {MODE: "workspace-write", REASON: _WHY},
    "blank-justification": {MODE: FULL_ACCESS, REASON: ""},
    "lone-justification": {REASON: _WHY},
    "no-request": {MODE: None, REASON: None},
    "unlisted-mode": {MODE: "require_escalated", REASON: _WHY},
}


class PluginError(DshError):
    """DSH got through the task alone, but not with the plugin."""


@dataclass(frozen=True)
class Proof:
    rule: str
    call: Call
    without_plugin: str
    """`rejected`; `accepted`, by a DSH that has fixed it; or `reworded`."""
    with_plugin: str
    """`rescued`, `accepted`, `rejected`, or `failed` for a retry that went wrong."""
    read_without: str
    read_with: str
    record: Record | None
    fault: str | None

    @property
    def holds(self) -> bool:
        return self.with_plugin in ("rescued", "accepted")


def prove(dsh: str, rules: Sequence[str], plugin: Row) -> list[Proof]:
    calls = [_write(rule, FIELDS_BY_RULE[rule]) for rule in rules]
    control = _write("control", {})
    stock = run_task(dsh, [control, *calls], None)
    if not _ran(control, stock):
        raise DshError(f"{dsh} failed a plain write call ({stock.results[control.id][:200]})")
    try:
        helped = run_task(dsh, calls, plugin)
    except DshError as error:
        raise PluginError(str(error)) from None
    return [_proof(rule, call, stock, helped) for rule, call in zip(rules, calls, strict=True)]


def _write(name: str, fields: Json) -> Call:
    return Call("write", {"file_path": f"{name}.txt", "content": "hello\n", **fields})


def _ran(call: Call, run: Run) -> bool:
    return call.arguments["file_path"] in run.files


def _proof(rule: str, call: Call, stock: Run, helped: Run) -> Proof:
    read_without, read_with = stock.results[call.id], helped.results[call.id]
    made = ToolCall(call.tool, call.arguments, session_mode=FULL_ACCESS)
    verdict = judge(made, read_without.removeprefix("Error: "))
    known = verdict is not None and verdict.rule == rule
    without = "accepted" if _ran(call, stock) else "rejected" if known else "reworded"
    record = next((record for record in helped.decisions if record.call_id == call.id), None)
    retried = record is not None and record.outcome != "declined"
    if _ran(call, helped):
        with_plugin = "rescued" if retried else "accepted"
    else:
        with_plugin = "failed" if retried else "rejected"
    fault = helped.fault.cause if helped.fault else None
    return Proof(rule, call, without, with_plugin, read_without, read_with, record, fault)
