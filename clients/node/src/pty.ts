import type { Client } from './client.js'

/** As much of `node-pty`'s `IPty` as a session needs. */
export interface Pty {
  readonly pid: number
  readonly cols: number
  readonly rows: number
  onData(listener: (data: string | Buffer) => void): { dispose(): void }
  onExit(listener: (exit: { exitCode: number; signal?: number }) => void): unknown
  write(data: string): void
  resize(cols: number, rows: number): void
}

/** The command to run in a PTY. The rest of it fits the options of `node-pty`'s `spawn`. */
export interface Launch {
  program: string
  args: string[]
  cwd: string
  /** The whole environment. */
  env: Record<string, string | undefined>
  cols: number
  rows: number
}

/** A host's PTY. What it does before it has a session is kept, so that no byte is missed. */
export class LentPty {
  readonly #output: { dispose(): void }
  #early: ((client: Client, sessionId: string) => void)[] = []
  #session?: [Client, string]
  #exited = false

  constructor(readonly pty: Pty) {
    this.#output = pty.onData(output => {
      const base64 = typeof output !== 'string'
      const data = base64 ? output.toString('base64') : output
      this.#tell((client, sessionId) =>
        client.notify('session.output', { sessionId, data, base64 }),
      )
    })
    // This outlasts `release`: until it hears of the exit, the server keeps the link that Codex uses.
    pty.onExit(({ exitCode, signal }) => {
      this.#exited = true
      const how = signal ? { signal } : { exitCode }
      this.#tell((client, sessionId) => client.notify('session.exited', { sessionId, ...how }))
    })
  }

  async attach(client: Client, sessionId: string): Promise<void> {
    const attached = client.call('session.attach', { sessionId, pid: this.pty.pid })
    this.#session = [client, sessionId]
    for (const report of this.#early.splice(0)) report(client, sessionId)
    await attached
  }

  write(data: string): void {
    if (!this.#exited) this.pty.write(data)
  }

  resize(cols: number, rows: number): void {
    try {
      this.pty.resize(cols, rows)
    } catch {
      // The PTY has closed, and its exit will say so.
    }
  }

  release(): void {
    this.#output.dispose()
    this.#early = []
  }

  #tell(report: (client: Client, sessionId: string) => void): void {
    if (this.#session) report(...this.#session)
    else this.#early.push(report)
  }
}
