"""A patch file on disk. It is the user's: whatever is in doubt is left alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .._errors import UserError
from .._files import patiently, write_atomically
from .._home import Home
from .._shell import how_to_take_over
from .patch_text import entry_lines, with_row, without_row
from .patch_tree import PatchError, parse, read_row
from .permissions import copy_permissions
from .row import ROW_ID, Row

_BOM = "\ufeff"


class PatchFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        # A symlink stays a symlink: the edit goes to the file that it names.
        self._target = Path(os.path.realpath(path))

    def row(self) -> Row | None:
        with self._explained("cannot be read"):
            return read_row(parse((self._text() or "").removeprefix(_BOM)))

    def add(self, row: Row) -> None:
        remedy = (
            "Mend that and install again. Or, in place of a [] or of any row with the id "
            f"{ROW_ID}, add these lines to its list by hand:"
        )
        by_hand = "\n".join([remedy, "", *entry_lines(row)])
        with self._explained("was left alone", by_hand):
            self._edit(lambda text: with_row(text, row))

    def remove(self) -> None:
        by_hand = f"Delete the row with the id {ROW_ID} by hand, and leave [] if it was the last."
        with self._explained("was left alone", by_hand):
            self._edit(lambda text: text and without_row(text))

    def _edit(self, change: Callable[[str | None], str | None]) -> None:
        whole = self._text()
        text = whole and whole.removeprefix(_BOM)
        read_row(parse(text or ""))  # Refuses a row of our id that is not ours.
        edited = change(text)
        if edited == text:
            return
        if whole is not None and not os.access(self._target, os.W_OK):
            raise PatchError("it is read-only")
        if whole is not None and self._target.stat().st_nlink > 1:
            raise PatchError("it has hard links, which an atomic write would break")
        if edited is None:
            patiently(self._target.unlink)
        else:
            bom = _BOM if whole != text else ""
            keep_permissions = None if whole is None else partial(copy_permissions, self._target)
            write_atomically(self._target, (bom + edited).encode(), keep_permissions)

    def _text(self) -> str | None:
        try:
            return patiently(self._target.read_bytes).decode()
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            raise PatchError("it is not saved as UTF-8") from None

    @contextmanager
    def _explained(self, what: str, remedy: str = "") -> Iterator[None]:
        try:
            yield
        except (PatchError, OSError, RecursionError) as error:
            cause = "it nests without end" if isinstance(error, RecursionError) else error
            if isinstance(error, PermissionError) and not remedy:
                remedy = how_to_take_over(Home(self.path.parent))
            raise UserError(f"{self.path} {what}: {cause}. {remedy}".strip()) from None
