// This folder's past sessions, and the transcript of the newest. No Codex is started.
import { listCodexSessions, readTranscript } from 'codex-headless-client'

const sessions = await listCodexSessions({ cwd: process.cwd(), limit: 10 })
for (const { sessionId, summary } of sessions) console.log(sessionId, summary)

if (sessions[0]) {
  for await (const entry of readTranscript(sessions[0].sessionId)) {
    if (entry.type === 'user' || entry.type === 'assistant') {
      console.log(`${entry.type}: ${entry.text}`)
    }
  }
}
