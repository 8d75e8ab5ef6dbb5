// Only compiled: each `@ts-expect-error` fails the check if its line has become legal.
import type { CodexEvent, CodexHeadless } from 'codex-headless-client'

export function narrowsByType(event: CodexEvent): unknown {
  // @ts-expect-error Not every event has text.
  void event.fullText
  if (event.type === 'turn_delta') return event.fullText satisfies string
  if (event.type === 'turn_completed')
    return event.status satisfies 'completed' | 'failed' | 'interrupted'
  if (event.type === 'conditions') {
    // @ts-expect-error Only an approval has a command.
    void event.conditions['codex.menu']?.state.command
    return event.conditions['codex.approval']?.state.exact satisfies boolean | undefined
  }
}

export function listensByChannel(codex: CodexHeadless): void {
  codex.screen.on('activity', event => event.active satisfies boolean)
  // @ts-expect-error A delta has no status.
  codex.semantic.on('turn_delta', event => void event.status)
  // @ts-expect-error A snapshot is not semantic.
  codex.semantic.on('snapshot', () => {})
}
