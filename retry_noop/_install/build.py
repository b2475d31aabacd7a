"""The relay's files in this package, and the name of this build."""

from functools import cache
from pathlib import Path

from .._contract import PLUGIN


def relay_files() -> list[Path]:
    return [path for path in PLUGIN.rglob("*") if path.suffix in (".mjs", ".json")]


@cache
def build_id() -> str:
    """Changes with any code. DSH caches modules by URL, and a new URL also renews the worker."""
    import hashlib  # Slow, and most commands and workers do without it.

    digest = hashlib.sha256()
    for path in sorted([*Path(__file__).parents[1].rglob("*.py"), *relay_files()]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
