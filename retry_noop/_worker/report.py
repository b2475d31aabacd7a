"""What `/retry-noop` says: the home's diagnosis, and what became of one session's calls."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .._diagnosis.advice import Need, advise, install_command, need_of
from .._diagnosis.diagnose import diagnose
from .._diagnosis.findings import Diagnosis, Finding
from .._home import Home
from .._install.build import build_id
from .._policy.settings import read_settings
from .._shell import command
from .._trail.reader import TrailReader, parse
from .._trail.record import OUTCOMES, Record
from .protocol import Reply, Start

_TITLES = {"standing": "Not working", "mended": "Mended, but not yet proved", "ended": "Last fault"}


def report(request_id: int, session_id: str, start: Start) -> Reply:
    home = Home.holding(Path(start.trail))
    diagnosis = _for_this_mount(diagnose(home), start)
    session = _SessionTally(home.trail, session_id)
    reply = Reply(request_id, "show", text=session.counts)

    lines: list[str] = []
    for finding in diagnosis.findings:
        if reply.doubt is None and finding.status != "ended":
            reply.doubt = _headline(finding)
        else:
            lines.append(_headline(finding))
        lines.append(_remedy(finding))
    lines += [f"Not counted: {path.name} ({why})." for path, why in session.skipped.items()]
    lines += _on_what_was_not_rescued(session, diagnosis)

    if start.build not in (None, build_id()):
        renew = install_command(diagnosis.setup)
        lines.append(f"The installed relay is older than the package. Run: {renew}")
    reply.advice = "\n".join(lines)
    return reply


class _SessionTally:
    def __init__(self, trail: Path, session_id: str) -> None:
        self.session_id = session_id
        self.outcomes: Counter[str] = Counter()
        self.needs: Counter[Need] = Counter()
        self._as_written = json.dumps(session_id).encode()

        reader = TrailReader(trail, self._parse_if_ours)
        for decision in reader:
            if decision.session_id != session_id:
                continue
            self.outcomes[decision.outcome] += 1
            if need := need_of(decision):
                self.needs[need] += 1
        self.skipped = reader.skipped

    @property
    def counts(self) -> str:
        shown = [outcome for outcome in OUTCOMES if self.outcomes[outcome] or outcome == "rescued"]
        return ", ".join(f"{self.outcomes[outcome]} {outcome}" for outcome in shown)

    def _parse_if_ours(self, line: bytes) -> Record | None:
        return parse(line) if self._as_written in line else None


def _for_this_mount(diagnosis: Diagnosis, start: Start) -> Diagnosis:
    """The advice is for the DSH that asks, whatever else has run in its home."""
    if start.build is None:
        settings = read_settings(start.settings)
        setup = replace(diagnosis.setup, mounted_by="dsh_patch", settings=settings)
    else:
        setup = diagnosis.setup.as_mounted_by_the_row()
    return replace(diagnosis, setup=setup)


def _headline(finding: Finding) -> str:
    return f"{_TITLES[finding.status]}: {finding.cause} [{finding.code}]."


def _remedy(finding: Finding) -> str:
    text, to_run = finding.remedy
    return f"{text} Run: {to_run}" if to_run else text


def _on_what_was_not_rescued(session: _SessionTally, diagnosis: Diagnosis) -> list[str]:
    lines = []
    advice = advise(diagnosis, session.needs)
    not_rescued = session.outcomes.total() - session.outcomes["rescued"]
    if session.needs and advice.command:
        is_dsh_patch = diagnosis.setup.mounted_by == "dsh_patch"
        verb = "give this to DSH's SDK" if is_dsh_patch else "run"
        lines.append(f"To rescue such calls, {verb}: {advice.command}")
        not_rescued -= session.needs.total()
    if not_rescued:
        audit = command("audit", "--session", session.session_id, home=diagnosis.setup.home)
        lines.append(f"To see why, run: {audit}")
    return lines
