import { Client } from './client.js'
import { RunningText, type CodexEvent } from './events.js'
import type { ExecOutcome, ExecStep, SessionOptions, Task } from './protocol.js'

type Setup = Pick<SessionOptions, 'cwd' | 'codex' | 'home' | 'args' | 'env' | 'resume'>

export interface ExecOptions extends Setup, Task {
  /** The server to use, in place of `Client.shared`. */
  client?: Client
  /** Ends the run, whose status is then `cancelled`. */
  signal?: AbortSignal
  /** Gets each line of Codex's output: raw, normalized, and as a session's events. */
  onStep?: (step: Omit<ExecStep, 'events'> & { events: CodexEvent[] }) => void
}

/** Runs one turn of `codex exec`. It resolves after the last step, for a run that failed too. */
export async function exec(given: ExecOptions): Promise<ExecOutcome> {
  const { client = Client.shared, signal, onStep, ...rest } = given
  const { cwd, codex, home, args, env, resume, ...task } = rest
  const options = { cwd, codex, home, args, env, resume }
  const text = new RunningText()
  let unroute = () => {}
  const adopt = ({ execId }: { execId: number }) => {
    unroute = client.route(execId, {
      notice({ method, params }) {
        if (method !== 'exec.step') return
        onStep?.({ ...params.step, events: params.step.events.map(event => text.add(event)) })
      },
    })
  }
  const run = await client.open('exec.start', { options, task }, adopt, { signal })
  const cancel = () => client.notify('exec.cancel', run)
  if (signal?.aborted) cancel()
  signal?.addEventListener('abort', cancel)
  try {
    return await client.call('exec.outcome', run)
  } finally {
    signal?.removeEventListener('abort', cancel)
    unroute()
  }
}
