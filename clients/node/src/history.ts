import { Client } from './client.js'
import type { Entry, ListParams, ReadParams, SessionInfo } from './protocol.js'

interface Through {
  /** The server to use, in place of `Client.shared`. */
  client?: Client
}

/** Past threads, newest first. `history.list` also gives later pages, and the unreadable files. */
export async function listCodexSessions({
  client = Client.shared,
  ...params
}: Omit<ListParams, 'cursor'> & Through = {}): Promise<SessionInfo[]> {
  return (await client.call('history.list', params)).sessions
}

/**
 * A thread's whole transcript, fetched a page at a time.
 * @param id The thread's id, a unique start of it, its file, or `last`.
 */
export async function* readTranscript(
  id: string,
  { client = Client.shared, ...params }: Omit<ReadParams, 'id'> & Through = {},
): AsyncGenerator<Entry> {
  do {
    const page = await client.call('history.read', { ...params, id })
    yield* page.entries
    params.cursor = page.nextCursor
  } while (params.cursor)
}
