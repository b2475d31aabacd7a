"""What the plugin costs, beside stock DSH. Run: python -m benchmarks.cost [PYTHON]

Name a Python that has another release of retry-noop, to compare the two in the same run.
With RETRY_NOOP_TEST_LATER_CORDIS set, it measures what depends on Cordis, on that one.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

from retry_noop._contract import RELAY
from retry_noop._health.trial.wire import WIRES, Call, Json, Wire
from tests.calls import NARROWER, write
from tests.harness import IS_0_2, LATER_CORDIS, Dsh

SETS = 5
NOOP = "globalThis.bootedAt = performance.now(); tool('noop', (args) => rejectEscalation(args))"
# The least that a fix can be: no Python, no record, no rule.
BARE_RETRY = """
    ctx.on('tools/execute', async (exec, next) => {
      const result = await next()
      const { sandbox_permissions, justification, ...rest } = exec.arguments
      return sandbox_permissions ? ctx.tools.execute({ ...exec, arguments: rest }) : result
    }, { prepend: true })"""
# With several mounted, each call's content gives the number of the one that acts.
TAKING_TURNS = """
    const { mounts } = globalThis[Symbol.for('retry-noop')]
    ctx.on('internal/dispatch', (_type, event, [exec]) => {
      if (event !== 'tools/pre-execute') return
      for (const [number, mount] of mounts.entries()) mount.sdk = number == exec.arguments.content
    }, { global: true, prepend: true })"""


@contextmanager
def running(*patches: str, setup: str = NOOP) -> Iterator[Dsh]:
    with tempfile.TemporaryDirectory() as root:
        dsh = Dsh(Path(root))
        try:
            yield dsh.start(*patches, setup=setup, lean=False)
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


def at_once(dsh: Dsh, count: int) -> float:
    """Milliseconds a rescue, when all are sent together."""
    return float(
        dsh.js(f"""
            const {{ agent, signal }} = exec, start = performance.now()
            const results = await Promise.all(Array.from({{ length: {count} }}, (_, n) =>
              ctx.tools.execute({{ name: 'noop', callId: `c${{n}}`, agent, signal,
                arguments: {json.dumps(NARROWER)} }})))
            if (results.some((result) => result.isError)) throw new Error('not rescued')
            // It answers after the last record.
            await ctx.get('commands').execute(agent, '/retry-noop', [], signal)
            return (performance.now() - start) / {count}""")
    )


def steps(dsh: Dsh, forms: Sequence[Json]) -> list[float]:
    """The seconds of each step, from one model request to the next, in one new session."""
    times: list[float] = []
    calls = [write(uuid4().hex, **fields) for fields in forms]

    def tick() -> None:
        times.append(time.perf_counter())

    dsh.run(*(part for call in calls for part in (tick, call)), tick, session_id=uuid4().hex)
    assert all("Created file" in dsh.model.results[call.id] for call in calls)
    return [later - earlier for earlier, later in pairwise(times)]


def shuffled_steps(dsh: Dsh, *forms: Json) -> list[float]:
    """Each form's median of 350 steps, shuffled into the same sessions of the same process."""
    samples: list[list[float]] = [[] for _ in forms]
    for _ in range(50):
        order = random.sample(range(len(forms)), 7 * len(forms), counts=[7] * len(forms))
        for number, seconds in zip(order, steps(dsh, [forms[n] for n in order]), strict=True):
            samples[number].append(seconds)
    return list(map(median, samples))


def streamed(dsh: Dsh) -> float:
    """The time for a piece of a reply, with / without the plugin's ear on Cordis.

    Two replies differ by more than that costs, so it is lifted for every other 50 pieces of one.
    """
    api = "messages" if IS_0_2 else "completions"
    usual = WIRES[api]

    def in_pieces(calls: Sequence[Call], text: str) -> Iterator[Json]:
        for event in usual.events(calls, text):
            yield from [event] * (2000 if '"done"' in json.dumps(event) else 1)

    dsh.js(f"""
        const hooks = ctx.events._hooks['internal/dispatch'], [ours, ...others] = hooks
        if (!ours.retryNoop || others.length) throw new Error('not alone')
        globalThis.blocks = [[], []]
        globalThis.restore = () => void (hooks.length || hooks.push(ours))
        let pieces = 0, last = performance.now()
        ctx.on('{"agent/assistant-stream" if IS_0_2 else "session/event"}', () => {{
          if (!globalThis.isTiming || ++pieces % 50) return
          blocks[hooks.length].push(performance.now() - last)
          hooks.length ? hooks.pop() : restore()
          last = performance.now()
        }}, {{ global: true }})
        globalThis.isTiming = true""")
    wires, dsh.model.wires = dsh.model.wires, {api: Wire(usual.results, in_pieces)}
    for _ in range(40):
        assert dsh.run(session_id=uuid4().hex).final_response == "done" * 2000
    dsh.model.wires = wires
    without, with_plugin = json.loads(
        dsh.js("isTiming = false; restore(); return JSON.stringify(blocks)")
    )
    return median(with_plugin) / median(without)


def mounting(patch: str) -> str:
    [row] = json.loads(Path(patch).read_bytes())[0]["insert"]
    module = f"await import({json.dumps(row['name'])})"
    return f"globalThis.fiber = ctx.plugin({module}, {json.dumps(row['config'])}); await fiber"


def rehearsal_in_a_boot(dsh: Dsh) -> float:
    """The first in its process, over the time from that process's start to the js tool's load."""
    return float(
        dsh.js(f"""
            const {{ connect }} = await import('{(RELAY / "host" / "connect.mjs").as_uri()}')
            const start = performance.now()
            connect(ctx, {{ standAside(change) {{ throw new Error(change) }} }})
            return (performance.now() - start) / bootedAt""")
    )


def interleaved(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median, after a tenth more rounds to warm up. Each round has its own order."""
    samples: dict[Callable[[], float], list[float]] = {timer: [] for timer in timers}
    for _ in range(rounds + 1 + rounds // 10):
        for timer in random.sample(timers, len(timers)):
            samples[timer].append(timer())
    return [median(values[-rounds:]) for values in samples.values()]


def importing() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-E", "-c", "import tenacity, structlog"], check=True)
    return time.perf_counter() - start


def written(dsh: Dsh, size: int, fields: Json, count: int) -> float:
    content = f"file_path: crypto.randomUUID(), content: 'x'.repeat({size})"
    return in_pipeline(dsh, "write", f"{{ {content}, ...{json.dumps(fields)} }}", count)


def idle_costs(stock: Dsh, helped: Dsh) -> Iterator[tuple[str, float]]:
    yield "the rehearsal / DSH's boot", rehearsal_in_a_boot(stock)
    without, with_plugin = interleaved(
        11, lambda: written(stock, 10, {}, 30), lambda: written(helped, 10, {}, 30)
    )
    yield "clean write through the pipeline, with / without", with_plugin / without
    without, with_plugin = interleaved(
        11,
        lambda: in_pipeline(stock, "noop", "{}", 300),
        lambda: in_pipeline(helped, "noop", "{}", 300),
    )
    yield "the same for a tool that does nothing", with_plugin / without
    yield "Python processes after those calls", len(helped.workers())

    yield "a piece of a streamed reply, with / without", streamed(helped)


def first_wait(patch: str) -> float:
    """How much longer than a clean step the first rescue takes, in a new DSH."""
    with running(patch) as dsh:
        clean = median(steps(dsh, [{}] * 20))
        [first] = steps(dsh, [NARROWER])
    return first - clean


def rescued_steps(*patches: str) -> list[float]:
    """Each patch's median, in one DSH that has them all."""
    first, *others = order = random.sample(patches, len(patches))
    with running(first) as dsh:
        for patch in others:
            dsh.js(f"{mounting(patch)}; await sleep(50)")
        dsh.js(TAKING_TURNS)
        forms = ({**NARROWER, "content": str(order.index(patch))} for patch in patches)
        seconds = shuffled_steps(dsh, *forms)
        assert len(dsh.workers()) == len(patches)
    return seconds


def step_costs(patch: str) -> Iterator[tuple[str, float]]:
    with running(patch) as dsh:
        clean, control, rescued = shuffled_steps(dsh, {}, {}, NARROWER)
    yield "rescued write step / clean step", rescued / clean
    yield "clean step / clean step, as a control", control / clean
    yield "a clean step, in ms", clean * 1000
    wait, imports = interleaved(3, partial(first_wait, patch), importing)
    yield "first rescue's extra wait / the imports", wait / imports


def against_another_release(patch: str, other_patch: str) -> Iterator[tuple[str, float]]:
    ours, other = interleaved(5, partial(first_wait, patch), partial(first_wait, other_patch))
    yield "first rescue's extra wait / the other release's", ours / other

    with running(patch) as dsh, running(other_patch) as other_dsh:
        ours, other = interleaved(
            40, lambda: median(steps(dsh, [{}] * 10)), lambda: median(steps(other_dsh, [{}] * 10))
        )
        yield "clean step / the other release's", ours / other
        ours, other = (worker_megabytes(one, 1000) for one in (dsh, other_dsh))
        yield "worker's memory / the other release's", ours / other

    ours, other = rescued_steps(patch, other_patch)
    yield "rescued step / the other release's", ours / other


def load_costs(helped: Dsh, bare: Dsh) -> Iterator[tuple[str, float]]:
    for name, size, count in [("10 byte", 10, 30), ("10 MB", 10_000_000, 1)]:
        timers = (partial(written, dsh, size, NARROWER, count) for dsh in (helped, bare))
        rescued, plain = interleaved(9, *timers)
        yield f"rescued {name} write / the bare retry of it", rescued / plain

    few, many = interleaved(1, partial(at_once, helped, 500), partial(at_once, helped, 2000))
    yield "a rescue among 2,000 at once / among 500", many / few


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


def one_set(patch: str, other_patch: str | None) -> Iterator[tuple[str, float]]:
    with running() as stock, running(patch) as helped:
        yield from idle_costs(stock, helped)
        if not LATER_CORDIS:
            with running(setup=BARE_RETRY) as bare:
                yield from load_costs(helped, bare)
    yield from step_costs(patch)
    if other_patch:
        yield from against_another_release(patch, other_patch)


def patch_of(python: str) -> str:
    code = "import retry_noop; print(retry_noop.dsh_patch(tools='default,noop'))"
    return subprocess.check_output([python, "-P", "-c", code], text=True).strip()


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    patch = patch_of(sys.executable)
    other_patch = patch_of(sys.argv[1]) if sys.argv[1:] else None
    samples: dict[str, list[float]] = {}
    for _ in range(SETS):
        for name, value in one_set(patch, other_patch):
            samples.setdefault(name, []).append(value)
    print(f"Median of {SETS} sets of DSH processes, and the quartiles:")
    for name, values in samples.items():
        low, middle, high = quantiles(values, method="inclusive")
        print(f"  {name}: {middle:.3f} ({low:.3f} to {high:.3f})")

    with running() as stock, running(patch) as helped:
        early, late = worker_megabytes(helped, 100), worker_megabytes(helped, 9900)
        print(f"worker after 10,000 rescues / after 100: {late / early:.2f} ({late:.0f} MB)")
        print(
            f"model requests for 20 calls: {requests(stock, {})} clean, "
            f"{requests(stock, NARROWER)} with the fields, {requests(helped, NARROWER)} rescued"
        )


if __name__ == "__main__":
    main()
