import type { Condition, Event } from './protocol.js'

/** What blocks a session, by kind. */
export type ConditionMap = { [K in Condition['kind']]?: Extract<Condition, { kind: K }> }

/** What an event has on top of its form on the wire. */
interface Additions {
  turn_delta: { fullText: string }
  message_completed: { fullText: string }
  text_delta: { textSoFar: string }
  thinking_delta: { thinkingSoFar: string }
}

/** The event of one `type`. */
export type EventOf<T extends Event['type']> = T extends 'conditions'
  ? Omit<Extract<Event, { type: T }>, 'conditions'> & { conditions: ConditionMap }
  : Extract<Event, { type: T }> & (T extends keyof Additions ? Additions[T] : unknown)

/** Any event. It narrows by `type`. */
export type CodexEvent = EventOf<Event['type']>

type Listeners<T extends Event['type'], All = EventOf<T>> = { [K in T]: [EventOf<K>] } & {
  event: [All]
}

type ScreenType = 'snapshot' | 'pty_data' | 'activity' | 'trust_dialog' | 'approval'
type CommittedType = 'rollout_line' | 'session_meta' | 'response_item' | 'turn_committed' | 'error'
type SessionType =
  'ready' | 'bound' | 'conditions' | 'answered' | 'live_owner_change' | 'warning' | 'gap' | 'exit'
type SemanticType = Exclude<Event['type'], ScreenType | CommittedType | SessionType>

export type SemanticEvents = Listeners<SemanticType>
export type ScreenEvents = Listeners<ScreenType>
export type CommittedEvents = Listeners<CommittedType>
export type SessionEvents = Listeners<SessionType, CodexEvent>

/** Adds up the deltas of one stream of events. On the wire, the sums would be quadratic. */
export class RunningText {
  readonly #texts = { semantic: new Map<string, string>(), shadow: new Map<string, string>() }
  /** A `text_delta` repeats the `turn_delta` before it. */
  #latest = ''

  add(event: Event): CodexEvent {
    const texts = this.#texts[event.channel === 'shadow' ? 'shadow' : 'semantic']
    const sum = (delta: string, ...place: unknown[]) => {
      const key = place.join()
      const text = (texts.get(key) ?? '') + delta
      texts.set(key, text)
      return text
    }
    switch (event.type) {
      case 'turn_delta':
        this.#latest = sum(event.textDelta, 'message', event.messageIndex)
        return { ...event, fullText: this.#latest }
      case 'text_delta':
        return { ...event, textSoFar: this.#latest }
      case 'message_completed':
        return { ...event, fullText: sum('', 'message', event.messageIndex) }
      case 'thinking_delta': {
        const { thinkingDelta, itemId, blockIndex, track, index } = event
        return { ...event, thinkingSoFar: sum(thinkingDelta, track, itemId, blockIndex, index) }
      }
      case 'turn_completed':
        texts.clear()
    }
    return event
  }
}
