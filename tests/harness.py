"""A real DSH behind the SDK, in a scratch folder. Only its model is scripted."""

import json
import os
import re
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import psutil
from deepseek_harness import DeepSeekHarness
from filelock import FileLock

from retry_noop import read_trail
from retry_noop._health.trial.dsh import scratch_environment
from retry_noop._health.trial.model import ScriptedModel
from retry_noop._health.trial.wire import WIRES, Call
from retry_noop._trail.reader import TrailReader

from .calls import FULL, NARROWER, REJECTED, bash
from .processes import cli, eventually
from .responses_api import RESPONSES

LATER_CORDIS = os.environ.get("RETRY_NOOP_TEST_LATER_CORDIS")
"""The program that tests/later_cordis/build makes, to test in place of the wheel."""
OTHER_DSH = LATER_CORDIS or os.environ.get("RETRY_NOOP_TEST_DSH")
"""Or a changed copy of the wheel's own, as tests/accepts_narrower.py makes one."""
_SDK_VERSION = tuple(map(int, re.findall(r"\d+", version("deepseek-harness-sdk"))[:3]))
DSH_VERSION = (0, 1, 0) if LATER_CORDIS else _SDK_VERSION
IS_0_2 = DSH_VERSION >= (0, 2)

ALLOWED = '{"risk":"low","decision":"allow"}'
JS_TOOL = Path(__file__).with_name("js_tool.mjs")

AUTO_REVIEW_ROWS = [
    {"insert": [{"id": "auto", "name": "@deepseek-ai/dsh-experimental-auto-review"}]}
]
PWSH_ROWS = [
    {"id": part, "disabled": "bash" in part}
    for part in ("bash-sandbox", "tool-bash", "pwsh-sandbox", "tool-pwsh")
]
NO_SANDBOX_ROWS = [
    *({"id": part, "disabled": True} for part in ("bash-sandbox", "fs-sandbox", "permission")),
    {"insert": [{"name": f"@deepseek-ai/dsh-{part}-local"} for part in ("bash", "fs")]},
]
OWN_BACKEND_ROWS = [
    {"id": "tool-bash", "disabled": True},
    {
        "insert": [
            {
                "name": "cordis:group",
                "group": True,
                "isolate": {"shell": True},
                "config": [
                    {"name": "@deepseek-ai/dsh-bash-local"},
                    {"name": "@deepseek-ai/dsh-tool-bash"},
                ],
            }
        ]
    },
]
"""As WSL and SSH plugins have it: `bash` has no sandbox, and the rest of DSH keeps its own."""
RUN_CODE_ROWS = [{"id": "tools", "config": {"mode": "code" if LATER_CORDIS else "ptc"}}]
if DSH_VERSION >= (0, 2, 2):  # By its upgrade guide. No such release could be installed.
    RUN_CODE_ROWS = [
        {"id": "tool-executor-native", "disabled": True},
        {"id": "tool-executor-ptc", "disabled": False},
    ]
elif not IS_0_2 and not LATER_CORDIS:
    RUN_CODE_ROWS.append(
        {"insert": [{"id": "code-runtime", "name": "@deepseek-ai/dsh-code-runtime-worker-thread"}]}
    )


def _without(ids):
    return [{"id": name, "disabled": True} for name in ids.split()]


LEAN_ROWS = _without(
    "llm-pi-ai otel session-telemetry-otel web web-search-deepseek web-deepseek-api web-fetch-http "
    "tool-web mcp-resources skill skill-filesystem tool-skill plugin-manager "
    "typert-gateway typert-loader remote-access config-editor deepseek-account "
    "llm-deepseek-account goal goal-round-driver command-goal tool-goal command-feedback plan-mode "
    "compaction-basic command-compact workflow-ptc tool-workflow tool-todo"
)
NO_LOGS_ROWS = _without(
    "session-persistence-jsonl session-checkpoint-policy session-query-sqlite "
    "session-projection-cache"
)


def one_first_boot_at_a_time():
    """DSH unpacks native libraries at its first boot, and two first boots at once tear them."""
    return FileLock(Path(tempfile.gettempdir(), "retry-noop-tests.lock"))


def warm_up():
    with (
        one_first_boot_at_a_time(),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root,
    ):
        Dsh(Path(root)).start(logs=True).stop()


class Dsh:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.workspace = root / "workspace"
        self.workspace.mkdir(parents=True)
        self.requests = 0
        self.reviews = []
        self.verdict = ALLOWED
        self._notes = root / "notes.jsonl"
        self._scripts = {}
        self._is_plugged = False
        self._reloads_live = False
        self._owed = ""
        """JavaScript that must run before the next call, and goes along with any other."""
        self._running = ExitStack()

    def start(
        self,
        *patches,
        mode=FULL,
        rows=(),
        setup="",
        live=False,
        env=None,
        lean=True,
        logs=False,
        **options,
    ):
        """`setup` is JavaScript for js_tool.mjs, whose row comes after the plugin's.

        What costs time and has no part in a call is left out, unless `lean` is false: some
        plugins, and the session logs. `logs` keeps those, uncompressed.
        """
        if lean:
            plain = {"root": str(self.home / "sessions"), "compression": "none"}
            kept = [{"id": "session-persistence-jsonl", "config": plain}]
            rows = [*LEAN_ROWS, *(kept if logs else NO_LOGS_ROWS), *rows]
        config = {"notes": str(self._notes), "setup": setup}
        rows = [*rows, {"insert": [{"id": "js-tool", "name": JS_TOOL.as_uri(), "config": config}]}]
        if live:
            rows += self._reload_live()
        self._reloads_live = live
        self.model = ScriptedModel(self._answer, {**WIRES, "responses": RESPONSES})
        self._running.enter_context(self.model)
        own = self.root / "own.patch.json"
        own.write_text(json.dumps(rows).replace("MODEL_URL", self.model.url))
        self.harness = DeepSeekHarness(
            dsh_home=str(self.home),
            cwd=str(self.workspace),
            patches=(*map(str, patches), str(own)),
            env={**scratch_environment(self.home, self.model.url, mode), **(env or {})},
            initialize_timeout_seconds=90,
            shutdown_timeout_seconds=30,
            **{"dsh_bin": OTHER_DSH, **options},
        )
        self._running.enter_context(self.harness)
        self.process = psutil.Process(self.harness.client._proc.pid)
        self.session_id, self._owed = f"session-{uuid4().hex}", ""
        return self

    def stop(self):
        self._running.close()
        self._reloads_live = False

    def reset(self):
        """A new session, with no stand-in plugin, no file, no note and no record."""
        self.decisions()
        self.session_id = f"session-{uuid4().hex}"
        self._owed = "unplug();" * (self._is_plugged or "unplug" in self._owed)
        self._is_plugged = False
        for path in [*self.workspace.iterdir(), *self.home.glob("retry-noop/*.jsonl"), self._notes]:
            path.unlink(missing_ok=True)
        self.reviews.clear()
        self.harness.client._stderr_lines.clear()
        return self

    def plug(self, code):
        """Add a stand-in plugin, until the next `reset`."""
        self._is_plugged = True
        self.js(code)
        return self

    def script(self, *steps):
        """Return a prompt that makes the model take these steps: calls, lists, or functions."""
        prompt = f"task-{uuid4().hex}"
        self._scripts[prompt] = iter(steps)
        return prompt

    def run(self, *steps, session_id=None):
        if self._owed:
            self.js("")
        return self.harness.run(self.script(*steps), session_id=session_id or self.session_id)

    def read(self, call):
        """Make one call in a turn of its own, and return what the model reads."""
        turn = self.run(call)
        assert call.id in self.model.results, turn.events[-1]
        return self.model.results[call.id]

    def rescues(self, fields=NARROWER, rejected=REJECTED):
        """Whether a call that DSH rejects gets through. Either way it must end as DSH ends it."""
        name = uuid4().hex
        said = self.read(bash(f"echo ran | tee -a {name}", **fields))
        ran = self.text(name) if (self.workspace / name).exists() else None
        assert (said, ran) in [("ran\n", "ran\n"), (rejected, None)]
        return ran is not None

    def js(self, code):
        code, self._owed = self._owed + code, ""
        said = self.read(Call("js", {"code": code}))
        assert not said.startswith("Error: "), said
        return said

    def slash(self):
        line = "exec.agent, '/retry-noop', [], exec.signal"
        return self.js(f"return (await ctx.get('commands').execute({line}))?.result.text")

    def switch_to(self, preset):
        self._owed += f"await ctx.get('permissionPresets').set(exec.agent.session, '{preset}');"

    def resume(self, session_id, call):
        """Open a saved session, which the 0.1 SDKs cannot, and make one call in it."""
        self.js(f"""
            const {{ agent }} = await ctx.get('agents').resume(
              {{ resumeSessionId: '{session_id}', agentOptions: exec.agent.options }})
            agent.followup(message('{self.script(call)}'))
            await agent.whenIdle()""")
        return eventually(lambda: self.model.results.get(call.id))

    def cli(self, *arguments, **options):
        return cli(
            *arguments, "--dsh-home", self.home, expects_reload=self._reloads_live, **options
        )

    def text(self, name):
        return (self.workspace / name).read_text()

    @property
    def notes(self):
        lines = self._notes.read_text().splitlines() if self._notes.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def complaints(self):
        lines = list(self.harness.client._stderr_lines)
        return [line for line in lines if line.startswith("retry-noop:")]

    def decisions(self):
        """A call does not wait for the record of its end."""
        eventually(lambda: not self._retries_running())
        return list(read_trail(self.home / "retry-noop"))

    def _retries_running(self):
        reader = TrailReader(self.home / "retry-noop")
        list(reader)
        return reader.running

    def outcomes(self):
        return [(record.outcome, record.reason or record.rule) for record in self.decisions()]

    def workers(self):
        """Every Python worker of this home, even one that DSH has left behind."""
        return [one for one in self.worker_processes() if one.info["cmdline"][1] == "-I"]

    def worker_processes(self):
        """The sandbox's own too."""
        trail = json.dumps(str(self.home / "retry-noop"), ensure_ascii=False)
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if "retry_noop_worker" in str(words := process.info["cmdline"]) and trail in words[-1]
        ]

    def _reload_live(self):
        if IS_0_2:
            return [{"id": "hmr", "disabled": False}]
        self.start().stop()
        manifest = self.home / "profiles" / "sdk" / "package.json"
        manifest.write_text(manifest.read_text().replace('"startup"', '"live"'))
        return []

    def _answer(self, request):
        if not request.get("tools"):
            return self._review(json.dumps(request).partition("PENDING_ACTION")[2])
        self.requests += 1
        for step in self._scripts[self._latest_prompt(request)]:
            step = step() if callable(step) else step
            if isinstance(step, Call | list):
                return step if isinstance(step, list) else [step]
        return "done"

    def _review(self, action):
        """Answers Auto review, which lets the tests' own tool pass. A title does no harm."""
        if not action or '\\"js\\"' in action:
            return ALLOWED
        self.reviews.append(action)
        return self.verdict

    def _latest_prompt(self, request):
        for message in reversed(request.get("messages") or request["input"]):
            content = message["content"] if message.get("role") == "user" else []
            for block in reversed([{"text": content}] if isinstance(content, str) else content):
                if (prompt := block.get("text", "")[:37]) in self._scripts:
                    return prompt
        raise AssertionError("the request holds no scripted prompt")
