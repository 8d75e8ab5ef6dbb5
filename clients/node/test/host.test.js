// The reference host, in Chromium, against the real Codex. SCREENSHOT names a file for a picture.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import { chromium } from 'playwright-core'

import { firstLine, inRepository, sandbox } from './support.js'

const MARKUP = 'Markup such as <b>this</b> or <img src=x> stays text.'

test('the reference host', async t => {
  const { cwd, env } = await sandbox(t)
  const host = spawn(process.execPath, [inRepository('examples/host/server.js'), cwd], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const exited = once(host, 'exit')
  t.after(() => host.kill())
  const url = new URL(await firstLine(host.stdout))

  const executablePath =
    process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim()
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic'],
  })
  t.after(() => browser.close())
  const page = await browser.newPage({ viewport: { width: 1280, height: 640 } })
  /** @type {Error[]} */
  const errors = []
  page.on('pageerror', error => errors.push(error))
  await page.goto(url.href)
  const [transcript, terminal] = [page.getByRole('log'), page.locator('.xterm-rows')]
  /** @param {string} text */
  const send = async text => {
    await page.getByLabel('Prompt').fill(text)
    await page.getByRole('button', { name: 'Send' }).click()
  }

  await t.test('listens on loopback, and wants its token', async () => {
    assert.equal(url.hostname, '127.0.0.1')
    /** @type {(path: string, body?: string) => Promise<number>} */
    const status = async (path, body) =>
      (await fetch(new URL(path, url), { method: body ? 'POST' : 'GET', body })).status
    const token = url.hash.slice(1)
    assert.equal(await status('/events'), 401)
    assert.equal(await status(`/prompt?token=${token}x`, '{"text": "hi"}'), 401)
    assert.equal(await status(`/prompt?token=${token}`, '{oops'), 400)
    assert.equal(await status(`/package.json?token=${token}`), 404)
  })

  await t.test('shows the text of the model as text', async () => {
    await send(`say: ${MARKUP}`)
    await transcript.locator('.assistant', { hasText: MARKUP }).waitFor()
    assert.equal(await transcript.locator('b, img').count(), 0)
  })

  await t.test('approves a command, after a reload that loses nothing', async () => {
    await send('ask: touch approved.txt')
    const approve = page.locator('#conditions button[value=approve]')
    await approve.waitFor()
    await page.reload()
    await approve.waitFor()
    await terminal.getByText('Would you like to run').waitFor()
    assert.deepEqual(await transcript.locator('.assistant').allTextContents(), [MARKUP])
    assert.equal(await page.locator('#conditions pre').textContent(), 'touch approved.txt')
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT })
    assert.ok(!existsSync(`${cwd}/approved.txt`))
    await approve.click()
    await transcript.getByText('tool finished').waitFor()
    assert.ok(existsSync(`${cwd}/approved.txt`))
  })

  await t.test('shows a reply while it streams, and interrupts it', async () => {
    await send('hang: the first half')
    await transcript.locator('.assistant', { hasText: 'the first half' }).waitFor()
    await page.getByRole('button', { name: 'Interrupt' }).click()
    await transcript.getByText('interrupted').waitFor()
  })

  await t.test('types into the terminal, and ends with Codex', async () => {
    await page.locator('.xterm-screen').click()
    await page.keyboard.type('typed here')
    await terminal.getByText('typed here').waitFor()
    host.kill('SIGINT')
    await page.getByRole('status').getByText('Codex has exited').waitFor()
    assert.deepEqual([(await exited)[0], errors], [0, []])
  })
})
