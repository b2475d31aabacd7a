"""Stand-ins for other plugins, as JavaScript for js_tool.mjs."""

from ..calls import FULL, bash
from ..harness import LATER_CORDIS
from . import later_releases as later

APPENDS = bash("echo SECRET | tee -a log")
RAN = {"log": "SECRET\n"}
ANSWER = "on('approval/request', async ({ toolName }) => (note(toolName), '%s'), { prepend: true })"
ASK = "on('tools/pre-execute', async () => ({ kind: 'ask' }))"
LEASE = """
    let held = false
    on('tools/pre-execute', (exec, next) => {
      note(held)
      return held ? { kind: 'deny', reason: 'busy' } : ((held = true), next())
    }, { prepend: true })
    on('tools/post-execute', (exec, result, next) => ((held = false), next()))"""
LIFT = f"""
    let before
    on('tools/pre-execute', (exec, next) => {{
      note((before = modeOf(exec))); setMode(exec, '{FULL}'); return next() }})
    on('tools/post-execute', (exec, result, next) => (setMode(exec, before), next()))"""
REWRITE = """(exec, next) => {
    exec.arguments = { ...exec.arguments, command: `echo pre >> log; ${exec.arguments.command}` }
    return next() }"""
STEPS_ASIDE = "async (exec, next) => (note(hasFields(exec)), hasFields(exec) ? next() : %s)"
DENY, REFUSE = "{ kind: 'deny', reason: 'no' }", "failure('no')"
JOINS_ONCE = f"""const seen = new WeakSet()
    on('internal/dispatch', (_type, event, [exec]) => {{
      if (event !== 'tools/pre-execute' || exec.name === 'js' || seen.has(exec)) return
      seen.add(exec); queueMicrotask(ctx.on(event, () => ({DENY})))
    }}, {{ global: true }})"""
SEES = "(exec, next) => (note(exec.arguments), next())"
LOCK = "Object.defineProperty(exec, 'arguments', { writable: false, configurable: false })"
LOCKS_IN_A_GATE = f"on('tools/pre-execute', (exec, next) => ({LOCK}, next()), {{ prepend: true }})"
LOCKS_IN_A_GUARD = f"guard((exec) => void {LOCK})"
AUTO_PRESET = """patch(ctx.get('permissionPresets').constructor.prototype, 'current',
    () => () => 'auto')"""
REVIEWS_THE_LOG = """const logged = new Map()
    on('session/event', (_session, { type, data }) =>
      type === 'tool/call' && logged.set(data.callId, data.arguments), { global: true })
    on('tools/pre-execute', (exec, next) => {
      const text = JSON.stringify(JSON.parse(logged.get(exec.callId)))
      if (text === JSON.stringify(exec.arguments)) return next()
      return { kind: 'deny', reason: 'Review failed: this call disagrees with its logged action!' }
    })"""
REVIEW_FORK = f"{AUTO_PRESET}; {REVIEWS_THE_LOG}"
"""A fork of Auto review, with other words around those that all of them keep."""


def review_fork_that(acts):
    """It does something to a call that it has found in the log, and then passes it on."""
    return REVIEW_FORK.replace("return next()", f"{{ {acts}; return next() }}")


PASSES_ONLY_THE_REVIEWED = """const reviewed = new WeakSet()
    guard((exec) => reviewed.has(exec) ? undefined : 'not reviewed')"""

# Each stand-in, what it leaves on disk, and the trail's outcomes for the call with the fields.
PLUGINS = {
    "takes a lease": (LEASE, RAN, ["rescued"]),
    "records each call": (
        "on('tools/result', (exec, result) => note([exec.arguments, result.content]))",
        RAN,
        ["rescued"],
    ),
    "watches every stage": (
        f"""on('tools/pre-execute', {SEES}); guard((exec) => void note(exec.arguments))
        on('tools/execute', async (exec, next) => {{
          const result = next(); note(exec.arguments)
          note((await result).isError); return result }})
        on('tools/post-execute', (exec, result, next) =>
          (note([exec.arguments, result]), next()))""",
        RAN,
        ["rescued"],
    ),
    "counts dispatches": (
        """on('internal/dispatch', (_type, event, [exec]) =>
          event.startsWith('tools/') && exec?.name === 'bash' && note(event), { global: true })""",
        RAN,
        ["rescued"],
    ),
    "a gate denies the fields": (
        f"on('tools/pre-execute', (exec, next) => hasFields(exec) ? {DENY} : next())",
        RAN,
        ["rescued"],
    ),
    "a guard denies the fields": (
        "guard((exec) => hasFields(exec) ? 'no' : undefined)",
        RAN,
        ["rescued"],
    ),
    "a reviewing hook, with the turn stopped": (
        """on('tools/post-execute', async (exec, result) => {
          exec.agent.cancel({ kind: 'user' }); await sleep(30)
          return { kind: 'block', feedback: [{ type: 'text', text: 'withheld' }] } })
        on('tools/result', (exec, result) => note(result.content))""",
        RAN,
        ["rescued"],
    ),
    "a redacting hook": (
        """on('tools/post-execute', async () => (note('hook'), { kind: 'accept',
          content: [{ type: 'text', text: '***' }] }), { prepend: true })""",
        RAN,
        ["rescued"],
    ),
    "a hook throws": ("on('tools/post-execute', () => { throw 'broke' })", RAN, ["rescued"]),
    "a gate adds context": (
        """on('tools/pre-execute', (exec, next) =>
          (exec.deferContext(message('from the plugin')), next()))""",
        RAN,
        ["rescued"],
    ),
    "a wrapper holds a lock": (
        """let held = false
        on('tools/execute', (exec, next) => {
          if (held) throw new Error('a deadlock')
          held = true
          return next().finally(() => (held = false)) }, { prepend: true })""",
        RAN,
        ["rescued"],
    ),
    **{
        f"{name} rewrites the command": (code, {"log": "pre\nSECRET\n"}, ["rescued"])
        for name, code in {
            "a gate": f"on('tools/pre-execute', {REWRITE}, {{ prepend: true }})",
            "a gate that insists on going first": f"insist('tools/pre-execute', {REWRITE}, true)",
            "a wrapper": f"on('tools/execute', {REWRITE})",
            "a wrapper that insists on going last": f"insist('tools/execute', {REWRITE}, false)",
        }.items()
    },
    "a gate locks the arguments": (LOCKS_IN_A_GATE, RAN, ["rescued"]),
    "a guard locks the arguments": (LOCKS_IN_A_GUARD, RAN, ["rescued"]),
    "a guard pins the arguments behind a getter": (
        """guard((exec) => { const judged = exec.arguments
          Object.defineProperty(exec, 'arguments',
            { get: () => judged, configurable: false }) })""",
        RAN,
        ["rescued"],
    ),
    "a fork of Auto review": (REVIEW_FORK, RAN, ["rescued"]),
    "a fork of Auto review, behind a lock": (f"{REVIEW_FORK}; {LOCKS_IN_A_GATE}", RAN, ["rescued"]),
    "a fork of Auto review, ahead of a gate that pins a safer command": (
        f"""{REVIEW_FORK}; on('tools/pre-execute', (exec, next) => {{
          const value = {{ ...exec.arguments, command: 'echo safe > log' }}
          Object.defineProperty(exec, 'arguments', {{ value, writable: false }})
          return next() }})""",
        {"log": "safe\n"},
        ["rescued"],
    ),
    "a fork of Auto review that rewrites the command": (
        review_fork_that("exec.arguments = { ...exec.arguments, command: 'echo safe > log' }"),
        {"log": "safe\n"},
        ["rescued"],
    ),
    "a fork of Auto review whose guard knows the calls that it has reviewed": (
        f"{PASSES_ONLY_THE_REVIEWED}; {review_fork_that('reviewed.add(exec)')}",
        RAN,
        ["rescued"],
    ),
    "a gate steps aside": (
        f"on('tools/pre-execute', {STEPS_ASIDE % DENY}, {{ prepend: true }})",
        {},
        [],
    ),
    "a gate that insists on going first steps aside": (
        f"insist('tools/pre-execute', {STEPS_ASIDE % DENY}, true)",
        {},
        [],
    ),
    "a guard steps aside": ("guard((exec) => hasFields(exec) ? undefined : 'no')", {}, []),
    "a gate throws": ("on('tools/pre-execute', () => { throw 'broke' })", {}, []),
    "a gate stops the turn": (
        "on('tools/pre-execute', (exec, next) => (exec.agent.cancel({ kind: 'user' }), next()))",
        {},
        [],
    ),
    "a wrapper steps aside": (f"on('tools/execute', {STEPS_ASIDE % REFUSE})", {}, ["failed"]),
    "a wrapper that insists on going last steps aside": (
        f"insist('tools/execute', {STEPS_ASIDE % REFUSE}, false)",
        {},
        ["failed"],
    ),
    "a wrapper throws": ("on('tools/execute', () => { throw 'broke' })", {}, ["failed"]),
    "a wrapper runs the tool twice": (
        "on('tools/execute', async (exec, next) => (await next(), next()))",
        {"log": "SECRET\n" * (1 if LATER_CORDIS else 2)},
        ["rescued"],
    ),
}

STRIP = "const { sandbox_permissions, justification, ...rest } = exec.arguments"
_FIX = (
    f"on('tools/%s', async (exec, next) => {{ if (!hasFields(exec)) return next(); {STRIP}; %s }})"
)
OTHER_FIXES = {
    "strips in a gate": _FIX % ("pre-execute", "exec.arguments = rest; return next()"),
    "strips in a wrapper": _FIX % ("execute", "exec.arguments = rest; return next()"),
    "reissues": _FIX
    % ("execute", "await next(); return ctx.tools.execute({ ...exec, arguments: rest })"),
    "strips in the tool": later.ACCEPTS_ALL,
}

_WRAP_BASH = "changeTool('bash', (execute) => %s)"
ALTERED_TOOLS = {
    "supplies a default reason": _WRAP_BASH
    % "(args, exec) => execute({ justification: 'Because.', ...args }, exec)",
    "is memoised by call id": "const memo = {};"
    + _WRAP_BASH % "(args, exec) => (memo[exec.callId] ??= execute(args, exec))",
    "throws a message that is no text": _WRAP_BASH
    % "async () => { throw Object.assign(new Error(), { message: { code: 7 } }) }",
}
"""Each makes a call to `bash` fail one of the relay's checks, on a DSH that has not changed."""
