"""The process behind the relay."""

import asyncio
import faulthandler
import logging
import signal
import sys
from contextlib import suppress

import msgspec

from .._contract import BAD_SETTINGS_EXIT_CODE, PATIENCE_SECONDS
from .._policy.settings import SettingsError
from .protocol import Reply, Request, Start
from .server import Server


def main() -> None:
    # These reach the whole process group, and the worker has to stay until DSH has gone.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # Faults travel in replies. The last line on stderr is kept for why the worker ended.
    logging.disable()
    try:
        server = Server(msgspec.json.decode(sys.argv[1], type=Start), _send)
    except SettingsError as error:
        print(f"bad settings in the retry-noop row: {error}", file=sys.stderr)
        sys.exit(BAD_SETTINGS_EXIT_CODE)
    # While a thread reads the trail, a call gets its turn back this soon after each system call.
    sys.setswitchinterval(0.0002)
    asyncio.run(_serve(server))
    server.close()


async def _serve(server: Server) -> None:
    decode = msgspec.json.Decoder(Request).decode
    # Blocking the loop is safe: a conversation only ever waits for the next line. Retries still
    # open at the end are cancelled by asyncio.run, and so recorded as interrupted.
    for line in sys.stdin.buffer:
        _end_if_stuck()
        await server.hear(decode(line))
    _end_if_stuck()


def _end_if_stuck() -> None:
    """Unless a reply comes first. By then DSH has given up on the worker, or has gone."""
    faulthandler.dump_traceback_later(PATIENCE_SECONDS + 2, exit=True)


def _send(reply: Reply) -> None:
    # The write waits for as long as DSH is too busy to read.
    faulthandler.cancel_dump_traceback_later()
    # DSH may be gone, with the ends of other retries still waiting to be recorded.
    with suppress(OSError):
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
        sys.stdout.buffer.flush()
