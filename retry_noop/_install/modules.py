"""The ES modules, as shipped in the package and as copied into a DSH home."""

import hashlib
import shutil
from pathlib import Path

from .files import write_atomically

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "_bridge" / "plugin" / "index.mjs"


def build_id() -> str:
    """Changes with any code. DSH caches modules by URL, and a new URL also renews the worker."""
    digest = hashlib.sha256()
    for path in sorted([*_PACKAGE.rglob("*.py"), *SHIPPED.parent.glob("*.mjs")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def copy_modules(parent: Path) -> Path:
    """Return the copy's entry module."""
    directory = parent / build_id()
    directory.mkdir(parents=True, exist_ok=True)
    # The row is off while the entry module is missing, so that one comes last.
    for path in sorted(SHIPPED.parent.glob("*.mjs"), key=lambda path: path == SHIPPED):
        write_atomically(directory / path.name, path.read_bytes())
    return directory / SHIPPED.name


def is_intact(entry: Path) -> bool:
    copies = {entry.with_name(path.name): path for path in SHIPPED.parent.glob("*.mjs")}
    return all(a.is_file() and a.read_bytes() == b.read_bytes() for a, b in copies.items())


def remove_modules(parent: Path, keep: Path | None = None) -> None:
    for entry in parent.glob(f"*/{SHIPPED.name}"):
        if entry != keep:
            entry.unlink()
            shutil.rmtree(entry.parent)
    if parent.is_dir() and not any(parent.iterdir()):
        parent.rmdir()
