// The parts of DSH's plugin API that the relay uses. For the type checker only.

export interface Session {
  id: string
}

export interface Agent {
  session: Session
}

export type Arguments = Readonly<Record<string, unknown>>

export interface Execution {
  token: symbol
  name: string
  callId: string
  rootCallId?: string
  arguments: Arguments
  signal: AbortSignal
  agent?: Agent
  /** The tool that will run, from DSH 0.2.3. */
  definition?: Tool
}

export interface Tool {
  parameters?: { properties?: object }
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
export type Next<T> = (...ignored: unknown[]) => Promise<T>
export type Gate = (exec: Execution, next: Next<Verdict>) => Verdict | Promise<Verdict>

export interface Options {
  global?: boolean
  prepend?: boolean
  /** Cordis hands other keys on as they are. */
  [mark: string]: unknown
}

export interface Command {
  name: string
  description: string
  handler(invocation: { agent: Agent }): Promise<{ kind: 'success'; text: string }>
}

export interface Commands {
  register(command: Command): Dispose
}

interface Policy {
  mode: unknown
  workspaceRoot: unknown
  /** From DSH 0.2.2. */
  additionalWritableRoots?: string[]
}

export interface Confined {
  argv: string[]
  enforcement: string
}

export type Confine = (
  argv: string[],
  policy: { mode: string; workspaceRoot: string },
) => Promise<Confined>

export interface Sandbox {
  /** `inject` names the services that it needs, as a list or as keys. */
  constructor?: { name: string; inject?: object }
  /** DSH 0.1 gives no promise. */
  confine(...given: Parameters<Confine>): Confined | Promise<Confined>
}

interface Services {
  agents: { list(): Agent[] }
  fs: { sandboxMode?: string }
  permissionPresets: { current(session?: Session): string }
  sandbox: Sandbox
  sandboxPolicy: { resolve(request: { session?: Session }): Policy }
  shell: { sandboxMode?: string }
  ssh: object
  tools: { get(name: string, agent?: Agent): Tool | undefined }
}

export interface Context {
  [root: symbol]: Context | undefined
  root: Context
  commands: Commands
  reflect: object
  extend(own: object): Context
  events: { dispatch(type: 'waterfall', args: [object, string, object]): Gate[] }
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  on(event: string, listener: (...given: any[]) => unknown, options: Options): Dispose
  waterfall(carrier: object, event: string, subject: object, innermost: Next<unknown>): unknown
  inject(services: string[], apply: (ctx: Context) => void): void
  effect(setUp: () => Dispose): Dispose
}

/** The patch row's `config`. Any other key is a setting, which only the worker reads. */
export interface Config {
  python?: unknown
  /** The folder that holds the worker's copy. */
  worker?: unknown
  /** The name of the folder that holds the relay. */
  build?: unknown
  sdk?: unknown
  /** Only in `doctor`'s proof: Python that runs the worker from that command's own files. */
  own_entry?: unknown
  [setting: string]: unknown
}
