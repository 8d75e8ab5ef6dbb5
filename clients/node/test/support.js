import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { delimiter, dirname } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { Client } from 'codex-headless-client'

/** @import { TestContext } from 'node:test' */

/** @param {string} path From the repository's root. */
export const inRepository = path => fileURLToPath(new URL(`../../../${path}`, import.meta.url))

export const binary = (process.env.CODEX_HEADLESS_BIN ??= inRepository(
  'target/debug/codex-headless',
))

/** @param {import('node:stream').Readable} input */
export async function firstLine(input) {
  for await (const line of createInterface({ input })) return line
  assert.fail('the program printed nothing')
}

/**
 * The real Codex with a scripted model, and a client whose `codex` that is, until the test ends.
 * @param {TestContext} t
 * @param {string[]} flags
 */
export async function sandbox(t, ...flags) {
  const version = process.env.CODEX_VERSION
  const args = ['sandbox', ...flags, ...(version ? ['--codex-version', version] : [])]
  const child = spawn(binary, args, { stdio: ['pipe', 'pipe', 'inherit'] })
  const exited = once(child, 'exit')
  /** @type {{ cwd: string, codex: string, env: Record<string, string>, baseUrl: string }} */
  const { cwd, codex, env, baseUrl } = JSON.parse(await firstLine(child.stdout))
  env.PATH = dirname(codex) + delimiter + process.env.PATH
  const client = new Client({ env })
  t.after(async () => {
    await client.close()
    child.stdin.end()
    await exited
  })
  return { cwd, env: { ...process.env, ...env }, baseUrl, client, child, exited }
}

/** @param {TestContext} t */
export function connect(t) {
  const client = new Client()
  t.after(() => client.close())
  return client
}

/** @param {number | undefined} pid */
export function isRunning(pid) {
  assert.ok(pid)
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
