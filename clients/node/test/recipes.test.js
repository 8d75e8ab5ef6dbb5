// The recipes, as a user has them: in a project of their own, with the packed tarball installed.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, before, test } from 'node:test'
import { promisify } from 'node:util'

import { inRepository, sandbox } from './support.js'

const run = promisify(execFile)
const source = inRepository('clients/node')
const project = mkdtempSync(join(tmpdir(), 'recipes-'))

before(async () => {
  const packed = await run('npm', ['pack', '--json', '--pack-destination', project], {
    cwd: source,
  })
  writeFileSync(`${project}/package.json`, '{"type": "module"}')
  const tarball = `./${JSON.parse(packed.stdout)[0].filename}`
  await run('npm', ['install', '--offline', '--no-audit', tarball], { cwd: project })
  const installed = readdirSync(`${project}/node_modules`).filter(name => !name.startsWith('.'))
  assert.deepEqual(installed, ['codex-headless-client'])
  for (const name of ['node-pty', '@types']) {
    symlinkSync(`${source}/node_modules/${name}`, `${project}/node_modules/${name}`)
  }
  cpSync(`${source}/recipes`, project, { recursive: true })
})
after(() => rmSync(project, { recursive: true }))

/**
 * @param {{ cwd: string, env: NodeJS.ProcessEnv }} where
 * @param {string} name
 * @param {string[]} args
 */
async function recipe({ cwd, env }, name, ...args) {
  const options = { cwd, env, timeout: 60_000 }
  return (await run(process.execPath, [`${project}/${name}.js`, ...args], options)).stdout
}

test('the recipes compile against the packed types', async () => {
  const flags = '--noEmit --strict --checkJs --module nodenext --types node'.split(' ')
  const files = readdirSync(`${source}/recipes`)
  const tsc = `${source}/node_modules/.bin/tsc`
  assert.equal((await run(tsc, [...flags, ...files], { cwd: project })).stdout, '')
})

test('a bare PTY gives a reply, and the history then holds it', async t => {
  const box = await sandbox(t)
  const said = await recipe(box, 'plain', 'say: hello there')
  assert.deepEqual(said.match(/saved: \w+|hello there|\(.*\)/g)?.sort(), [
    '(completed, rollout)',
    'hello there',
    'saved: assistant',
    'saved: user',
  ])
  assert.match(
    await recipe(box, 'history'),
    /^[\da-f-]{36} say: hello there\nuser: say: hello there\nassistant: hello there\n$/,
  )
})

test('the proxy gives a reply block by block', async t => {
  assert.equal(
    await recipe(await sandbox(t), 'proxy', 'think: Plan'),
    'begin 0 reasoning\n**Plan**\n\nWeighing the options.\nend reasoning\n' +
      'begin 1 message\nthought it through\nend message\n110 tokens\n',
  )
})

test('a policy approves a command, and not the same with a second line', async t => {
  const box = await sandbox(t, '--untrusted')
  const said = await recipe(box, 'approvals', 'ask: git status', 'ask: git status\ntouch made')
  assert.deepEqual(said.trimEnd().split('\n'), [
    'accept by option',
    'asked: "git status"',
    'approve by policy',
    'tool finished',
    'asked: "git status\\ntouch made"',
    'deny by policy',
    'tool finished',
  ])
  assert.ok(!existsSync(`${box.cwd}/made`))
})
