// The parts of DSH's plugin API that these modules use. For the type checker only.

export interface Session {
  id: string
}

export interface Agent {
  session: Session
}

export type Arguments = Readonly<Record<string, unknown>>

export interface Execution {
  name: string
  callId: string
  rootCallId?: string
  arguments: Arguments
  signal: AbortSignal
  agent?: Agent
}

export interface Result {
  isError: boolean
  content: unknown[]
  error?: { message: string }
}

/** A gate's answer. */
export interface Verdict {
  kind: string
  reason?: string
}

export interface Approval {
  agent: Agent
  toolName: string
  callId?: string
  reason?: string
}

export type Dispose = () => void
export type Gate = (exec: Execution, next: () => Promise<Verdict>) => Verdict | Promise<Verdict>
export type Wrapper = (exec: Execution, next: () => Promise<Result>) => Promise<Result>

export interface Events {
  'tools/pre-execute': Gate
  'tools/execute': Wrapper
  'approval/request'(request: Approval, next: () => Promise<string>): Promise<string>
  'internal/dispatch'(type: string, event: string, args: [Execution], carrier: object): void
  'internal/listener'(event: string, listener: unknown, options: Options): void
}

export interface Options {
  global?: boolean
  prepend?: boolean
  /** Cordis hands options on as they are, so this marks the listeners of any of our mounts. */
  retryNoop?: boolean
}

export interface Command {
  name: string
  description: string
  handler(invocation: { agent: Agent }): Promise<{ kind: 'success'; text: string }>
}

export interface Context {
  root: Context
  commands: { register(command: Command): Dispose }
  events: { dispatch(type: 'waterfall', args: [object, 'tools/pre-execute', Execution]): Gate[] }
  get(name: 'sandboxPolicy'): { resolve(request: { session?: Session }): { mode: string } } | undefined
  get(name: 'permissionPresets'): { current(session?: Session): string } | undefined
  on<Name extends keyof Events>(name: Name, listener: Events[Name], options: Options): Dispose
  inject(services: string[], apply: (ctx: Context) => void): void
  effect(setUp: () => Dispose): void
}

/** The patch row's `config`. Any other key is a setting, which only the worker reads. */
export interface Config {
  python?: unknown
  /** The name of the folder that holds the modules. */
  build?: unknown
  sdk?: unknown
  [setting: string]: unknown
}
