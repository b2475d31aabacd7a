"""A model on loopback that makes the calls it is told to, and notes what it reads back."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Self
from urllib.parse import urlsplit

from .wire import WIRES, Call, Json, Wire

Script = Callable[[Json], Sequence[Call] | str]
"""Answers a request with tool calls, or with the text that ends the turn."""


def one_by_one(calls: Sequence[Call]) -> Script:
    steps = ([call] for call in calls)
    # A request without tools asks for a title or the like, and must not use up a step.
    return lambda request: next(steps, "done") if request.get("tools") else "done"


class ScriptedModel(ThreadingTCPServer):
    """Not an HTTPServer, which looks up the machine's name and fails if that is not ASCII."""

    daemon_threads = True

    def __init__(self, script: Script, wires: Mapping[str, Wire] = WIRES) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.wires = wires
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.results: dict[str, str] = {}
        """What the model has read for each call id."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, path: str, request: Json) -> str:
        api = urlsplit(path).path.rpartition("/")[2]
        self.results.update(self.wires[api].results(request))
        step = self.script(request)
        calls, text = ((), step) if isinstance(step, str) else (step, "")
        stream = "".join(_frame(event) for event in self.wires[api].events(calls, text))
        return stream + "data: [DONE]\n\n" if api == "completions" else stream


def _frame(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = self.server.answer(self.path, request).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        # DSH hangs up when a turn is cancelled or when it quits.
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the access log off the user's terminal."""
