"""The ES modules, as shipped in the package and as copied into a DSH home."""

import hashlib
import shutil
from pathlib import Path

from .files import holds, write_atomically

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "_bridge" / "plugin" / "index.mjs"


def build_id() -> str:
    """Changes with any code. DSH caches modules by URL, and a new URL also renews the worker."""
    digest = hashlib.sha256()
    for path in sorted([*_PACKAGE.rglob("*.py"), *_shipped_modules()]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def copy_modules(parent: Path) -> Path:
    """Return the copy's entry module."""
    directory = parent / build_id()
    directory.mkdir(parents=True, exist_ok=True)
    # The row is off while the entry module is missing, so that one comes last.
    for path in sorted(_shipped_modules(), key=lambda path: path == SHIPPED):
        write_atomically(directory / path.name, path.read_bytes())
    return directory / SHIPPED.name


def is_intact(entry: Path) -> bool:
    return all(holds(entry.with_name(path.name), path.read_bytes()) for path in _shipped_modules())


def remove_modules(parent: Path, keep: Path | None = None) -> None:
    for entry in parent.glob(f"*/{SHIPPED.name}"):
        if entry != keep:
            entry.unlink()
            shutil.rmtree(entry.parent)
    if parent.is_dir() and not any(parent.iterdir()):
        parent.rmdir()


def _shipped_modules() -> list[Path]:
    return list(SHIPPED.parent.glob("*.mjs"))
