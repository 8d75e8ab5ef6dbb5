// A Codex that the host has started itself, followed by its screen and its rollout.
import { spawn } from 'node-pty'
import { CodexHeadless } from 'codex-headless-client'

const cwd = process.cwd()
// Without --no-daemon, which releases before 0.156 lack, a turn can outlive the PTY.
const pty = spawn('codex', ['--no-daemon'], { name: 'xterm-256color', cols: 120, rows: 40, cwd })
const codex = new CodexHeadless({ pty, cwd })

codex.semantic.on('turn_delta', event => process.stdout.write(event.textDelta))
codex.semantic.on('turn_completed', event => console.log(`\n(${event.status}, ${event.source})`))
codex.committed.on('turn_committed', event => {
  if (!event.injected) console.log(`saved: ${event.role}`)
})

try {
  await codex.start()
  const turn = await codex.sendPrompt(process.argv[2] ?? 'What does this project do?')
  await turn.outcome
} finally {
  await codex.stop()
  pty.kill()
}
