"""The worker's copy.

It uses nothing from the environment that installed it, which may lie in a workspace, or in a cache.
"""

import fnmatch
import py_compile
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path

from .copies import BYTECODE, Files, digest_of, files_under, is_whole, lay_down
from .interpreter import base_python
from .row import Worker

COPY_PREFIX = "retry_noop_worker-"

_PACKAGE = Path(__file__).parents[1]
_OWN_PARTS = (
    "_[a-z]*.py",
    "__init__.py",
    "_policy/*.py",
    "_trail/*.py",
    "_worker/*.py",
    "_relay/contract.json",
)
_FOR_LOCKS = ("filelock",) if sys.platform == "win32" else ()
_LIBRARIES = ("msgspec", "tenacity", *_FOR_LOCKS)
_COMPILED = (".so", ".pyd")
_LICENCE = re.compile(r"LICEN[CS]E|COPYING|NOTICE")
_laid_down: set[Path] = set()

_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

# msgspec is compiled for one version of Python, and its own error would not say so.
_ENTRY = f"""\
import gc
import sys

version = "%d.%d" % sys.version_info[:2]
if version != "{_VERSION}":
    sys.exit("its copy is for Python {_VERSION}, but %s is Python %s" % (sys.executable, version))

# The first rescue waits for the imports. asyncio and shutil would load these, which go unused.
sys.modules.update(ssl=None, bz2=None, lzma=None, zlib=None)
gc.disable()

from retry_noop._worker.main import main

gc.freeze()
gc.enable()
main()
"""

# It finds just what the copy holds. With all of an environment, tenacity would load other packages.
_FINDER = """\
import sys
from importlib.machinery import PathFinder

class OwnFiles:
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [folders[name]]) if name in folders else None

sys.meta_path.append(OwnFiles)
"""


def copy_worker(parent: Path) -> Worker:
    """There is one copy for each build, and all homes share it."""
    python, files = base_python(), _files()
    folder = parent / _folder_name()
    # Bytecode cannot be checked, so each program writes it anew, once. A confined worker could not.
    if folder not in _laid_down or not is_whole(folder, files):
        lay_down(folder, files)
        for name in fnmatch.filter(files, "*.py"):
            _compile(folder / name)
        _laid_down.add(folder)
    return Worker(python, str(folder))


def own_entry() -> str:
    """Code that runs the worker from this command's own files. A model may rewrite the copy."""
    folders = {}
    for spec in map(_spec_of, ["retry-noop", *_libraries()]):
        if spec and spec.origin:
            is_package = spec.submodule_search_locations is not None
            folders[spec.name] = str(Path(spec.origin).parents[1 if is_package else 0])
    return f"folders = {folders!a}\n{_FINDER}{_ENTRY}"


def _compile(source: Path) -> None:
    # As the worker will look for it, whatever options this Python was started with.
    bytecode = source.parent / BYTECODE / f"{source.stem}.{sys.implementation.cache_tag}.pyc"
    with suppress(OSError):  # It only saves time.
        py_compile.compile(str(source), str(bytecode), optimize=0, quiet=2)


def is_damaged(worker: Worker) -> bool:
    """Only a copy of this very build can be checked."""
    folder = Path(worker.folder)
    return folder.name == _folder_name() and not is_whole(folder, _files())


@cache
def _folder_name() -> str:
    return COPY_PREFIX + digest_of(_files())


@cache
def _files() -> Files:
    """Read once, so that a model which edits this environment cannot change a later copy."""
    files = {}
    for part in _OWN_PARTS:
        for path in sorted(_PACKAGE.glob(part)):
            files[path.relative_to(_PACKAGE.parent).as_posix()] = path.read_bytes()
    libraries = _libraries()
    for name in libraries:
        files.update(_code_of(name))
    for name in ("retry-noop", *libraries):
        files.update(_licences_of(name))
    files["__main__.py"] = _ENTRY.encode()
    return files


def _libraries() -> list[str]:
    return sorted({needed for name in _LIBRARIES for needed in _with_dependencies(name)})


def _spec_of(library: str) -> ModuleSpec | None:
    return find_spec(library.replace("-", "_"))


def _with_dependencies(name: str) -> Iterator[str]:
    yield name
    with suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires(name) or ():
            if "extra" not in requirement:
                yield from _with_dependencies(re.split(r"[^\w-]", requirement)[0])


def _code_of(library: str) -> Iterator[tuple[str, bytes]]:
    """Nothing for a dependency that this version of Python does without."""
    spec = _spec_of(library)
    if not spec or not spec.origin:
        return
    origin = Path(spec.origin)
    if spec.submodule_search_locations is None:
        yield origin.name, origin.read_bytes()
        return
    for name, content in files_under(origin.parent, ".py", *_COMPILED):
        yield f"{spec.name}/{name}", content


def _licences_of(library: str) -> Iterator[tuple[str, bytes]]:
    with suppress(metadata.PackageNotFoundError, OSError):
        for file in metadata.files(library) or ():
            if _LICENCE.match(file.name):
                yield f"licences/{library}/{file.name}", file.read_binary()
