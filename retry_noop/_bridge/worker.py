"""The process behind the ES modules. Installed modules start it by this name."""

import asyncio
import logging
import signal
import sys

import msgspec

from .._settings import SettingsError
from .protocol import PROTOCOL, Start


def main() -> None:
    # Ctrl-C reaches the whole process group, but only DSH knows whether it means "quit".
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
