"""`doctor` on the worker. A model may have changed the install's, so it tries only its own."""

from collections.abc import Iterator
from pathlib import Path

from .._install.data_folder import in_data_folder
from .._install.dry_run import WorkerError, dry_run
from .._install.row import Worker
from .._install.worker import copy_worker, is_damaged
from .home_notes import read_dsh_note
from .notes import Fault
from .probes import fault_now, missing_file_of, unwritable_trail
from .setup import Setup

_WHERE = {True: "in DSH's sandbox", False: "outside DSH's sandbox"}


def lay_own_worker(setup: Setup) -> Worker:
    """This command's Python, and a copy that is laid anew: in the install's place, if it can be."""
    installed = _installed_worker(setup)
    folder = Path(installed.folder).parent if installed else None
    return in_data_folder(setup.home, copy_worker, rather=folder)


def try_own_worker(setup: Setup) -> Iterator[Fault]:
    if not setup.mounted_by or setup.is_copy:
        return
    installed = _installed_worker(setup)
    if installed and is_damaged(installed):
        yield fault_now("worker-missing", f"the files in {installed.folder} were changed")
    try:
        if fault := dry_run(setup.home.trail):
            yield unwritable_trail(fault)
    except WorkerError as error:
        yield fault_now(error.code, str(error))


def where_it_ran(setup: Setup, in_the_proof: bool | None) -> str:
    in_this_home = read_dsh_note(setup.home).ran_confined
    places = [] if in_the_proof is None else [f"It ran {_WHERE[in_the_proof]}."]
    if in_this_home not in (None, in_the_proof):
        places.append(f"In this home, it last ran {_WHERE[bool(in_this_home)]}.")
    return " ".join(places) or "Whether DSH's sandbox takes it is not known."


def _installed_worker(setup: Setup) -> Worker | None:
    """The row's, if its files are there."""
    worker = setup.own_row.worker if setup.own_row else None
    return worker if worker and not missing_file_of(worker) else None
