"""The process behind the ES modules. Installed modules start it by this name."""

import asyncio
import logging
import os
import signal
import sys
import threading
import time

import msgspec

from .._settings import SettingsError
from .protocol import PROTOCOL, Start

_GRACE_SECONDS = 8


def _never_outlive(parent: int) -> None:
    """The end of its input stops a healthy worker. This stops a stuck one."""
    while os.getppid() == parent:
        time.sleep(1)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    # These reach the whole process group, and the worker has to stay until DSH has gone.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_never_outlive, args=(os.getppid(),), daemon=True).start()
    # Faults travel in replies. The last line on stderr is kept for why the worker ended.
    logging.disable()
    if (protocol := msgspec.json.decode(sys.argv[1])["protocol"]) != PROTOCOL:
        sys.exit(f"the installed modules speak protocol {protocol}, the package {PROTOCOL}")
    # structlog would load rich for console output, while the first rescue waits.
    sys.modules["rich"] = None  # type: ignore[assignment]
    from .server import Server

    try:
        server = Server(msgspec.json.decode(sys.argv[1], type=Start))
    except SettingsError as error:
        sys.exit(f"bad settings in the retry-noop row: {error}")
    asyncio.run(server.serve())


if __name__ == "__main__":
    main()
