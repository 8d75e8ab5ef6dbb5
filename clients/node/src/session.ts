import { EventEmitter } from 'node:events'

import { Client, type CallOptions, type Notice } from './client.js'
import { CodexError } from './error.js'
import { RunningText, type CodexEvent, type ConditionMap } from './events.js'
import type { CommittedEvents, ScreenEvents, SemanticEvents, SessionEvents } from './events.js'
import type { AnswerParams, Channel, Event, Outcome, Screen } from './protocol.js'
import type { Selection, SessionOptions, State } from './protocol.js'
import { LentPty, type Launch, type Pty } from './pty.js'

export interface CodexHeadlessOptions extends Omit<SessionOptions, 'events' | 'size'> {
  /** The server to use, in place of `Client.shared`. */
  client?: Client
  /**
   * A PTY of the host's, in place of one of the server's. The session never kills it.
   * Given a function that spawns one, the session has every source. Given one in which Codex runs
   * already, it has only the screen and the rollout.
   */
  pty?: Pty | ((launch: Launch) => Pty)
  /** A recording to play in Codex's place. */
  replay?: string
  /** The terminal's width, in place of the PTY's or 120. */
  cols?: number
  /** The terminal's height, in place of the PTY's or 40. */
  rows?: number
}

/** The turn of one prompt. */
export interface Turn {
  id: string
  /** Resolves after the turn's last event, for a turn that failed or was interrupted too. */
  outcome: Promise<Outcome>
}

/**
 * One interactive Codex. It is inert until `start`, and answers no dialog unless it is told to.
 * It emits the session channel itself, and every event of every channel as `event`.
 */
export class CodexHeadless extends EventEmitter<SessionEvents> {
  /** What Codex is producing. */
  readonly semantic = new EventEmitter<SemanticEvents>()
  /** What the terminal shows. `snapshot` and `pty_data` come while they have a listener. */
  readonly screen = new EventEmitter<ScreenEvents>()
  /** What the rollout holds. `rollout_line` comes while it has a listener. */
  readonly committed = new EventEmitter<CommittedEvents>()
  /** Turns as they are guessed from the screen, for debugging. */
  readonly semanticShadow = new EventEmitter<SemanticEvents>()

  readonly #options: CodexHeadlessOptions
  readonly #client: Client
  readonly #text = new RunningText()
  readonly #channels: Record<Channel, EventEmitter> = {
    semantic: this.semantic,
    screen: this.screen,
    committed: this.committed,
    shadow: this.semanticShadow,
    session: this,
  }
  #opening?: Promise<string>
  #id?: string
  #pid?: number
  #lent?: LentPty
  #unroute?: () => void
  #selected = ''
  #conditions: ConditionMap = {}
  #seq = 0
  #exited = false

  constructor(options: CodexHeadlessOptions) {
    super()
    if (options.pty && options.replay) throw new CodexError('bad_option', 'a replay has no `pty`')
    this.#options = options
    this.#client = options.client ?? Client.shared
    if (typeof options.pty === 'object') this.#lent = new LentPty(options.pty)
    for (const channel of [
      this.#channels.screen,
      this.#channels.committed,
      this.#channels.shadow,
    ]) {
      // `newListener` comes before the listener counts.
      const reselect = () => queueMicrotask(() => this.#reselect())
      channel.on('newListener', reselect).on('removeListener', reselect)
    }
  }

  /** What blocks the session, as of the last event. */
  get conditions(): ConditionMap {
    return this.#conditions
  }

  /** The process id of Codex, or of its npm launcher, once it runs. */
  get pid(): number | undefined {
    return this.#lent?.pty.pid ?? this.#pid
  }

  /** Starts the session. Add listeners first, to miss nothing. */
  async start(): Promise<void> {
    if (this.#opening) throw new CodexError('wrong_stage', 'the session has been started already')
    this.#opening = this.#open()
    await this.#opening.catch((error: unknown) => {
      this.#lent?.release()
      if (this.#id) this.#client.notify('session.stop', { sessionId: this.#id })
      throw error
    })
  }

  /** Waits until Codex takes prompts. A start-up dialog that nothing answers keeps it waiting. */
  async ready(options?: CallOptions): Promise<void> {
    await this.#client.call('session.ready', await this.#self(), options)
  }

  /** Gives Codex a task once it is free, and resolves when it has taken the text. */
  async sendPrompt(text: string, options?: CallOptions): Promise<Turn> {
    const self = await this.#self()
    const { turnId } = await this.#client.call('session.prompt', { ...self, text }, options)
    const outcome = this.#client.call('session.outcome', { ...self, turnId })
    // A caller need not look at the outcome.
    outcome.catch(() => {})
    return { id: turnId, outcome }
  }

  /** Adds a message to the running turn. */
  async steer(text: string, options?: CallOptions): Promise<void> {
    await this.#client.call('session.steer', { ...(await this.#self()), text }, options)
  }

  /** Puts a prompt in Codex's own queue. */
  async queue(text: string, options?: CallOptions): Promise<void> {
    await this.#client.call('session.queue', { ...(await this.#self()), text }, options)
  }

  /** Runs a slash command, such as `/new`. */
  async slash(text: string, options?: CallOptions): Promise<void> {
    await this.#client.call('session.slash', { ...(await this.#self()), text }, options)
  }

  /** Ends the running turn, if there is one, and waits for that. */
  async interrupt(): Promise<void> {
    await this.#client.call('session.interrupt', await this.#self())
  }

  /** Takes one of a condition's actions: once, and on that very dialog, or it fails as `stale`. */
  async answer(
    conditionId: string,
    action: string,
    more: Pick<AnswerParams, 'text' | 'by' | 'rule'> = {},
  ): Promise<void> {
    const self = await this.#self()
    await this.#client.call('session.answer', { ...more, ...self, conditionId, action })
  }

  /** Writes to the PTY, with no safeguard: a `\r` confirms any dialog that is up. */
  async write(data: string): Promise<void> {
    await this.#client.call('session.write', { ...(await this.#self()), data })
  }

  /** Resizes the PTY and the mirror together. */
  async resize(cols: number, rows: number): Promise<void> {
    await this.#client.call('session.resize', { ...(await this.#self()), cols, rows })
  }

  /** The present state. */
  async getState(): Promise<State> {
    return this.#client.call('session.state', await this.#self())
  }

  /** The viewport, or the last so many rows with scrollback. */
  async getScreen(rows?: number): Promise<Screen> {
    return this.#client.call('session.screen', { ...(await this.#self()), rows })
  }

  /** The events from a `seq` on, without the bulky ones. `truncated` if some may be gone. */
  async getEvents(fromSeq = 0): Promise<{ events: CodexEvent[]; truncated: boolean }> {
    // The running text needs the deltas before `fromSeq` too.
    const { events, truncated } = await this.#client.call('session.events', await this.#self())
    const text = new RunningText()
    return {
      events: events.map(event => text.add(event)).filter(({ seq }) => seq >= fromSeq),
      truncated: truncated && (events[0]?.seq ?? 0) > fromSeq,
    }
  }

  /** Waits for a replay's end. It fails as `diverged` if the calls differed from the recording. */
  async replayed(): Promise<void> {
    await this.#client.call('session.replayed', await this.#self())
  }

  /** Ends the session, and resolves after `exit`. A Codex in the host's PTY is left as it is. */
  async stop(): Promise<void> {
    const sessionId = await this.#opening?.catch(() => undefined)
    if (sessionId && !this.#exited) await this.#client.call('session.stop', { sessionId })
    this.#lent?.release()
  }

  async #self(): Promise<{ sessionId: string }> {
    if (!this.#opening) throw new CodexError('wrong_stage', 'the session has not been started')
    return { sessionId: await this.#opening }
  }

  async #open(): Promise<string> {
    const { client = this.#client, pty, replay, cols, rows, ...rest } = this.#options
    const given = this.#lent?.pty
    const size = { cols: cols ?? given?.cols ?? 120, rows: rows ?? given?.rows ?? 40 }
    const options = { ...rest, size, events: this.#selection() }
    this.#selected = JSON.stringify(options.events)
    const adopt = ({ sessionId, pid }: { sessionId: string; pid?: number | null }) => {
      this.#id = sessionId
      this.#pid = pid ?? undefined
      this.#unroute = client.route(sessionId, {
        notice: notice => this.#notice(notice),
        lost: error => this.#lost(error),
      })
      this.#reselect()
    }
    if (replay)
      return (await client.open('session.replay', { file: replay, options }, adopt)).sessionId
    if (typeof pty === 'function') {
      const { sessionId, env, ...launch } = await client.open('session.prepare', options, adopt)
      this.#lent = new LentPty(pty({ ...launch, ...size, env: { ...client.env, ...env } }))
      await this.#lent.attach(client, sessionId)
      return sessionId
    }
    const { sessionId } = await client.open(
      pty ? 'session.create' : 'session.start',
      options,
      adopt,
    )
    await this.#lent?.attach(client, sessionId)
    return sessionId
  }

  /** The bulky events cost time on both sides, so they are sent only to a listener. */
  #selection(): Selection {
    const channels: Channel[] = ['semantic', 'screen', 'committed', 'session']
    const shadowed = this.#channels.shadow.eventNames()
    if (shadowed.some(name => name !== 'newListener' && name !== 'removeListener')) {
      channels.push('shadow')
    }
    return {
      channels,
      snapshots: this.screen.listenerCount('snapshot') > 0,
      ptyData: this.screen.listenerCount('pty_data') > 0,
      rolloutLines: this.committed.listenerCount('rollout_line') > 0,
    }
  }

  #reselect(): void {
    const events = this.#selection()
    if (!this.#id || JSON.stringify(events) === this.#selected) return
    this.#selected = JSON.stringify(events)
    this.#client.notify('session.subscribe', { sessionId: this.#id, events })
  }

  #notice({ method, params }: Notice): void {
    if (method === 'event') this.#publish(params.event)
    if (method === 'pty.write') this.#lent?.write(params.data)
    if (method === 'pty.resize') this.#lent?.resize(params.cols, params.rows)
  }

  /** A session ends with `exit`, even when the server could not say so. */
  #lost({ kind, message }: CodexError): void {
    const stamp = () => ({ seq: this.#seq + 1, ts: Date.now(), channel: 'session' as const })
    this.#publish({ ...stamp(), type: 'warning', code: kind, message })
    this.#publish({ ...stamp(), type: 'exit', exitCode: null })
  }

  #publish(wire: Event): void {
    const event = this.#text.add(wire)
    this.#seq = event.seq
    if (event.type === 'conditions') this.#conditions = event.conditions
    if (event.type === 'exit') {
      this.#exited = true
      this.#conditions = {}
      this.#lent?.release()
      this.#unroute?.()
    }
    const channel = this.#channels[event.channel]
    // An emitter would throw an `error` that has no listener.
    if (channel.listenerCount(event.type) > 0) channel.emit(event.type, event)
    if (event.channel !== 'session') channel.emit('event', event)
    if (event.channel !== 'shadow') this.#channels.session.emit('event', event)
  }
}
