// The Responses stream, block by block. The session starts the proxy and points Codex at it.
import { spawn } from 'node-pty'
import { CodexHeadless } from 'codex-headless-client'

const codex = new CodexHeadless({
  cwd: process.cwd(),
  source: 'proxy',
  pty({ program, args, ...options }) {
    const pty = spawn(program, args, { name: 'xterm-256color', ...options })
    codex.on('exit', () => pty.kill())
    return pty
  },
})

codex.semantic.on('block_started', event => console.log(`begin ${event.blockIndex} ${event.kind}`))
codex.semantic.on('text_delta', event => process.stdout.write(event.textDelta))
codex.semantic.on('thinking_delta', event => {
  if (event.track === 'summary') process.stdout.write(event.thinkingDelta)
})
codex.semantic.on('block_completed', event => console.log(`\nend ${event.kind}`))
codex.semantic.on('usage_updated', event => console.log(`${event.usage.total_tokens} tokens`))
codex.semantic.on('stream_phase', event => console.error(`(${event.phase})`))

try {
  await codex.start()
  const turn = await codex.sendPrompt(process.argv[2] ?? 'What does this project do?')
  await turn.outcome
} finally {
  await codex.stop()
}
