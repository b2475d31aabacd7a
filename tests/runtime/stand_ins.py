"""Stand-ins for other plugins, as JavaScript for probe.mjs."""

from ..calls import FULL, bash
from ..harness import LATER_CORDIS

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
SEES = "(exec, next) => (note(exec.arguments), next())"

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
