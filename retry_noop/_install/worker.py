"""The worker's copy.

It uses nothing from the environment that installed it, which may lie in a workspace, or in a cache.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from .._errors import UserError
from .._files import make_own_folder, make_private_folder
from .._home import Home
from .copies import Files, data_folders, digest_of, files_under, is_whole, lay_down
from .interpreter import base_python
from .row import Worker

_T = TypeVar("_T")
_LOCK_SECONDS = 60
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

# msgspec is compiled for one version of Python, and its own error would not say so.
_ENTRY = """\
import gc
import sys

version = "%d.%d" % sys.version_info[:2]
if version != "{version}":
    sys.exit("its copy is for Python {version}, but %s is Python %s" % (sys.executable, version))

# The first rescue waits for the imports. asyncio and shutil would load these, which go unused.
sys.modules.update(ssl=None, bz2=None, lzma=None, zlib=None)
gc.disable()

from retry_noop._worker.main import main

gc.freeze()
gc.enable()
main()
"""


def in_data_folder(home: Home, write: Callable[[Path], _T], rather: Path | None = None) -> _T:
    """Run `write` on the first that can be written. Any other program that does so waits."""
    errors = []
    for folder in filter(None, [rather, *data_folders(home)]):
        try:
            # The user may have linked their own data folder elsewhere. One in the home is ours.
            make_folder = make_own_folder if folder.parent == home.path else make_private_folder
            make_folder(folder)
            with FileLock(folder / ".lock", timeout=_LOCK_SECONDS):
                # Python from the Microsoft Store keeps its files elsewhere than it says.
                return write(Path(os.path.realpath(folder)))
        except OSError as error:
            errors.append(f"{folder} ({error.strerror or error})")
    tried = f" in {' or '.join(errors)}" if errors else ", as this user has no home folder"
    raise UserError(f"there is no place for the worker's copy{tried}; name one in XDG_DATA_HOME")


def copy_worker(parent: Path) -> Worker:
    """There is one copy for each build, and all homes share it."""
    python, files = base_python(), _files()
    folder = parent / _folder_name()
    # Bytecode cannot be checked, so each program drops it once. Its dry run then writes it anew,
    # which a confined worker could not.
    if folder not in _laid_down or not is_whole(folder, files):
        lay_down(folder, files)
        _laid_down.add(folder)
    return Worker(python, str(folder))


def is_damaged(worker: Worker) -> bool:
    """Only a copy of this very build can be checked."""
    folder = Path(worker.folder)
    return folder.name == _folder_name() and not is_whole(folder, _files())


@cache
def _folder_name() -> str:
    return f"retry_noop_worker-{digest_of(_files())}"


@cache
def _files() -> Files:
    """Read once, so that a model which edits this environment cannot change a later copy."""
    files = {}
    for part in _OWN_PARTS:
        for path in sorted(_PACKAGE.glob(part)):
            files[path.relative_to(_PACKAGE.parent).as_posix()] = path.read_bytes()
    libraries = sorted({needed for name in _LIBRARIES for needed in _with_dependencies(name)})
    for name in libraries:
        files.update(_code_of(name))
    for name in ("retry-noop", *libraries):
        files.update(_licences_of(name))
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    files["__main__.py"] = _ENTRY.format(version=version).encode()
    return files


def _with_dependencies(name: str) -> Iterator[str]:
    yield name
    with suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires(name) or ():
            if "extra" not in requirement:
                yield from _with_dependencies(re.split(r"[^\w-]", requirement)[0])


def _code_of(library: str) -> Iterator[tuple[str, bytes]]:
    """Nothing for a dependency that this version of Python does without."""
    spec = find_spec(library.replace("-", "_"))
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
