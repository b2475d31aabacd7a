"""Plugins that change the real DSH as a later release has, or might. None can be installed."""

import json

from retry_noop._health.trial.dsh import bundled_dsh

from ..harness import JS_TOOL, LEAN_ROWS, NO_LOGS_ROWS
from ..processes import program

NO_NESTED_CALLS = """patch(ctx.tools.constructor.prototype, 'execute',
    () => () => { throw new Error('Tool batch execution failed') })"""
READ_ONLY_ARGUMENTS = """on('internal/dispatch', (_type, event, [exec]) => {
    if (event !== 'tools/pre-execute') return
    Object.defineProperty(exec, 'arguments', { writable: false }) }, { global: true })"""
WITHOUT_CTX_ROOT = """new Proxy(ctx, { get(target, key) {
    if (key === 'root') throw new Error('cannot get property "root" without inject')
    return key === Symbol.for('cordis.root') ? target.root : target[key] } })"""
"""The context that a plugin gets from Cordis rc.12."""

_TOOLS = "for (const name of ['write', 'edit', 'bash']) changeTool(name, (execute) => %s)"
READS_LATE = _TOOLS % "async (_args, exec) => (await sleep(5), execute(exec.arguments, exec))"
ACCEPTS_NARROWER = (
    _TOOLS
    % """(args, exec) => {
    const { sandbox_permissions: mode, justification: why, ...rest } = args
    const isWellFormed = ['workspace-write', 'danger-full-access'].includes(mode) && why?.trim?.()
    return execute(isWellFormed ? rest : args, exec) }"""
)
ACCEPTS_ALL = (
    _TOOLS % "({ sandbox_permissions, justification, ...rest }, exec) => execute(rest, exec)"
)
REWORDED = (
    _TOOLS
    % """(args, exec) => execute(args, exec).catch(({ message }) => {
    throw new Error(message.replace('strictly', 'really')) })"""
)
FILLS_IN_A_REASON = (
    _TOOLS
    % """(args, exec) =>
    execute(args.sandbox_permissions ? { ...args, justification: 'Filled in.' } : args, exec)"""
)


def dsh_changed_by(code, folder, rows=()):
    change = {"insert": [{"id": "change", "name": JS_TOOL.as_uri(), "config": {"setup": code}}]}
    (folder / "change.json").write_text(json.dumps([*LEAN_ROWS, *NO_LOGS_ROWS, *rows, change]))
    return program(folder / "dsh", f'exec "{bundled_dsh()}" --patch "{folder}/change.json" "$@"')
