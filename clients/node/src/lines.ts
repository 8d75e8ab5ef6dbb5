import type { Readable } from 'node:stream'

import { CodexError } from './error.js'

/** The server's limit. It cannot read the id of a longer request, so no response would name it. */
const MAX_MESSAGE_BYTES = 16 << 20

/** A message as a line that the server can read. */
export function encode(message: object): string {
  // `JSON.stringify` escapes half of a surrogate pair, which is not Unicode text.
  const json = JSON.stringify(message).replace(/\\(?:\\|(ud[89a-f]..))/g, (escape, half) =>
    half ? '\ufffd' : escape,
  )
  if (Buffer.byteLength(json) >= MAX_MESSAGE_BYTES) {
    throw new CodexError(
      'invalid_request',
      `the message does not fit in ${MAX_MESSAGE_BYTES} bytes`,
    )
  }
  return `${json}\n`
}

/** Splits at `\n` alone. Newer releases of `readline` also split at U+2028, which text can hold. */
export function onLines(stream: Readable, take: (line: string) => void): void {
  let unfinished = ''
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop() ?? ''
    // A tick each, so that a listener that throws loses no later line.
    for (const line of lines) process.nextTick(take, line)
  })
}
