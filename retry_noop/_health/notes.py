"""The two kinds of note in a trail's folder. The relay writes a load's, and `install` its own."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec.structs import replace

from .._files import (
    is_unreadable,
    make_own_folder,
    make_private_folder,
    read_small,
    set_aside_if_unreadable,
    write_atomically,
)
from .._home import INSTALLS_FOLDER, LOADS_FOLDER, Home
from .._logs.window import Window
from .._shell import command
from .beacon import answers

Time = Annotated[datetime, msgspec.Meta(tz=True)]
Unread = dict[str, str]
"""The paths that could not be read, and why."""

_CLOCKS_DIFFER_BY = timedelta(minutes=15)


class Fault(msgspec.Struct, frozen=True):
    time: Time
    code: str
    cause: str
    tool: str | None = None
    """Set if only this tool's calls are affected."""
    ended: Time | None = None
    """When its own load worked again."""
    remedy: str | None = None
    """The name of its remedy, if that is not its code."""


class NotedDsh(msgspec.Struct, frozen=True):
    """Only ever shown. The worker can write to a load's note, so nothing in it is run."""

    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    version: str | None

    def __str__(self) -> str:
        return f"{self.command[-1]} ({self.version or 'version unknown'})"


class Load(msgspec.Struct, frozen=True):
    """One load of the relay by one DSH process."""

    v: int
    pid: int
    time: Time
    config: dict[str, Any]
    started: float | None = None
    """When the process did, which tells it from another with the same pid."""
    address: str | None = None
    """A local socket that answers while the relay is loaded."""
    trail: str | None = None
    program: NotedDsh | None = None
    faults: tuple[Fault, ...] = ()
    last_turn: Time | None = None
    ended: Time | None = None
    pruned_until: Time | None = None
    """This load removed older notes, which told of the time up to then."""

    # The reader fills these in.
    file: str = ""
    is_running: bool = False

    @property
    def is_sdk(self) -> bool:
        return self.config.get("sdk") is True

    @property
    def process(self) -> tuple[int, float | None]:
        return self.pid, self.started

    @property
    def signs_of_life(self) -> list[datetime]:
        of_faults = (time for fault in self.faults for time in (fault.time, fault.ended))
        return list(filter(None, [self.time, self.last_turn, self.ended, *of_faults]))

    @property
    def span(self) -> Window:
        if self.is_running:
            return Window(self.time, None)
        # A killed DSH cannot note its end, so its load ends at the last sign of it.
        return Window(self.time, self.ended or max(filter(is_past, self.signs_of_life)))


class Install(msgspec.Struct, frozen=True):
    """One run of `install` or `uninstall`."""

    time: Time
    config: dict[str, Any] | None
    """None for an uninstall."""
    trail: str | None = None
    is_change: bool = True
    """If not, it has only shown that the worker starts."""


_Note = TypeVar("_Note", Load, Install)


def end_of_the_present() -> datetime:
    """What is dated later was written before the clock was set back, and has no place in time."""
    return datetime.now(UTC) + _CLOCKS_DIFFER_BY


def is_past(time: datetime) -> bool:
    return time < end_of_the_present()


def read_loads(trail: Path, unread: Unread) -> list[Load]:
    """Oldest first."""
    loads = []
    for path, load in _read_notes(trail / LOADS_FOLDER, Load, unread).items():
        is_running = not load.ended and bool(load.address) and answers(str(load.address))
        # If the clock was set back while it ran, its start is not its earliest time.
        start = min(load.signs_of_life + [datetime.now(UTC)] * is_running)
        # The notes from before release 0.4 do not hold all faults, so they prove nothing.
        if load.v >= 2 and is_past(start):
            loads.append(replace(load, time=start, file=str(path), is_running=is_running))
    return sorted(loads, key=lambda load: (load.time, load.ended is None))


def read_installs(trail: Path, unread: Unread) -> list[Install]:
    """Oldest first."""
    failed: Unread = {}
    notes = _read_notes(trail / INSTALLS_FOLDER, Install, failed).values()
    install = command("install", home=Home.holding(trail))
    for path, why in failed.items():
        unread[path] = f"{why}, so run `{install}`" if is_unreadable(path) else why
    return sorted((note for note in notes if is_past(note.time)), key=lambda note: note.time)


def note_install(
    trail: Path, time: datetime, config: dict[str, Any] | None, has_mended: bool = False
) -> None:
    """Each change gets a file. Of the runs that change nothing, only the latest is kept."""
    latest = read_installs(trail, {})[-1:]
    is_change = has_mended or [note.config for note in latest] != [config]
    name = f"{time:%Y%m%d-%H%M%S}-{os.urandom(4).hex()}" if is_change else "unchanged"
    note = Install(time, config, str(trail), is_change)
    # A trail that cannot be written is a fault of its own, and no reason to refuse the command.
    with suppress(OSError):
        make_private_folder(trail)
        make_own_folder(trail / INSTALLS_FOLDER)
        for earlier in (trail / INSTALLS_FOLDER).glob("*.json"):
            set_aside_if_unreadable(earlier)
        write_atomically(trail / INSTALLS_FOLDER / f"{name}.json", msgspec.json.encode(note))


def _read_notes(folder: Path, kind: type[_Note], unread: Unread) -> dict[Path, _Note]:
    notes = {}
    try:
        paths = [path for path in folder.iterdir() if path.suffix == ".json"]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        unread[str(folder)] = str(error.strerror)
        return {}
    for path in paths:
        try:
            notes[path] = msgspec.json.decode(read_small(path), type=kind)
        except FileNotFoundError:
            continue  # A DSH has just pruned it.
        except OSError as error:
            unread[str(path)] = str(error.strerror)
        except (ValueError, RecursionError, msgspec.DecodeError):
            unread[str(path)] = "it is damaged, so delete it"
    return notes
