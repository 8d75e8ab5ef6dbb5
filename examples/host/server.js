// A reference host: one Codex session, shown in a local page. Usage: node server.js [FOLDER]
import { randomBytes, timingSafeEqual } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import { json } from 'node:stream/consumers'
import { CodexHeadless } from 'codex-headless-client'

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { CodexEvent } from 'codex-headless-client' */

const codex = new CodexHeadless({ cwd: process.argv[2] ?? '.', cols: 90, rows: 36 })
const token = randomBytes(24).toString('base64url')
const { resolve } = createRequire(import.meta.url)

/** These hold nothing of the session, so they need no token. */
const files = new Map([
  ['/', { type: 'text/html', file: './index.html' }],
  ['/page.js', { type: 'text/javascript', file: './page.js' }],
  ['/xterm.js', { type: 'text/javascript', file: '@xterm/xterm/lib/xterm.js' }],
  ['/xterm.css', { type: 'text/css', file: '@xterm/xterm/css/xterm.css' }],
])
const policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"

/** @type {Record<string, (body: any) => Promise<unknown>>} */
const actions = {
  '/prompt': ({ text }) => codex.sendPrompt(text),
  '/answer': ({ id, action, text }) => codex.answer(id, action, { text }),
  '/interrupt': () => codex.interrupt(),
  '/keys': ({ data }) => codex.write(data),
}

/**
 * Sends a page all that has happened, and then each new event, with none lost or doubled.
 * @param {ServerResponse} response
 */
async function stream(response) {
  /** @type {CodexEvent[]} */
  const early = []
  /** @type {(event: CodexEvent) => unknown} */
  let take = event => early.push(event)
  const listener = (/** @type {CodexEvent} */ event) => take(event)
  codex.on('event', listener)
  response.on('close', () => codex.off('event', listener))
  const [screen, { events }] = await Promise.all([codex.getScreen(), codex.getEvents()])

  const send = (/** @type {object} */ message) => {
    // The page adds up the deltas. To send it the running text would be quadratic.
    const lean = { ...message, fullText: undefined, textSoFar: undefined, thinkingSoFar: undefined }
    response.write(`data: ${JSON.stringify(lean)}\n\n`)
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  send({ type: 'reset', size: screen.size, repaint: screen.repaint })
  events.forEach(send)
  const sent = events.at(-1)?.seq ?? 0
  take = event => event.seq > (event.type === 'pty_data' ? screen.seq : sent) && send(event)
  early.forEach(take)
}

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function respond(request, response) {
  const { pathname, searchParams } = new URL(request.url ?? '', 'http://127.0.0.1')
  const asset = files.get(pathname)
  if (asset) {
    const body = await readFile(resolve(asset.file))
    const headers = { 'content-type': asset.type, 'content-security-policy': policy }
    return response.writeHead(200, headers).end(body)
  }
  const given = Buffer.from(searchParams.get('token') ?? '')
  if (given.length !== token.length || !timingSafeEqual(given, Buffer.from(token))) {
    return response.writeHead(401).end('Open the address that the host printed.')
  }
  if (pathname === '/events') return stream(response)
  const action = request.method === 'POST' && actions[pathname]
  if (!action) return response.writeHead(404).end()
  await action(await json(request))
  return response.writeHead(204).end()
}

const server = createServer((request, response) => {
  respond(request, response).catch(error => {
    response.writeHead(400, { 'content-type': 'text/plain' }).end(error.message)
  })
})

// Raw output is sent only while it has a listener of its own.
codex.screen.on('pty_data', () => {})
// The pages get this event too, and then the connections end.
codex.on('exit', () => setImmediate(() => server.close().closeAllConnections()))
process.once('SIGINT', () => codex.stop())

await codex.start()
server.listen(0, '127.0.0.1', () => {
  const { address, port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  console.log(`http://${address}:${port}/#${token}`)
})
