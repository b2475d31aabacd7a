"""`demo`."""

import json

import click
import msgspec

from .._errors import UserError
from .._install.modules import SHIPPED
from .._install.row import Row
from .._settings import Settings
from .._trial.dsh import bundled_dsh, dsh_on_path
from .._trial.proof import prove
from .output import say, say_verbatim


@click.command()
def demo() -> None:
    """Watch a real DSH reject a call, and the plugin rescue it.

    It needs no API key and no network, and uses a scratch home.
    """
    dsh = bundled_dsh() or dsh_on_path()
    if dsh is None:
        raise UserError(
            "the demo needs a DSH: put dsh on the PATH, or install the extra from the checkout "
            'with pip install ".[dsh]"'
        )
    say("Starting a real DSH at full access, with a scripted model and a scratch home.")
    [proof] = prove(dsh, ["narrower-mode"], Row.of(SHIPPED, Settings()))
    _section("The model calls:", f"{proof.call.tool} {json.dumps(proof.call.arguments)}")
    _section("Without retry-noop, it reads:", proof.read_without)
    _section("With retry-noop, it reads:", proof.read_with)
    if proof.record:
        _section("The audit record:", json.dumps(msgspec.to_builtins(proof.record)))
    if not proof.holds:
        raise UserError(f"the call was not rescued: {proof.fault or 'run `retry-noop doctor`'}")


def _section(title: str, body: str) -> None:
    say()
    say(title)
    for line in body.splitlines():
        say_verbatim(line)
