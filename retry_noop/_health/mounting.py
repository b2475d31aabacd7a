"""Whom to advise, in a home whose latest load was by `dsh_patch`.

A DSH without `dsh_patch` may use that home too, and then its calls are the ones that need help.
"""

from dataclasses import replace

from .._logs.recent import RecentLogs
from .._logs.window import Window
from .._trail.reader import TrailReader
from .setup import Setup


def with_the_mount_in_need(setup: Setup, logs: RecentLogs, window: Window) -> Setup:
    if setup.mounted_by != "dsh_patch":
        return setup
    if not setup.row:
        is_install_needed = _has_rejections_after_dsh_patch(setup, logs, window)
        return replace(setup, mounted_by=None) if is_install_needed else setup
    if setup.has_run_on_the_row_alone and not _was_last_declined_under_dsh_patch(setup):
        return setup.as_mounted_by_the_row()
    return setup


def _has_rejections_after_dsh_patch(setup: Setup, logs: RecentLogs, window: Window) -> bool:
    loads = [load for load in setup.loads if load.config]
    if loads[-1].ended is None or any(load.is_running for load in loads):
        return False
    last_end = max(load.ended for load in loads if load.ended)
    since = max(last_end, window.since or last_end)
    return bool(logs.rejected_calls(Window(since, window.until), is_wanted=lambda _: True))


def _was_last_declined_under_dsh_patch(setup: Setup) -> bool:
    records = TrailReader(setup.home.trail).records(mentioning=["declined"])
    last = max((record.time for record in records if record.outcome == "declined"), default=None)
    if last is None:
        return False
    return any(load.is_sdk and load.span.overlaps(Window(last, last)) for load in setup.loads)
