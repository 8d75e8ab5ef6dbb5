import { spawn, type ChildProcessByStdio } from 'node:child_process'
import type { Socket } from 'node:net'
import type { Readable, Writable } from 'node:stream'

import { CodexError } from './error.js'
import { encode, onLines } from './lines.js'
import type { Protocol } from './protocol.js'

type Method = keyof Protocol['methods']
type Notices = Protocol['notifications']
export type Params<M extends Method> = Protocol['methods'][M]['params']
export type Result<M extends Method> = Protocol['methods'][M]['result']
export type Notice = { [N in keyof Notices]: { method: N; params: Notices[N] } }[keyof Notices]

interface Response {
  id: number
  result?: unknown
  error?: { message: string; data: { kind: string } }
}

export interface ClientOptions {
  /** The `codex-headless` program, in place of `$CODEX_HEADLESS_BIN` or the one on the `PATH`. */
  binary?: string
  /** Variables to add to its environment, which Codex inherits. */
  env?: Record<string, string>
}

export interface CallOptions {
  /** Cancels the call, which then fails as `cancelled` unless it has succeeded already. */
  signal?: AbortSignal
}

/** A session or a run, as the connection sees it. */
export interface Receiver {
  notice(notice: Notice): void
  lost?(error: CodexError): void
}

/**
 * One `codex-headless serve`, for any number of sessions. It keeps Node running only while a call
 * or a session does, and the server exits when Node does, however that happens.
 */
export class Client {
  static #shared?: Client

  /** The client that is used where none is given. One that has ended is replaced. */
  static get shared(): Client {
    if (!Client.#shared || Client.#shared.#ended) Client.#shared = new Client()
    return Client.#shared
  }

  readonly #env: NodeJS.ProcessEnv
  readonly #server: ChildProcessByStdio<Writable, Readable, null>
  readonly #exited: Promise<void>
  readonly #calls = new Map<number, (response: Response | CodexError) => void>()
  readonly #receivers = new Map<string | number, Receiver>()
  #lastId = 0
  #ended?: CodexError

  constructor(options: ClientOptions = {}) {
    const binary = options.binary ?? (process.env.CODEX_HEADLESS_BIN || 'codex-headless')
    this.#env = { ...process.env, ...options.env }
    // Detached, so that a Ctrl+C which the host handles does not end the server.
    this.#server = spawn(binary, ['serve'], {
      env: this.#env,
      stdio: ['pipe', 'pipe', 'inherit'],
      detached: true,
    })
    this.#server.on('error', ({ message }) => {
      const advice = 'Put codex-headless on the PATH, or name it in CODEX_HEADLESS_BIN or `binary`'
      this.#ended = new CodexError('no_binary', `cannot run ${binary} (${message}). ${advice}`)
    })
    // A write to a dead server fails, and `close` then says why.
    this.#server.stdin.on('error', () => {})
    this.#exited = new Promise(resolve => {
      this.#server.on('close', (code, signal) => {
        const why = `${binary} exited with ${signal ?? `status ${code}`}`
        const error = (this.#ended ??= new CodexError('server_exited', why))
        for (const settle of this.#calls.values()) settle(error)
        for (const receiver of this.#receivers.values()) {
          process.nextTick(() => receiver.lost?.(error))
        }
        resolve()
      })
    })
    onLines(this.#server.stdout, line => this.#receive(line))
    this.#holdNode()
  }

  /** The server's process id. */
  get pid(): number | undefined {
    return this.#server.pid
  }

  /** @internal */
  get env(): NodeJS.ProcessEnv {
    return this.#env
  }

  /** Calls any method of the protocol. */
  call<M extends Method>(method: M, params: Params<M>, options?: CallOptions): Promise<Result<M>> {
    return this.open(method, params, () => {}, options)
  }

  /** Stops every session, and resolves once the server has exited. */
  close(): Promise<void> {
    this.#ended ??= new CodexError('closed', 'the client has been closed')
    this.#server.stdin.end()
    this.#holdNode()
    return this.#exited
  }

  /**
   * Like `call`. `opened` runs before the next message is read, which a promise could not.
   * @internal
   */
  open<M extends Method>(
    method: M,
    params: Params<M>,
    opened: (result: Result<M>) => void,
    { signal }: CallOptions = {},
  ): Promise<Result<M>> {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended
      if (signal?.aborted) throw new CodexError('cancelled', 'the call was cancelled')
      const id = ++this.#lastId
      this.#send({ id, method, params })
      const cancel = () => this.notify('$/cancelRequest', { id })
      signal?.addEventListener('abort', cancel)
      this.#calls.set(id, response => {
        this.#calls.delete(id)
        signal?.removeEventListener('abort', cancel)
        if (response instanceof CodexError) return reject(response)
        const { error, result } = response
        if (error) return reject(new CodexError(error.data.kind, error.message))
        opened(result as Result<M>)
        resolve(result as Result<M>)
      })
      this.#holdNode()
    })
  }

  /** @internal */
  notify<M extends Method>(method: M, params: Params<M>): void {
    if (!this.#ended) this.#send({ method, params })
  }

  /**
   * Sends the notifications of a session or a run to a receiver, until the result is called.
   * @internal
   */
  route(id: string | number, receiver: Receiver): () => void {
    this.#receivers.set(id, receiver)
    return () => {
      this.#receivers.delete(id)
      this.#holdNode()
    }
  }

  #send(message: object): void {
    this.#server.stdin.write(encode({ jsonrpc: '2.0', ...message }))
  }

  #receive(line: string): void {
    let message
    try {
      message = JSON.parse(line) as Notice | Response
    } catch {
      const why = `${this.#server.spawnfile} is not codex-headless: it printed ${line.slice(0, 100)}`
      this.#ended ??= new CodexError('no_binary', why)
      return void this.#server.kill()
    }
    if ('method' in message) {
      const id = message.method === 'exec.step' ? message.params.execId : message.params.sessionId
      this.#receivers.get(id)?.notice(message)
    } else {
      this.#calls.get(message.id)?.(message)
      this.#holdNode()
    }
  }

  #holdNode(): void {
    const needed = this.#calls.size > 0 || this.#receivers.size > 0 || this.#ended
    for (const handle of [this.#server, this.#server.stdout as Socket]) {
      handle[needed ? 'ref' : 'unref']()
    }
  }
}
