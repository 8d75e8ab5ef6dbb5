// The client against the real Codex.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { on, once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { CodexHeadless, exec } from 'codex-headless-client'
import pty from 'node-pty'

import { firstLine, isRunning, sandbox } from './support.js'

test('a managed session waits at each dialog, and is driven to its end', async t => {
  const { cwd, client } = await sandbox(t, '--untrusted')
  const codex = new CodexHeadless({ client, cwd })
  let asked = once(codex, 'conditions')
  await codex.start()
  await asked
  await codex.answer(codex.conditions['codex.trust-dialog']?.id ?? '', 'accept')
  await codex.ready()

  asked = once(codex, 'conditions')
  const turn = await codex.sendPrompt('ask: touch made')
  const withdraw = new AbortController()
  const withdrawn = codex.sendPrompt('never sent', { signal: withdraw.signal })
  await asked
  await codex.getState()
  withdraw.abort()
  await assert.rejects(withdrawn, { kind: 'cancelled' })
  const id = codex.conditions['codex.approval']?.id ?? ''
  const answered = once(codex, 'answered')
  await codex.answer(id, 'approve', { by: 'reviewer', rule: 'any touch' })
  const [{ by, rule }] = await answered
  assert.deepEqual([by, rule], ['reviewer', 'any touch'])
  await assert.rejects(codex.answer(id, 'approve'), { kind: 'stale' })
  assert.equal((await turn.outcome).status, 'completed')
  assert.ok(existsSync(`${cwd}/made`))

  const snapshots = on(codex.screen, 'snapshot')
  const hanging = await codex.sendPrompt('hang: halfway')
  for await (const [{ plain }] of snapshots) if (plain.includes('• halfway')) break
  await codex.interrupt()
  assert.equal((await hanging.outcome).status, 'interrupted')
  await codex.stop()
  assert.equal(isRunning(codex.pid), false)
})

test('a lent PTY is resized, outlives a stop, and its exit ends a session', async t => {
  const { cwd, client } = await sandbox(t)
  const lend = async () => {
    /** @type {pty.IPty[]} */
    const spawned = []
    const codex = new CodexHeadless({
      client,
      cwd,
      pty: ({ program, args, ...options }) => (spawned[0] = pty.spawn(program, args, options)),
    })
    await codex.start()
    const [child] = spawned
    assert.ok(child)
    t.after(() => child.kill())
    await codex.ready()
    return { codex, child }
  }
  const stopped = await lend()
  await stopped.codex.resize(90, 30)
  const turn = await stopped.codex.sendPrompt('say: naïve 😀')
  assert.equal((await turn.outcome).fullText, 'naïve 😀')
  assert.deepEqual([stopped.child.cols, stopped.child.rows], [90, 30])
  await stopped.codex.stop()

  const killed = await lend()
  const exited = once(killed.codex, 'exit')
  killed.child.kill('SIGKILL')
  const [{ exitCode, signal }] = await exited
  assert.deepEqual([exitCode, signal], [null, 9])
  assert.ok(isRunning(stopped.child.pid))
})

test('the proxy sends to the upstream that it is given', async t => {
  const { cwd, client, baseUrl } = await sandbox(t)
  const gone = await sandbox(t)
  gone.child.stdin.end()
  await gone.exited
  const config = `${cwd}/../codex-home/config.toml`
  writeFileSync(config, readFileSync(config, 'utf8').replace(baseUrl, gone.baseUrl))
  const codex = new CodexHeadless({ client, cwd, upstream: baseUrl })
  /** @type {string[]} */
  const texts = []
  codex.semantic.on('text_delta', event => texts.push(event.textSoFar))
  await codex.start()
  await (
    await codex.sendPrompt('say: one two')
  ).outcome
  assert.deepEqual(texts, ['one ', 'one two'])
})

test('a PTY that cannot be spawned fails the start, and ends the session', async t => {
  const { cwd, client } = await sandbox(t)
  const codex = new CodexHeadless({ client, cwd, pty: () => assert.fail('no PTY today') })
  const exited = once(codex, 'exit')
  await assert.rejects(codex.start(), /no PTY today/)
  await exited
})

test('when the server dies, calls fail and sessions exit', async t => {
  const { cwd, client } = await sandbox(t)
  const codex = new CodexHeadless({ client, cwd })
  await codex.start()
  const turn = await codex.sendPrompt('hang: on')
  const exited = once(codex, 'exit')
  assert.ok(client.pid)
  process.kill(client.pid, 'SIGKILL')
  await assert.rejects(turn.outcome, { kind: 'server_exited', message: /SIGKILL/ })
  await exited
  await assert.rejects(codex.getState(), { kind: 'server_exited' })
  await codex.stop()
})

test('a host that is killed leaves neither the server nor Codex', async t => {
  const { cwd, env } = await sandbox(t)
  const script = `import { CodexHeadless } from 'codex-headless-client'
    const codex = new CodexHeadless({ cwd: process.argv[1] })
    await codex.start()
    await codex.sendPrompt('hang: on')
    console.log(codex.pid)`
  const host = spawn(process.execPath, ['--input-type=module', '--eval', script, cwd], { env })
  const pid = Number(await firstLine(host.stdout))
  assert.ok(isRunning(pid))
  host.kill('SIGKILL')
  // The server shares the host's standard error, which so closes when both are gone.
  await once(host.stderr.resume(), 'close')
  assert.equal(isRunning(pid), false)
})

test('exec streams its steps, resumes and is cancelled', async t => {
  const { cwd, client } = await sandbox(t)
  /** @type {string[]} */
  const texts = []
  const first = await exec({
    client,
    cwd,
    prompt: 'say: one two',
    onStep: ({ events }) =>
      texts.push(...events.flatMap(e => (e.type === 'turn_delta' ? [e.fullText] : []))),
  })
  assert.deepEqual([first.status, first.finalMessage, texts], ['completed', 'one two', ['one two']])

  const cancel = new AbortController()
  const second = await exec({
    client,
    cwd,
    prompt: 'hang: on',
    resume: first.threadId,
    signal: cancel.signal,
    onStep: ({ events }) => events.some(e => e.type === 'turn_started') && cancel.abort(),
  })
  assert.deepEqual([second.status, second.threadId], ['cancelled', first.threadId])
})

test('a sandbox is removed when its input closes, or on a signal', async t => {
  const [closed, signalled] = [await sandbox(t), await sandbox(t)]
  assert.ok(existsSync(closed.cwd) && existsSync(signalled.cwd))
  closed.child.stdin.end()
  signalled.child.kill('SIGTERM')
  assert.deepEqual([(await closed.exited)[0], (await signalled.exited)[0]], [0, 143])
  assert.ok(!existsSync(closed.cwd) && !existsSync(signalled.cwd))
})
