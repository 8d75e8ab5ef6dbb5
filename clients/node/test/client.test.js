// The client against the server alone, with recordings in Codex's place.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { Client, CodexHeadless, listCodexSessions, readTranscript } from 'codex-headless-client'

import { RunningText } from '../dist/events.js'
import { binary, connect, inRepository } from './support.js'

const recordings = inRepository('fixtures/sessions/0.177.4')
const home = inRepository('fixtures/rollouts/0.177.4')

/**
 * @param {string} script
 * @param {NodeJS.ProcessEnv} env
 */
const node = (script, env = process.env) =>
  promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], { env })

test('a missing or wrong binary fails every call with the cause', async () => {
  const missing = new Client({ binary: '/no/such/program' })
  const expected = { kind: 'no_binary', message: /\/no\/such\/program.*CODEX_HEADLESS_BIN/ }
  await assert.rejects(missing.call('session.list', {}), expected)
  await assert.rejects(new CodexHeadless({ client: missing, cwd: '.' }).start(), expected)
  await missing.close()
  await assert.rejects(new Client({ binary: 'echo' }).call('session.list', {}), {
    message: 'echo is not codex-headless: it printed serve',
  })
})

test('the binary is found on the PATH, and an idle client lets Node exit', async () => {
  const script = `import { Client } from 'codex-headless-client'
    new Client()
    console.log(await Client.shared.call('session.list', {}))`
  assert.equal((await node(script, { PATH: dirname(binary) })).stdout, '{ sessionIds: [] }\n')
})

test('no request is left without an answer', async t => {
  const client = connect(t)
  /** @param {string} sessionId */
  const state = sessionId => client.call('session.state', { sessionId })
  await assert.rejects(state('\ud83d \\ud83d 😀\u2028'), {
    kind: 'bad_params',
    message: 'there is no session `\ufffd \\ud83d 😀\u2028`',
  })
  const frame = '{"jsonrpc":"2.0","id":2,"method":"session.state","params":{"sessionId":""}}\n'
  const longest = 'x'.repeat((16 << 20) - frame.length)
  await assert.rejects(state(longest), { kind: 'bad_params' })
  await assert.rejects(state(`${longest}x`), { kind: 'invalid_request' })
  await client.close()
  await assert.rejects(state('s1'), { kind: 'closed' })
})

test('the running text is the same as the server would send', async t => {
  const client = connect(t)
  const summed = new Set()
  for (const name of readdirSync(recordings).filter(name => name.endsWith('.zst'))) {
    /** @param {boolean} runningText */
    const play = async runningText => {
      const channels = /** @type {const} */ (['semantic', 'shadow'])
      const events = { channels: [...channels], snapshots: true, runningText }
      return (await client.call('replay.read', { file: `${recordings}/${name}`, events })).events
    }
    const text = new RunningText()
    const wire = await play(false)
    const rebuilt = wire.map(event => text.add(event))
    assert.deepEqual(rebuilt, await play(true), name)
    for (const [at, event] of rebuilt.entries()) if (event !== wire[at]) summed.add(event.type)
  }
  const kinds = ['message_completed', 'text_delta', 'thinking_delta', 'turn_delta']
  assert.deepEqual([...summed].sort(), kinds)
})

test('a replay is answered through conditions, and can be read again from any event', async t => {
  const replay = `${recordings}/approval-link.jsonl.zst`
  const codex = new CodexHeadless({ client: connect(t), cwd: '.', replay })
  await assert.rejects(codex.getState(), { kind: 'wrong_stage' })
  /** @type {import('codex-headless-client').CodexEvent[]} */
  const live = []
  codex.on('event', event => live.push(event))
  const asked = once(codex, 'conditions')
  await codex.start()
  await assert.rejects(codex.start(), { kind: 'wrong_stage' })
  const turn = await codex.sendPrompt('ask: git status')
  const [{ conditions }] = await asked
  await codex.answer(conditions['codex.approval'].id, 'approve')
  assert.equal((await turn.outcome).fullText, 'tool finished')
  await codex.replayed()

  const at = live.findLastIndex(event => event.type === 'turn_delta')
  assert.deepEqual(await codex.getEvents(live[at]?.seq), {
    events: live.slice(at),
    truncated: false,
  })
  assert.equal(live.at(-1)?.type, 'exit')
})

test("a PTY's output before the start is kept, and a screen says how much it holds", async t => {
  const output = new EventEmitter()
  const pty = {
    ...{ pid: process.pid, cols: 50, rows: 10, onExit() {}, write() {}, resize() {} },
    onData(/** @type {(data: string | Buffer) => void} */ listener) {
      output.on('data', listener)
      return { dispose: () => output.off('data', listener) }
    },
  }
  const codex = new CodexHeadless({ client: connect(t), cwd: '.', home, pty })
  /** @type {{ seq: number, data: string }[]} */
  const echoed = []
  codex.screen.on('pty_data', event => echoed.push(event))
  const bytes = Buffer.from('é')
  for (const data of ['caf', bytes.subarray(0, 1), bytes.subarray(1)]) output.emit('data', data)
  await codex.start()
  const { plain, size, seq } = await codex.getScreen()
  assert.deepEqual([plain.trim(), size], ['café', { cols: 50, rows: 10 }])
  output.emit('data', ' later')
  await codex.stop()
  assert.deepEqual(
    echoed.filter(event => event.seq > seq).map(event => event.data),
    [' later'],
  )
  assert.equal(output.listenerCount('data'), 0)
})

test('a transcript is the same however it is paged', async t => {
  const client = connect(t)
  const sessions = await listCodexSessions({ client, home, limit: 2 })
  assert.equal(sessions.length, 2)
  const id = sessions[1]?.sessionId ?? ''
  const paged = []
  for await (const entry of readTranscript(id, { client, home, limit: 2 })) paged.push(entry)
  assert.ok(paged.length > 2)
  assert.deepEqual(paged, (await client.call('history.read', { id, home })).entries)
})
