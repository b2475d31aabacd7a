// The parts of DSH's plugin API that these modules use. For the type checker only.

export interface Session {
  id: string
}

export interface Execution {
  name: string
  callId: string
  arguments: Record<string, unknown>
  signal: AbortSignal
  agent?: { session: Session }
  concludeTurn(): void
}

export interface Result {
  isError: boolean
  content: unknown[]
  error?: { message: string }
  concludesTurn?: boolean
}

/** What the post-execute hooks made of a result. */
export interface Decision {
  kind: 'accept' | 'block'
  content?: unknown[]
  value?: unknown
}

export type Dispose = () => void

export interface Tools {
  execute(input: Execution): Promise<Result>
  guard(check: (exec: Execution) => undefined): Dispose
}

interface Events {
  'tools/pre-execute'(exec: Execution, next: () => Promise<unknown>): Promise<unknown>
  'tools/execute'(exec: Execution, next: () => Promise<Result>): Promise<Result>
  'tools/post-execute'(exec: Execution, result: Result, next: () => Promise<Decision>): Promise<Decision>
  'tools/result'(exec: Execution): void
}

export interface Command {
  name: string
  description: string
  handler(invocation: { agent: { session: Session } }): Promise<{ kind: 'success'; text: string }>
}

export interface Context {
  root: Context
  tools: Tools
  commands: { register(command: Command): Dispose }
  get(name: 'sandboxPolicy'): { resolve(request: { session?: Session }): { mode: string } } | undefined
  on<Name extends keyof Events>(name: Name, listener: Events[Name], options?: { prepend: boolean }): Dispose
  inject(services: string[], apply: (ctx: Context) => void): void
  effect(setUp: () => Dispose): void
}

/** What a retry needs of DSH. Both outlive the plugin, so that unloading it breaks no call. */
export interface Host {
  root: Context
  tools: Tools
}

/** The patch row's `config`. Any other key is a setting, which only the worker reads. */
export interface Config {
  python?: unknown
  /** The name of the folder that holds the modules. */
  build?: unknown
  sdk?: unknown
  [setting: string]: unknown
}
