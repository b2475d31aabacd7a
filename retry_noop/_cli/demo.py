"""`demo`."""

import json
from pathlib import Path

import click
import msgspec

from .._errors import UserError
from .._health.trial.dsh import scratch_folder
from .._health.trial.programs import FoundDsh, found_dshs, named_dsh
from .._health.trial.proof import prove
from .._home import Home
from .._install.modules import SHIPPED
from .._install.row import Row
from .._install.worker import copy_worker
from .._policy.rules import ALL_RULES, DEFAULT_RULES
from .._policy.settings import Settings
from .options import dsh_option
from .output import say, say_verbatim


@click.command()
@dsh_option
def demo(dsh: str | None) -> None:
    """Watch a real DSH reject a call, and retry-noop rescue it.

    It needs no API key and no network, and uses a scratch home.
    """
    program = named_dsh(dsh) if dsh else _any_dsh()
    say("Starting a real DSH, with a scripted model and a scratch home:")
    say_verbatim(str(program))
    rules = sorted(ALL_RULES, key=lambda rule: rule != "narrower-mode")
    with scratch_folder() as scratch:
        row = Row.of(SHIPPED, copy_worker(Path(scratch)), Settings(rules))
        proofs = prove(program.command, rules, row, say)
    if not (proof := next((p for p in proofs if p.without_plugin != "accepted"), None)):
        say("This DSH accepts every call that the demo knows, so there is nothing to rescue.")
        return
    if proof.rule not in DEFAULT_RULES:
        say(f"This DSH accepts a narrower mode by itself. It still needs the rule {proof.rule}.")
    _section("The model calls:", f"{proof.call.tool} {json.dumps(proof.call.arguments)}")
    _section("Without retry-noop, it reads:", proof.read_without)
    _section("With retry-noop, it reads:", proof.read_with)
    if proof.record:
        _section("The audit record:", json.dumps(msgspec.to_builtins(proof.record)))
    if not proof.holds:
        raise UserError(f"the call was not rescued: {proof.cause or 'run `retry-noop doctor`'}")


def _any_dsh() -> FoundDsh:
    """The bundled one first, since it is known to show the fault."""
    for program in sorted(found_dshs(Home.find()), key=lambda dsh: dsh.origin != "bundled"):
        return program
    raise UserError(
        "the demo needs a DSH: name one with --dsh, or install the extra from the checkout "
        'with pip install ".[dsh]"'
    )


def _section(title: str, body: str) -> None:
    say()
    say(title)
    for line in body.splitlines():
        say_verbatim(line)
