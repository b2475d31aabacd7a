"""`doctor`."""

import sys

import click

from .._doctor import Doctor
from .._install.home import Home
from .options import home_option, json_option
from .output import describe_fault, say, say_json, say_table, say_verbatim


@click.command()
@click.option("--dsh", metavar="PATH", help="The dsh to prove it on.  [default: dsh on the PATH]")
@json_option
@home_option
def doctor(home: Home, dsh: str | None, as_json: bool) -> None:
    """Check the install, then prove each rule on your own DSH.

    The proof runs in a scratch home, with a scripted model. The exit status is 1 if a check fails.
    """
    visit = Doctor(home, dsh)
    visit.examine()
    (_show_json if as_json else _show)(visit)
    sys.exit(0 if visit.ok else 1)


def _proof_rows(visit: Doctor) -> list[dict[str, object]]:
    return [
        {
            "rule": proof.rule,
            "without_plugin": proof.without_plugin,
            "with_plugin": proof.with_plugin,
            "enabled": _is_on(visit, proof.rule),
            "dsh_said": proof.read_without,
        }
        for proof in visit.proofs
    ]


def _is_on(visit: Doctor, rule: str) -> bool:
    return visit.row is not None and rule in visit.settings.rules


def _show_json(visit: Doctor) -> None:
    say_json(
        {
            "ok": visit.ok,
            "home": visit.home.path,
            "installed": visit.row is not None,
            "settings": visit.row and visit.settings,
            "checks": visit.checks,
            "proof": _proof_rows(visit),
            "last_fault": visit.fault,
        }
    )


def _show(visit: Doctor) -> None:
    for check in visit.checks:
        say(check.detail, f"{'ok' if check.ok else 'FAIL':<5}{check.name:<10}", " " * 15)
        if check.remedy:
            say_verbatim(" " * 13 + check.remedy)
    if visit.proofs:
        say_table(
            ["rule", "without the plugin", "with it", "your setting"],
            (
                [p.rule, p.without_plugin, p.with_plugin, "on" if _is_on(visit, p.rule) else "off"]
                for p in visit.proofs
            ),
        )
    if visit.fault:
        say()
        say(describe_fault(visit.fault))
