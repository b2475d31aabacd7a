"""Whether a load still runs. Its relay keeps a local socket open, which ends with its process."""

import sys
from pathlib import Path


def answers(address: str) -> bool:
    # A copied home may name any socket, and only a relay's is asked.
    if "retry-noop-" not in address:
        return False
    try:
        _knock(address)
    except (BlockingIOError, TimeoutError, PermissionError):
        return True  # It is there, but too busy to answer, or another user's.
    except (FileNotFoundError, ConnectionRefusedError, ValueError):
        return False
    except OSError:
        return sys.platform == "win32"  # That is how a busy pipe fails.
    return True


def _knock(address: str) -> None:
    if sys.platform == "win32":
        Path("//./pipe", Path(address).name).open("rb").close()
    else:
        import socket  # Slow, and most loads have ended.

        with socket.socket(socket.AF_UNIX) as caller:
            caller.settimeout(1)
            caller.connect(address)
