"""Sends each rule's call through a real DSH, without the plugin and with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._install.row import Row
from .._policy.calls import MODE, REASON, ToolCall
from .._policy.decision import decide
from .._policy.rejections import CONFINED, FULL_ACCESS
from .._policy.rules import MEANINGS, RULES, Rule
from .._policy.settings import Settings
from .._trail.record import Record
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
}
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
    fault: str | None

    @property
    def holds(self) -> bool:
        return self.with_plugin in ("rescued", "accepted")

    @property
    def cause(self) -> str | None:
        """Why it does not hold, as far as the plugin said."""
        return self.fault or (MEANINGS.get(self.record.reason or "") if self.record else None)


def prove(dsh: Sequence[str], rules: Sequence[Rule], plugin: Row) -> list[Proof]:
    """Full access has a narrower mode to ask for, and only a confined session has a wider one."""
    by_mode: dict[str, list[Rule]] = {}
    for rule in rules:
        by_mode.setdefault(CONFINED if rule == "unexplained-request" else FULL_ACCESS, []).append(
            rule
        )
    return [proof for mode, some in by_mode.items() for proof in _prove_in(mode, dsh, some, plugin)]


def _prove_in(mode: str, dsh: Sequence[str], rules: Sequence[Rule], plugin: Row) -> list[Proof]:
    calls = [_write(rule, FIELDS_BY_RULE[rule]) for rule in rules]
    control = _write("control", {})
    stock = run_task(dsh, mode, [control, *calls], None)
    if not _ran(control, stock):
        raise DshError(f"{dsh[-1]} failed a plain write call ({stock.results[control.id][:200]})")
    try:
        helped = run_task(dsh, mode, calls, plugin)
    except DshError as error:
        raise PluginError(str(error)) from None
    return [
        _proof(rule, mode, call, stock, helped) for rule, call in zip(rules, calls, strict=True)
    ]


def _write(name: str, fields: Json) -> Call:
    return Call("write", {"file_path": f"{name}.txt", "content": "hello\n", **fields})


def _ran(call: Call, run: Run) -> bool:
    return call.arguments["file_path"] in run.files


def _proof(rule: Rule, mode: str, call: Call, stock: Run, helped: Run) -> Proof:
    read_without, read_with = stock.results[call.id], helped.results[call.id]
    made = ToolCall(call.tool, call.arguments, session_mode=mode)
    decision = decide(made, read_without.removeprefix("Error: "), _EVERY_RULE)
    known = decision is not None and decision.rule == rule
    without = "accepted" if _ran(call, stock) else "rejected" if known else "reworded"
    record = next((record for record in helped.decisions if record.call_id == call.id), None)
    retried = record is not None and record.outcome != "declined"
    if _ran(call, helped):
        with_plugin = "rescued" if retried else "accepted"
    else:
        with_plugin = "failed" if retried else "rejected"
    fault = helped.fault.cause if helped.fault else None
    return Proof(rule, call, without, with_plugin, read_without, read_with, record, fault)
