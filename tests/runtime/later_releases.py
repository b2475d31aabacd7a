"""Plugins that change the real DSH as a later release has, or might. None can be installed."""

import json

from retry_noop._trial.dsh import bundled_dsh

from ..processes import program

NO_NESTED_CALLS = """
    ctx.tools.execute = () => { throw new Error('Tool batch execution failed') }"""
READ_ONLY_ARGUMENTS = """
    ctx.on('internal/dispatch', (_type, event, [exec]) => {
      if (event !== 'tools/pre-execute') return
      Object.defineProperty(exec, 'arguments', { writable: false })
    }, { global: true })"""

_WRITE = """
    const changed = new WeakSet()
    ctx.on('tools/pre-execute', (exec, next) => {
      const tool = ctx.tools.get('write', exec.agent), { execute } = tool
      if (!changed.has(tool)) tool.execute = %s
      changed.add(tool)
      return next()
    })"""
READS_LATE = (
    _WRITE
    % """async (_args, exec) => {
    await new Promise((resolve) => setTimeout(resolve, 5))
    return execute(exec.arguments, exec) }"""
)
ACCEPTS_NARROWER = (
    _WRITE
    % """(args, exec) => {
    const { sandbox_permissions: mode, justification: why, ...rest } = args
    const isWellFormed = ['workspace-write', 'danger-full-access'].includes(mode) && why?.trim?.()
    return execute(isWellFormed ? rest : args, exec) }"""
)
ACCEPTS_ALL = (
    _WRITE % "({ sandbox_permissions, justification, ...rest }, exec) => execute(rest, exec)"
)
REWORDED = (
    _WRITE
    % """(args, exec) => execute(args, exec).catch(({ message }) => {
    throw new Error(message.replace('strictly', 'really')) })"""
)


def dsh_changed_by(code, folder):
    plugin = f"export const inject = ['tools']; export function apply(ctx) {{ {code} }}"
    (folder / "change.mjs").write_text(plugin)
    rows = [{"insert": [{"id": "change", "name": (folder / "change.mjs").as_uri()}]}]
    (folder / "change.json").write_text(json.dumps(rows))
    return program(folder / "dsh", f'exec "{bundled_dsh()}" --patch "{folder}/change.json" "$@"')
