"""Whether the Python that a row names will still be there next month."""

import re
from pathlib import Path

# Where uvx and `pipx run` keep their environments.
_RUNNERS_CACHE = re.compile(
    r"/(archive|environments|builds)-v\d+/|/(\.cache|caches)/pipx/|/\.?pipx/\.?cache/",
    re.IGNORECASE,
)


def lifespan_warning(python: str) -> str | None:
    environment = Path(python).parent.parent
    # An environment that uv made has a tag of its own, so only one further up counts.
    is_cached = any((folder / "CACHEDIR.TAG").exists() for folder in environment.parents)
    if not is_cached and not _RUNNERS_CACHE.search(Path(python).as_posix()):
        return None
    return (
        f"{environment} is in a cache, as under uvx or pipx run, so it will not last, and rescues "
        "stop when it goes. Install the package with `uv tool install` or `pipx install`, and run "
        "`retry-noop install` from there."
    )
