/** A call that failed. */
export class CodexError extends Error {
  override readonly name = 'CodexError'

  /**
   * @param kind Stable, unlike the message: one of the server's, such as `stale` or `no_codex`, or
   * `no_binary`, `server_exited` or `closed`.
   */
  constructor(
    readonly kind: string,
    message: string,
  ) {
    super(message)
  }
}
