"""Needless fields that the DSH in hand really rejects, for the tests that run on new releases.

That is a narrower request, until a DSH accepts those. Then it is a blank reason.
"""

from retry_noop._health.trial.dsh import bundled_dsh, run_task

from . import calls
from .harness import LEAN_ROWS, OTHER_DSH, one_first_boot_at_a_time


def _rejects_a_narrower_request():
    call = calls.write("a", **calls.NARROWER)
    with one_first_boot_at_a_time():
        run = run_task([OTHER_DSH or bundled_dsh()], calls.FULL, [call], None, LEAN_ROWS)
    return "a" not in run.files


REJECTS_NARROWER = _rejects_a_narrower_request()
if REJECTS_NARROWER:
    NEEDLESS, RULE = calls.NARROWER, "narrower-mode"
    MESSAGE = calls.not_wider(calls.CONFINED, calls.FULL)
else:
    NEEDLESS, RULE = {**calls.NARROWER, "justification": ""}, "blank-justification"
    MESSAGE = "invalid justification: expected a non-empty sentence"

REJECTED = f"Error: {MESSAGE}"
RESCUED = ("rescued", RULE)
RULES = f"default,{RULE}"
