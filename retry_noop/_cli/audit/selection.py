"""Picks decisions out of the trails of one home or several."""

import heapq
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from ..._home import Home
from ..._logs.window import Window
from ..._trail.reader import TrailReader
from ..._trail.record import OUTCOMES, Record

KINDS = (*OUTCOMES, "narrower")
"""What `--outcome` and `--fail-on` take."""

Entry = tuple[Record, datetime, Home]
"""A decision, the time of its first record, and where it was made."""


class Selection(NamedTuple):
    """Each filter means "any of these", and an empty one admits all."""

    window: Window = Window()
    sessions: tuple[str, ...] = ()
    """Any part of a session's id, since the table shows only part of it."""
    tools: tuple[str, ...] = ()
    """In lower case."""
    kinds: tuple[str, ...] = ()

    def admits(self, record: Record) -> bool:
        return (
            self.window.holds(record.time)
            and (not self.sessions or any(s in (record.session_id or "") for s in self.sessions))
            and (not self.tools or record.tool.lower() in self.tools)
            and (not self.kinds or is_any_of(record, self.kinds))
        )


def is_any_of(record: Record, kinds: Collection[str]) -> bool:
    """`narrower` is a call that ran, or may have, with more access than it asked for."""
    if record.outcome in kinds:
        return True
    reached_the_tool = record.outcome != "declined" and record.reason not in (
        "denied",
        "auto-review",
    )
    return "narrower" in kinds and record.narrower and reached_the_tool


def select(readers: Mapping[Home, TrailReader], selection: Selection) -> Iterator[Entry]:
    """In time order, as each trail is."""
    everything = selection == Selection()

    def entries(home: Home) -> Iterator[Entry]:
        for record, began in readers[home].with_beginnings():
            if everything or selection.admits(record):
                yield record, began, home

    return iter(heapq.merge(*map(entries, readers), key=lambda entry: entry[0].time))
