"""The process behind the relay."""

import asyncio
import logging
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import msgspec

from .._policy.settings import SettingsError
from .contract import BAD_SETTINGS_EXIT_CODE, PATIENCE_SECONDS
from .protocol import Reply, Request, Start
from .server import Server
from .watchdog import Watchdog


async def _serve(server: Server, lines: Iterable[bytes]) -> None:
    decode = msgspec.json.Decoder(Request).decode
    # Blocking the loop is safe: a conversation only ever waits for the next line. Retries still
    # open at the end are cancelled by asyncio.run, and so recorded as interrupted.
    for line in lines:
        await server.hear(decode(line))


def _send(watchdog: Watchdog, reply: Reply) -> None:
    # DSH may be gone, with the ends of other retries still waiting to be recorded.
    with watchdog.replying, suppress(OSError):
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
        sys.stdout.buffer.flush()


def main() -> None:
    # These reach the whole process group, and the worker has to stay until DSH has gone.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    watchdog = Watchdog(PATIENCE_SECONDS + 2)
    # Faults travel in replies. The last line on stderr is kept for why the worker ended.
    logging.disable()
    try:
        server = Server(msgspec.json.decode(sys.argv[1], type=Start), partial(_send, watchdog))
    except SettingsError as error:
        print(f"bad settings in the retry-noop row: {error}", file=sys.stderr)
        sys.exit(BAD_SETTINGS_EXIT_CODE)
    # While a thread reads the trail, a call gets its turn back this soon after each system call.
    sys.setswitchinterval(0.0002)
    asyncio.run(_serve(server, watchdog.idle_between(sys.stdin.buffer)))
    server.close()
