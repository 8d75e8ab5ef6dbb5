// Approvals by a policy, in the host's PTY. It trusts the folder that it is run in.
import { spawn } from 'node-pty'
import { CodexHeadless } from 'codex-headless-client'

const codex = new CodexHeadless({
  cwd: process.cwd(),
  trust: true,
  policyText: `
    default = "deny"
    [[rule]]
    command = ["git", ["status", "log", "diff"]]
    decision = "allow"
  `,
  // The session prepares the command, and so learns each script byte for byte.
  pty({ program, args, ...options }) {
    const pty = spawn(program, args, { name: 'xterm-256color', ...options })
    codex.on('exit', () => pty.kill())
    return pty
  },
})

codex.on('conditions', ({ conditions }) => {
  const approval = conditions['codex.approval']
  if (approval) console.log('asked:', JSON.stringify(approval.state.command))
})
codex.on('answered', ({ action, by }) => console.log(`${action} by ${by}`))

try {
  await codex.start()
  for (const prompt of process.argv.slice(2)) {
    const turn = await codex.sendPrompt(prompt)
    console.log((await turn.outcome).fullText)
  }
} finally {
  await codex.stop()
}
