"""What the plugin costs, beside stock DSH. Run: python -m benchmarks.cost"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

from retry_noop import dsh_patch
from retry_noop._trial.wire import Call, Json
from tests.calls import NARROWER, write
from tests.harness import Dsh

SETS = 7
NOOP = "tool('noop', (args) => rejectEscalation(args))"
# DSH's own time for a retry through the gates: no Python, no record, no rule.
BARE_RETRY = """
    ctx.on('tools/execute', async (exec, next) => {
      const result = await next()
      const { sandbox_permissions, justification, ...rest } = exec.arguments
      return sandbox_permissions ? ctx.tools.execute({ ...exec, arguments: rest }) : result
    }, { prepend: true })"""


@contextmanager
def running(*patches: str, setup: str = NOOP) -> Iterator[Dsh]:
    with tempfile.TemporaryDirectory() as root:
        dsh = Dsh(Path(root))
        try:
            yield dsh.start(*patches, setup=setup)
        finally:
            dsh.stop()


def in_pipeline(dsh: Dsh, tool: str, arguments: str, count: int) -> float:
    """Milliseconds a call, timed inside DSH, with no model. `arguments` is JavaScript."""
    return float(
        dsh.js(f"""
            const {{ agent, signal }} = exec
            const calls = Array.from({{ length: {count} }}, (_, n) => (
              {{ name: '{tool}', callId: `c${{n}}`, arguments: {arguments}, agent, signal }}))
            const start = performance.now()
            for (const call of calls) {{
              const result = await ctx.tools.execute(call)
              if (result.isError) throw new Error(result.content[0].text)
            }}
            return (performance.now() - start) / {count}""")
    )


def step(dsh: Dsh, fields: Json, count: int = 20) -> float:
    """The median seconds from one model request to the next, in a new session."""
    times: list[float] = []
    calls = [write(uuid4().hex, **fields) for _ in range(count)]

    def tick() -> None:
        times.append(time.perf_counter())

    dsh.run(*(part for call in calls for part in (tick, call)), tick, session_id=uuid4().hex)
    assert all("Created file" in dsh.model.results[call.id] for call in calls)
    return median(later - earlier for earlier, later in pairwise(times))


def interleaved(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median, after a round to warm up. The order flips in every round."""
    samples: dict[Callable[[], float], list[float]] = {timer: [] for timer in timers}
    for number in range(rounds + 1):
        for timer in timers[:: -1 if number % 2 else 1]:
            samples[timer].append(timer())
    return [median(values[1:]) for values in samples.values()]


def importing() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-E", "-c", "import tenacity, structlog"], check=True)
    return time.perf_counter() - start


def one_set(stock: Dsh, helped: Dsh, bare: Dsh) -> Iterator[tuple[str, float]]:
    def written(dsh: Dsh, size: int, fields: Json, count: int) -> float:
        content = f"file_path: crypto.randomUUID(), content: 'x'.repeat({size})"
        return in_pipeline(dsh, "write", f"{{ {content}, ...{json.dumps(fields)} }}", count)

    without, with_plugin = interleaved(
        15, lambda: written(stock, 10, {}, 30), lambda: written(helped, 10, {}, 30)
    )
    yield "clean write through the pipeline, with / without", with_plugin / without
    without, with_plugin = interleaved(
        15,
        lambda: in_pipeline(stock, "noop", "{}", 300),
        lambda: in_pipeline(helped, "noop", "{}", 300),
    )
    yield "the same for a tool that does nothing", with_plugin / without
    yield "Python processes after those calls", len(helped.workers())

    step(stock, {})
    extra_wait = -step(helped, {}) + step(helped, NARROWER, count=1)
    yield "first rescue's extra wait / the imports", extra_wait / interleaved(3, importing)[0]

    clean, rescued, plain = interleaved(
        9, lambda: step(stock, {}), lambda: step(helped, NARROWER), lambda: step(bare, NARROWER)
    )
    yield "rescued write step / clean step", rescued / clean
    yield "the same for a bare retry in JavaScript", plain / clean
    yield "a clean step, in ms", clean * 1000

    for name, size, count in [("10 byte", 10, 30), ("10 MB", 10_000_000, 1)]:
        timers = (partial(written, dsh, size, NARROWER, count) for dsh in (helped, bare))
        rescued, plain = interleaved(9, *timers)
        yield f"rescued {name} write / the bare retry of it", rescued / plain


def requests(dsh: Dsh, fields: Json) -> int:
    """For 20 calls by a model that sends `fields`, and drops them only when it reads an error."""

    def again(call: Call) -> Callable[[], Call | None]:
        path = call.arguments["file_path"]
        return lambda: write(path) if dsh.model.results[call.id].startswith("Error") else None

    calls, before = [write(uuid4().hex, **fields) for _ in range(20)], dsh.requests
    dsh.run(*(part for call in calls for part in (call, again(call))))
    return dsh.requests - before


def worker_megabytes(dsh: Dsh, rescues: int) -> float:
    in_pipeline(dsh, "noop", json.dumps(NARROWER), rescues)
    return dsh.workers()[0].memory_info().rss / 1e6


def main() -> None:
    patch = dsh_patch(tools="default,noop")
    samples: dict[str, list[float]] = {}
    for _ in range(SETS):
        with running() as stock, running(patch) as helped, running(setup=BARE_RETRY) as bare:
            for name, value in one_set(stock, helped, bare):
                samples.setdefault(name, []).append(value)
    print(f"Median of {SETS} sets of DSH processes, and the quartiles:")
    for name, values in samples.items():
        low, middle, high = quantiles(values, method="inclusive")
        print(f"  {name}: {middle:.2f} ({low:.2f} to {high:.2f})")

    with running() as stock, running(patch) as helped:
        early, late = worker_megabytes(helped, 100), worker_megabytes(helped, 9900)
        print(f"worker after 10,000 rescues / after 100: {late / early:.2f} ({late:.0f} MB)")
        print(
            f"model requests for 20 calls: {requests(stock, {})} clean, "
            f"{requests(stock, NARROWER)} with the fields, {requests(helped, NARROWER)} rescued"
        )


if __name__ == "__main__":
    main()
