// Generated from docs/protocol.schema.json by `npm run generate`. Do not edit.

/**
 * What the closing event said, or why there was none.
 */
export type ExecStatus = 'completed' | 'failed' | 'incomplete' | 'cancelled' | 'timed_out'
/**
 * A conversation, as `codex resume` names it.
 */
export type ThreadId = string
/**
 * One event. It serializes as one flat JSON object.
 */
export type Event = {
  /**
   * Which kind of truth it tells.
   */
  channel: Channel
  /**
   * How far to trust it.
   */
  confidence?: Confidence
  /**
   * The event's place among all events of its session, from 1.
   */
  seq: number
  /**
   * The source that reported it.
   */
  source?: Source
  /**
   * When it happened, in epoch milliseconds.
   */
  ts: number
} & Event1
/**
 * The streams of a session.
 */
export type Channel = 'semantic' | 'screen' | 'committed' | 'session' | 'shadow'
/**
 * How far to trust an event.
 */
export type Confidence = 'high' | 'medium' | 'fallback'
/**
 * A way to learn what Codex does. A greater source outranks a lesser one.
 */
export type Source = 'screen' | 'rollout' | 'proxy' | 'link' | 'exec'
export type Event1 =
  | {
      role: string
      turnId: TurnId
      type: 'turn_started'
    }
  | {
      text: string
      turnId: TurnId
      type: 'user_message'
    }
  | {
      /**
       * Only on the shadow channel: the whole message, with its emphasis.
       */
      markdownText?: string | null
      messageIndex: number
      textDelta: string
      turnId: TurnId
      type: 'turn_delta'
    }
  | {
      messageIndex: number
      phase?: string | null
      turnId: TurnId
      type: 'message_completed'
    }
  | (Block & {
      type: 'block_started'
    })
  | {
      /**
       * Its place in the turn, from 0, counted over all of the turn's requests.
       */
      blockIndex: number
      /**
       * The service's id for it.
       */
      itemId?: ItemId | null
      textDelta: string
      /**
       * Its turn.
       */
      turnId: TurnId
      type: 'text_delta'
    }
  | {
      /**
       * A call's arguments or free-form input, as the model wrote them.
       */
      argumentsJson?: string | null
      /**
       * Its place in the turn, from 0, counted over all of the turn's requests.
       */
      blockIndex: number
      /**
       * Pairs a call with its output, and with the tool events.
       */
      callId?: CallId | null
      /**
       * A generated image.
       */
      imageGeneration?: ImageGeneration | null
      /**
       * The service's id for it.
       */
      itemId?: ItemId | null
      /**
       * What it holds.
       */
      kind: BlockKind
      /**
       * A call of the built-in shell tool.
       */
      localShellCall?: LocalShellCall | null
      /**
       * `commentary` or `final_answer`, where the model says.
       */
      messagePhase?: string | null
      /**
       * A tool's output.
       */
      output?: unknown
      /**
       * Why a function's arguments are not.
       */
      parseError?: string | null
      /**
       * Those arguments, if they are a JSON object.
       */
      parsedArguments?: {
        [k: string]: unknown
      } | null
      /**
       * The whole item, as the service sent it.
       */
      raw: unknown
      /**
       * The parts of the summary track, with a blank line between them.
       */
      reasoningSummary?: string | null
      /**
       * The parts of the full track, with a blank line between them.
       */
      reasoningText?: string | null
      /**
       * The service's status for it, such as `in_progress`.
       */
      status?: string | null
      /**
       * A message, as Codex shows it.
       */
      text?: string | null
      /**
       * The tool that it calls.
       */
      toolName?: string | null
      /**
       * Its turn.
       */
      turnId: TurnId
      type: 'block_completed'
      /**
       * What a web search did.
       */
      webSearchAction?: WebSearchAction | null
    }
  | {
      blockIndex: number
      index: number
      itemId?: ItemId | null
      thinkingDelta: string
      track: Track
      turnId: TurnId
      type: 'thinking_delta'
    }
  | {
      isRefusal: boolean
      stopReason: string | null
      turnId: TurnId
      type: 'turn_stopped'
    }
  | (Outcome & {
      type: 'turn_completed'
    })
  | {
      previousSource: Source | null
      turnId: TurnId
      type: 'source_changed'
    }
  | {
      /**
       * The arguments of an MCP call, or the agents that a call is addressed to.
       */
      arguments?: unknown
      /**
       * Pairs the call with its output and result.
       */
      callId: CallId
      /**
       * What a patch does to each file.
       */
      changes?: Change[]
      /**
       * A command in its shell wrapper, where the source has that from the start.
       */
      command?: string | null
      /**
       * On a `tool_started` event, the read, search or listing that a command surely is.
       */
      fileOp?: FileOp | null
      /**
       * For a command, its script without the shell wrapper. For MCP, `server.tool`. Otherwise the
       * tool's name.
       */
      label: string
      /**
       * The files that a patch touches.
       */
      paths?: string[]
      /**
       * The kind of tool.
       */
      tool: Tool
      turnId: TurnId
      type: 'tool_started'
    }
  | {
      callId: CallId
      textDelta: string
      turnId: TurnId
      type: 'tool_output_delta'
    }
  | {
      /**
       * The call.
       */
      callId: CallId
      /**
       * A command in its shell wrapper, where the source has that only at the end.
       */
      command?: string | null
      /**
       * An MCP call's whole result, a web search's `query` and `action`, or the agents' states.
       */
      data?: unknown
      /**
       * A command's exit code.
       */
      exitCode?: number | null
      /**
       * All of its output, as far as Codex kept it.
       */
      output?: string | null
      /**
       * Whether it worked.
       */
      status: ToolStatus
      turnId: TurnId
      type: 'tool_completed'
    }
  | {
      explanation: string | null
      steps: PlanStep[]
      turnId: TurnId
      type: 'plan_updated'
    }
  | {
      threadUsage?: TokenUsage | null
      turnId: TurnId
      turnUsage: TokenUsage
      type: 'usage_updated'
      usage: TokenUsage
    }
  | {
      /**
       * The class of the failure.
       */
      errorType: ApiErrorType
      /**
       * Whether the class is `server_overloaded`.
       */
      isOverloaded: boolean
      /**
       * What went wrong, for a person.
       */
      message: string
      /**
       * How long the service asks to wait.
       */
      retryAfterMs?: number | null
      /**
       * The HTTP status.
       */
      status?: number | null
      turnId: TurnId
      type: 'api_error'
    }
  | {
      errorType: string
      message: string
      turnId: TurnId
      type: 'stream_error'
    }
  | {
      flowId: string
      reason: string
      turnId: TurnId
      type: 'flow_selected'
    }
  | {
      flowId: string
      reason: string
      type: 'flow_ignored'
    }
  | {
      phase: Phase
      toolName?: string | null
      toolUseId?: CallId | null
      turnId: TurnId | null
      type: 'stream_phase'
    }
  | {
      activeTurnId: TurnId | null
      attemptedTurnId: TurnId
      kind: Violation
      type: 'lifecycle_violation'
    }
  | {
      markdown: string
      plain: string
      recent: string
      recentMarkdown: string
      type: 'snapshot'
    }
  | {
      data: string
      type: 'pty_data'
    }
  | {
      active: boolean
      status: string | null
      type: 'activity'
    }
  | {
      state: TrustDialog
      type: 'trust_dialog'
    }
  | {
      state: Approval | null
      type: 'approval'
      visible: boolean
    }
  | {
      file: string
      line: unknown
      type: 'rollout_line'
    }
  | {
      file: string
      meta: Payload
      type: 'session_meta'
    }
  | {
      file: string
      item: Payload
      type: 'response_item'
    }
  | {
      file: string
      injected: boolean
      item: Payload
      role: string
      text: string
      turnId: string
      type: 'turn_committed'
    }
  | {
      file: string
      message: string
      type: 'error'
    }
  | {
      source: Source
      type: 'ready'
    }
  | {
      file: string
      threadId: ThreadId
      type: 'bound'
    }
  | {
      conditions: Conditions
      type: 'conditions'
    }
  | {
      action: string
      by: string
      conditionId: ConditionId
      rule?: string | null
      type: 'answered'
    }
  | (OwnerDecision & {
      type: 'live_owner_change'
    })
  | {
      code: string
      message: string
      type: 'warning'
    }
  | {
      missed: number
      type: 'gap'
    }
  | {
      exitCode: number | null
      signal?: number | null
      type: 'exit'
    }
/**
 * One task of the user's, from prompt to final answer.
 */
export type TurnId = string
/**
 * One call of a tool.
 */
export type CallId = string
/**
 * A message, reasoning block or other item of a turn.
 */
export type ItemId = string
/**
 * The kinds of block.
 */
export type BlockKind =
  | 'message'
  | 'reasoning'
  | 'function_call'
  | 'function_call_output'
  | 'custom_tool_call'
  | 'custom_tool_call_output'
  | 'tool_search_call'
  | 'tool_search_output'
  | 'local_shell_call'
  | 'web_search_call'
  | 'image_generation_call'
  | 'compaction'
  | 'ghost_snapshot'
  | 'other'
/**
 * The two kinds of reasoning text.
 */
export type Track = 'summary' | 'full'
/**
 * Whether a turn ran to its end.
 */
export type TurnStatus = 'completed' | 'failed' | 'interrupted'
/**
 * What a command does to files.
 */
export type FileOp =
  | {
      /**
       * The last line, unless the file is read to its end.
       */
      endLine?: number | null
      /**
       * The file, as the command names it.
       */
      path: string
      /**
       * The first line, from 1, unless the whole file is read.
       */
      startLine?: number | null
      type: 'read'
    }
  | {
      /**
       * Where it looks, if it names exactly one place.
       */
      path?: string | null
      /**
       * The pattern, if there is exactly one.
       */
      query?: string | null
      type: 'search'
    }
  | {
      /**
       * What it lists, if not the working folder.
       */
      path?: string | null
      type: 'list'
    }
/**
 * The kinds of tool.
 */
export type Tool = 'exec' | 'mcp' | 'custom' | 'function'
/**
 * Whether a tool call worked.
 */
export type ToolStatus = 'completed' | 'failed' | 'declined' | 'unfinished'
/**
 * The classes of a failed model request.
 */
export type ApiErrorType =
  | 'context_window_exceeded'
  | 'quota_exceeded'
  | 'usage_not_included'
  | 'server_overloaded'
  | 'invalid_request'
  | 'retryable'
  | 'stream'
/**
 * What the model is doing.
 */
export type Phase =
  'idle' | 'requesting' | 'thinking' | 'responding' | 'tool-input' | 'tool-use' | 'awaiting-tool'
/**
 * A report that did not fit the lifecycle of the open turn.
 */
export type Violation = 'start_while_active' | 'delta_mismatched_turn' | 'finish_mismatched_turn'
/**
 * What an approval is for.
 */
export type Subject = 'command' | 'edit' | 'network' | 'permissions' | 'mcp' | 'other'
/**
 * A rollout line that serializes as its whole `payload`, unknown fields included.
 */
export type Payload = unknown
/**
 * A dialog that waits for an answer.
 */
export type Condition = {
  /**
   * The answers that it takes.
   */
  actions: Action[]
  /**
   * Names this very dialog in an answer.
   */
  id: ConditionId
} & Condition1
/**
 * One appearance of a dialog. An identical dialog that follows it has another id.
 */
export type ConditionId = string
export type Condition1 =
  | {
      kind: 'codex.trust-dialog'
      state: TrustDialog
    }
  | {
      kind: 'codex.approval'
      state: Approval
    }
  | {
      kind: 'codex.question'
      state: Question
    }
  | {
      kind: 'codex.menu'
      state: Menu
    }
/**
 * The steps of the ownership machine.
 */
export type OwnerAction = 'start' | 'drop' | 'promote' | 'finalize' | 'clear'
/**
 * How settled the ownership is.
 */
export type OwnerStatus = 'idle' | 'live' | 'reconciling'
/**
 * One normalized event. It serializes as one flat JSON object.
 */
export type Normalized = Normalized1 & {
  /**
   * The thread, once the stream has named it.
   */
  sessionId?: ThreadId | null
}
export type Normalized1 =
  | {
      text: string
      type: 'agent_message'
    }
  | (Ran & {
      type: 'command'
    })
  | {
      kind: string
      path: string
      success: boolean
      type: 'write'
    }
  | {
      errorType?: string | null
      message: string
      type: 'error'
    }
  | {
      message: string
      stream: Stream
      type: 'warning'
    }
  | {
      raw: unknown
      type: 'unknown'
    }
  | ((
      | {
          /**
           * The last line, unless the file is read to its end.
           */
          endLine?: number | null
          /**
           * The file, as the command names it.
           */
          path: string
          /**
           * The first line, from 1, unless the whole file is read.
           */
          startLine?: number | null
          type: 'read'
        }
      | {
          /**
           * Where it looks, if it names exactly one place.
           */
          path?: string | null
          /**
           * The pattern, if there is exactly one.
           */
          query?: string | null
          type: 'search'
        }
      | {
          /**
           * What it lists, if not the working folder.
           */
          path?: string | null
          type: 'list'
        }
    ) & {
      /**
       * Its script, without the shell wrapper.
       */
      command: string
      /**
       * Absent if it was refused or did not end.
       */
      exitCode?: number | null
      /**
       * Its output, as far as Codex kept it.
       */
      output: string
      /**
       * Whether it ran to its end, with exit code 0.
       */
      success: boolean
    })
/**
 * Where Codex wrote a line.
 */
export type Stream = 'stdout' | 'stderr'
/**
 * What commands may touch.
 */
export type SandboxMode = 'read-only' | 'workspace-write' | 'danger-full-access'
/**
 * One entry of a transcript. On the wire, the variant is `type` in snake case.
 */
export type Entry =
  | {
      at: number | null
      inherited: boolean
      turnId: TurnId
      type: 'turn_started'
    }
  | {
      text: string
      type: 'user'
    }
  | {
      text: string
      type: 'assistant'
    }
  | {
      author: string
      text: string
      type: 'agent'
    }
  | {
      text: string
      type: 'reasoning'
    }
  | {
      call: ToolCall
      input: string | null
      result: ToolResult
      type: 'tool'
    }
  | {
      explanation: string | null
      steps: PlanStep[]
      type: 'plan'
    }
  | {
      summary: string
      type: 'compacted'
    }
  | {
      error: TurnError | null
      status: TurnStatus | null
      turnId: TurnId
      type: 'turn_ended'
      usage: TokenUsage | null
    }
  | {
      turns: number | null
      type: 'undone'
    }
  | (Problem & {
      type: 'problem'
    })
/**
 * What to do with an approval, from the most lenient to the strictest.
 */
export type Decision = 'allow' | 'ask' | 'deny'

export interface Protocol {
  methods: {
    /**
     * Cancels a call. A prompt that has not been submitted yet is withdrawn.
     */
    '$/cancelRequest': {
      params: CancelParams
      result: Done
    }
    /**
     * Ends a run.
     */
    'exec.cancel': {
      params: ExecParams
      result: Done
    }
    /**
     * Waits for a run's end, and responds after its last step.
     */
    'exec.outcome': {
      params: ExecParams
      result: ExecOutcome
    }
    /**
     * Reads a saved stream of `codex exec --json`.
     */
    'exec.read': {
      params: FileParams
      result: SavedExec
    }
    /**
     * Starts one turn of `codex exec`. Each line of its output comes as an `exec.step`.
     */
    'exec.start': {
      params: ExecStart
      result: ExecOpened
    }
    /**
     * Lists past threads, newest first.
     */
    'history.list': {
      params: ListParams
      result: SessionPage
    }
    /**
     * Gives a page of a past thread's transcript.
     */
    'history.read': {
      params: ReadParams
      result: TranscriptPage
    }
    /**
     * Says what a policy decides of a script.
     */
    'policy.check': {
      params: CheckParams
      result: Verdict
    }
    /**
     * Gives the events and the screen of a recording.
     */
    'replay.read': {
      params: RecordingParams
      result: Played
    }
    /**
     * Takes one of a condition's actions.
     */
    'session.answer': {
      params: AnswerParams
      result: Done
    }
    /**
     * Connects a prepared or bare session to the client's PTY.
     */
    'session.attach': {
      params: AttachParams
      result: Done
    }
    /**
     * Opens a bare session, for a Codex that the client has started any other way.
     */
    'session.create': {
      params: SessionOptions
      result: Opened
    }
    /**
     * Gives the selected events again from a `seq`, without the bulky ones.
     */
    'session.events': {
      params: EventsParams
      result: Backlog
    }
    /**
     * Says that the Codex in that PTY has exited.
     */
    'session.exited': {
      params: ExitedParams
      result: Done
    }
    /**
     * Ends the running turn.
     */
    'session.interrupt': {
      params: SessionParams
      result: Done
    }
    /**
     * Gives the ids of the server's sessions.
     */
    'session.list': {
      params: NoParams
      result: SessionIds
    }
    /**
     * Waits for the end of one of the latest turns.
     */
    'session.outcome': {
      params: TurnParams
      result: Outcome
    }
    /**
     * Gives the session more of that PTY's output.
     */
    'session.output': {
      params: BytesParams
      result: Done
    }
    /**
     * Opens a session whose Codex the client starts, and gives the command for that.
     */
    'session.prepare': {
      params: SessionOptions
      result: Prepared
    }
    /**
     * Gives Codex a task once it is free, and responds when it has taken it.
     */
    'session.prompt': {
      params: TextParams
      result: Prompted
    }
    /**
     * Puts a prompt in Codex's own queue.
     */
    'session.queue': {
      params: TextParams
      result: Done
    }
    /**
     * Waits until Codex takes prompts.
     */
    'session.ready': {
      params: SessionParams
      result: Done
    }
    /**
     * Plays a recording in a live session's place.
     */
    'session.replay': {
      params: ReplayParams
      result: Opened
    }
    /**
     * Waits for a replay's end, and fails if the client's calls differed from the recorded ones.
     */
    'session.replayed': {
      params: SessionParams
      result: Done
    }
    /**
     * Resizes the PTY and the mirror.
     */
    'session.resize': {
      params: ResizeParams
      result: Done
    }
    /**
     * Gives the screen.
     */
    'session.screen': {
      params: ScreenParams
      result: Screen
    }
    /**
     * Runs a slash command.
     */
    'session.slash': {
      params: TextParams
      result: Done
    }
    /**
     * Starts Codex in a PTY of the server's.
     */
    'session.start': {
      params: SessionOptions
      result: Opened
    }
    /**
     * Gives the present state.
     */
    'session.state': {
      params: SessionParams
      result: State
    }
    /**
     * Adds a message to the running turn.
     */
    'session.steer': {
      params: TextParams
      result: Done
    }
    /**
     * Ends a session, and responds after its last event.
     */
    'session.stop': {
      params: SessionParams
      result: Done
    }
    /**
     * Chooses which events are sent from now on.
     */
    'session.subscribe': {
      params: SubscribeParams
      result: Done
    }
    /**
     * Writes to the PTY, with no safeguard.
     */
    'session.write': {
      params: BytesParams
      result: Done
    }
  }
  notifications: {
    event: EventNotice
    'exec.step': StepNotice
    'pty.resize': ResizeNotice
    'pty.write': WriteNotice
  }
}
export interface CancelParams {
  /**
   * The id of the request.
   */
  id: unknown
}
export interface Done {}
export interface ExecParams {
  execId: number
}
/**
 * How a run ended.
 */
export interface ExecOutcome {
  /**
   * Why a run failed or is incomplete.
   */
  error: TurnError | null
  /**
   * Codex's exit code, which decides nothing.
   */
  exitCode: number | null
  /**
   * The last message of a turn that completed.
   */
  finalMessage: string | null
  /**
   * What the closing event said, or why there was none.
   */
  status: ExecStatus
  /**
   * The thread, to resume it by.
   */
  threadId: ThreadId | null
  /**
   * The tokens of the whole thread, if the turn completed.
   */
  usage: TokenUsage | null
}
/**
 * Why a turn failed.
 */
export interface TurnError {
  /**
   * Codex's class for it in snake case (`usage_limit_exceeded`, `context_window_exceeded`, ...),
   * or `codex_exited`, `link_lost`, `evidence_lost`, `incomplete` or `unknown`.
   */
  errorType: string
  /**
   * What went wrong, for a person.
   */
  message: string
}
/**
 * Token counts.
 */
export interface TokenUsage {
  /**
   * The input that was written to the cache.
   */
  cache_write_input_tokens: number
  /**
   * The input that was read from the cache.
   */
  cached_input_tokens: number
  /**
   * All input, the cached part included.
   */
  input_tokens: number
  /**
   * All output, reasoning included.
   */
  output_tokens: number
  /**
   * The output that was reasoning.
   */
  reasoning_output_tokens: number
  /**
   * Input and output together.
   */
  total_tokens: number
}
export interface FileParams {
  file: string
}
export interface SavedExec {
  outcome: ExecOutcome
  steps: ExecStep[]
}
/**
 * One line of Codex's, or the end of them, in each vocabulary.
 */
export interface ExecStep {
  /**
   * The events that an interactive session would publish.
   */
  events: Event[]
  /**
   * What Codex did, as flat events.
   */
  normalized: Normalized[]
  /**
   * The line in Codex's own schema, if it is JSON from standard output.
   */
  raw: unknown
}
/**
 * What is known of a block from its start.
 */
export interface Block {
  /**
   * Its place in the turn, from 0, counted over all of the turn's requests.
   */
  blockIndex: number
  /**
   * Pairs a call with its output, and with the tool events.
   */
  callId?: CallId | null
  /**
   * The service's id for it.
   */
  itemId?: ItemId | null
  /**
   * What it holds.
   */
  kind: BlockKind
  /**
   * `commentary` or `final_answer`, where the model says.
   */
  messagePhase?: string | null
  /**
   * The service's status for it, such as `in_progress`.
   */
  status?: string | null
  /**
   * The tool that it calls.
   */
  toolName?: string | null
  /**
   * Its turn.
   */
  turnId: TurnId
}
/**
 * A generated image.
 */
export interface ImageGeneration {
  /**
   * The image, in base64.
   */
  result: string | null
  /**
   * The prompt that the service drew from.
   */
  revisedPrompt?: string | null
  /**
   * The service's status for it.
   */
  status: string | null
}
/**
 * A call of the built-in shell tool.
 */
export interface LocalShellCall {
  /**
   * The program and its arguments.
   */
  command: string[]
  /**
   * Variables for it.
   */
  env?: {
    [k: string]: string
  } | null
  /**
   * The service's status for it.
   */
  status: string | null
  /**
   * How long it may take.
   */
  timeoutMs?: number | null
  /**
   * Whom to run it as.
   */
  user?: string | null
  /**
   * The folder to run in.
   */
  workingDirectory?: string | null
}
/**
 * What a web search did.
 */
export interface WebSearchAction {
  /**
   * `search`, `open_page`, `find_in_page` or `other`.
   */
  kind: string
  /**
   * What was sought in the page.
   */
  pattern?: string | null
  /**
   * The same, for several searches at once.
   */
  queries?: string[] | null
  /**
   * What was sought.
   */
  query?: string | null
  /**
   * The page.
   */
  url?: string | null
}
/**
 * How a turn ended.
 */
export interface Outcome {
  /**
   * Why it failed.
   */
  error?: TurnError | null
  /**
   * The final answer: the turn's last message, as far as it got.
   */
  fullText: string
  /**
   * Whether it ran to its end.
   */
  status: TurnStatus
  /**
   * The turn.
   */
  turnId: TurnId
}
/**
 * What a patch does to one file. A file that is moved counts as updated, under its old path.
 */
export interface Change {
  /**
   * `add`, `delete` or `update`.
   */
  kind: string
  /**
   * The file.
   */
  path: string
}
/**
 * One step of the model's to-do list.
 */
export interface PlanStep {
  /**
   * `pending`, `in_progress` or `completed`.
   */
  status: string
  /**
   * What is to be done.
   */
  step: string
}
/**
 * The trust dialog.
 */
export interface TrustDialog {
  /**
   * Its choices.
   */
  options: TrustOption[]
  /**
   * Whether it is on screen.
   */
  visible: boolean
  /**
   * The folder, as the dialog shows it.
   */
  workspace?: string | null
}
/**
 * A choice of the trust dialog.
 */
export interface TrustOption {
  /**
   * Its number.
   */
  key: string
  /**
   * Its text.
   */
  label: string
}
/**
 * A request for approval.
 */
export interface Approval {
  /**
   * The thread of the subagent that asks, if it is not the user's own turn.
   */
  agent: ThreadId | null
  /**
   * The tool call that waits.
   */
  callId: CallId | null
  /**
   * The script, without its shell wrapper. Decide by it only when `exact` is true.
   */
  command: string | null
  /**
   * The whole argument vector, shell wrapper included.
   */
  commandParts: string[]
  /**
   * The environment that it would run in, if that is not this machine.
   */
  environment: string | null
  /**
   * Whether `command`, `paths` and `host` are known byte for byte. Never true of the screen.
   */
  exact: boolean
  /**
   * The host that a network request is for.
   */
  host: string | null
  /**
   * The labels of the choices.
   */
  options: string[]
  /**
   * The files that an edit touches, both ends of a move included.
   */
  paths: string[]
  /**
   * Permissions that are asked for, alone or on top of a command or edit, as Codex words them.
   */
  permissions: unknown
  /**
   * The model's own justification, which proves nothing.
   */
  reason: string | null
  /**
   * The choice that the TUI highlights, from 0.
   */
  selectedIndex: number
  /**
   * What kind of thing is asked for.
   */
  subject: Subject
  /**
   * The question. It is empty when the window is too small to show it.
   */
  title: string
  /**
   * The folder that the command runs in.
   */
  workdir: string | null
}
/**
 * All that blocks the session, at most one of each kind. It serializes as a map by kind.
 */
export interface Conditions {
  [k: string]: Condition
}
/**
 * One way to answer a condition.
 */
export interface Action {
  /**
   * One of the constants of this type, or `option-N` for the choice numbered N.
   */
  id: string
  /**
   * What a button for it would say.
   */
  label: string
}
/**
 * A question. One dialog with several questions is one condition after another.
 */
export interface Question {
  /**
   * Its place in the dialog, from 1.
   */
  number: number
  /**
   * The labels of the choices.
   */
  options: string[]
  /**
   * What is asked.
   */
  question: string
  /**
   * For an MCP form, the JSON Schema that a text answer must fit.
   */
  schema?: unknown
  /**
   * How many questions the dialog has.
   */
  total: number
}
/**
 * A blocking screen that is no trust dialog, approval or question.
 */
export interface Menu {
  /**
   * `login`, `update`, `model-migration`, `implement-plan`, `resume-picker`, `pager`, `rewind`
   * or `unknown`.
   */
  name: string
  /**
   * The labels of the choices that are on screen.
   */
  options: string[]
  /**
   * The choice that the TUI highlights, from 0.
   */
  selectedIndex: number
  /**
   * Its heading.
   */
  title: string
}
/**
 * One step of the ownership machine.
 */
export interface OwnerDecision {
  /**
   * Whether the source got its way.
   */
  accept: boolean
  /**
   * The step.
   */
  action: OwnerAction
  /**
   * The source that it concerns.
   */
  kind: Source
  /**
   * The state after.
   */
  next: OwnerState
  /**
   * The state before.
   */
  prev: OwnerState
  /**
   * Why.
   */
  reason: string
  /**
   * The turn that it concerns.
   */
  turnId: TurnId
}
/**
 * The owner of the live turn.
 */
export interface OwnerState {
  /**
   * The owning source.
   */
  kind: Source | null
  /**
   * When the turn began, in epoch milliseconds.
   */
  startedAt: number | null
  /**
   * How settled the ownership is.
   */
  status: OwnerStatus
  /**
   * The turn that it owns.
   */
  turnId: TurnId | null
}
/**
 * A command and its result.
 */
export interface Ran {
  /**
   * Its script, without the shell wrapper.
   */
  command: string
  /**
   * Absent if it was refused or did not end.
   */
  exitCode?: number | null
  /**
   * Its output, as far as Codex kept it.
   */
  output: string
  /**
   * Whether it ran to its end, with exit code 0.
   */
  success: boolean
}
export interface ExecStart {
  /**
   * Its `cwd`, `codex`, `home`, `args`, `env` and `resume` apply.
   */
  options: SessionOptions
  task: Task
}
/**
 * How a session is set up.
 */
export interface SessionOptions {
  /**
   * More arguments for Codex.
   */
  args?: string[]
  /**
   * The Codex program, in place of `codex` on the server's `PATH`.
   */
  codex?: string | null
  /**
   * The folder to work in.
   */
  cwd: string
  /**
   * More variables for its environment.
   */
  env?: {
    [k: string]: string
  }
  /**
   * Which events to send.
   */
  events?: Selection
  /**
   * Codex's home, in place of the server's `CODEX_HOME`.
   */
  home?: string | null
  /**
   * The path of a policy file.
   */
  policy?: string | null
  /**
   * The text of a policy, in place of a file.
   */
  policyText?: string | null
  /**
   * Whether a real terminal also gets the output, and answers Codex's queries.
   */
  realTerminal?: boolean
  /**
   * A file to record the session in.
   */
  record?: string | null
  /**
   * A thread to go on with: its id, a unique start of it, its file, or `last`.
   */
  resume?: string | null
  /**
   * The rows of scrollback to keep, in place of 1,000.
   */
  scrollback?: number | null
  /**
   * The terminal's size, in place of 120x40.
   */
  size?: Size | null
  /**
   * The least time between two snapshots, in place of 16.
   */
  snapshotIntervalMs?: number | null
  /**
   * `link`, `proxy` or `rollout`, in place of the best that works.
   */
  source?: Source | null
  /**
   * Whether to accept the trust dialog.
   */
  trust?: boolean
  /**
   * The base URL that the proxy sends to, in place of the one that Codex would have used.
   * It makes `proxy` the source, unless one is given.
   */
  upstream?: string | null
}
/**
 * Which events a client gets.
 */
export interface Selection {
  /**
   * By default, all but `shadow`.
   */
  channels?: Channel[] | null
  /**
   * Whether the screen channel includes the PTY's raw output.
   */
  ptyData?: boolean
  /**
   * Whether the committed channel includes every raw line.
   */
  rolloutLines?: boolean
  /**
   * Whether each delta carries the text so far, which is quadratic in its length.
   */
  runningText?: boolean
  /**
   * Whether the screen channel includes snapshots.
   */
  snapshots?: boolean
}
/**
 * The size of a terminal, in cells.
 */
export interface Size {
  /**
   * The width.
   */
  cols: number
  /**
   * The height.
   */
  rows: number
}
/**
 * One prompt, and how to run it. What is not set is left to Codex's configuration.
 */
export interface Task {
  /**
   * Runs every command with no sandbox and no approval.
   */
  dangerouslyBypassApprovalsAndSandbox?: boolean
  /**
   * The reasoning effort, such as `low` or `high`.
   */
  effort?: string | null
  /**
   * The model.
   */
  model?: string | null
  /**
   * The text for the model. It goes to Codex's standard input, so none of it is an option.
   */
  prompt: string
  /**
   * What commands may touch.
   */
  sandbox?: SandboxMode | null
  /**
   * Ends the run this long after Codex starts, in milliseconds.
   */
  timeoutMs?: number | null
}
export interface ExecOpened {
  execId: number
}
/**
 * Which threads to list.
 */
export interface ListParams {
  /**
   * Also archived threads.
   */
  archived?: boolean
  /**
   * The `next_cursor` of the page before.
   */
  cursor?: string | null
  /**
   * Only threads that were made in this folder, under this or any other of its names.
   */
  cwd?: string | null
  /**
   * In place of the server's `CODEX_HOME`.
   */
  home?: string | null
  /**
   * The most to give. The default is 20.
   */
  limit?: number
  /**
   * Also the threads that Codex made for itself.
   */
  subagents?: boolean
}
/**
 * One page of threads.
 */
export interface SessionPage {
  /**
   * Asks for the next page. It is absent on the last.
   */
  nextCursor: string | null
  /**
   * The files and folders that were passed over on the way.
   */
  problems: Problem[]
  /**
   * The threads, the one last written to first.
   */
  sessions: SessionInfo[]
}
/**
 * A line or a file that was passed over.
 */
export interface Problem {
  /**
   * The file.
   */
  file: string
  /**
   * What is wrong, with the line's number if it is about one line.
   */
  message: string
}
/**
 * What a resume picker shows of a thread.
 */
export interface SessionInfo {
  /**
   * Whether it is archived.
   */
  archived: boolean
  /**
   * When it was made, in epoch milliseconds.
   */
  createdAt: number | null
  /**
   * The folder that it was made in.
   */
  cwd: string | null
  /**
   * Its current file.
   */
  file: string
  /**
   * The size of that file on disk, in bytes.
   */
  fileSize: number
  /**
   * The thread that it was forked from.
   */
  forkedFromId: ThreadId | null
  /**
   * The branch that was checked out then.
   */
  gitBranch: string | null
  /**
   * When its file was last written, in epoch milliseconds.
   */
  lastModified: number
  /**
   * Its title, from Codex or from `/rename`.
   */
  name: string | null
  /**
   * The id that resumes it.
   */
  sessionId: ThreadId
  /**
   * Whether Codex made it for itself.
   */
  subagent: boolean
  /**
   * Up to 200 characters of its first prompt, or else the first 8 of its id.
   */
  summary: string
}
export interface ReadParams {
  /**
   * The `nextCursor` of the page before.
   */
  cursor?: string | null
  /**
   * In place of the server's `CODEX_HOME`.
   */
  home?: string | null
  /**
   * A thread's id, a unique start of it, its file, or `last`.
   */
  id: string
  /**
   * The most entries to give, in place of 1,000.
   */
  limit?: number | null
}
export interface TranscriptPage {
  /**
   * Oldest first.
   */
  entries: Entry[]
  /**
   * Asks for the next page. It is absent on the last.
   */
  nextCursor: string | null
}
/**
 * A call of a tool.
 */
export interface ToolCall {
  /**
   * The arguments of an MCP call, or the agents that a call is addressed to.
   */
  arguments?: unknown
  /**
   * Pairs the call with its output and result.
   */
  callId: CallId
  /**
   * What a patch does to each file.
   */
  changes?: Change[]
  /**
   * A command in its shell wrapper, where the source has that from the start.
   */
  command?: string | null
  /**
   * On a `tool_started` event, the read, search or listing that a command surely is.
   */
  fileOp?: FileOp | null
  /**
   * For a command, its script without the shell wrapper. For MCP, `server.tool`. Otherwise the
   * tool's name.
   */
  label: string
  /**
   * The files that a patch touches.
   */
  paths?: string[]
  /**
   * The kind of tool.
   */
  tool: Tool
}
/**
 * How a tool call ended.
 */
export interface ToolResult {
  /**
   * The call.
   */
  callId: CallId
  /**
   * A command in its shell wrapper, where the source has that only at the end.
   */
  command?: string | null
  /**
   * An MCP call's whole result, a web search's `query` and `action`, or the agents' states.
   */
  data?: unknown
  /**
   * A command's exit code.
   */
  exitCode?: number | null
  /**
   * All of its output, as far as Codex kept it.
   */
  output?: string | null
  /**
   * Whether it worked.
   */
  status: ToolStatus
}
export interface CheckParams {
  /**
   * The session's folder.
   */
  cwd: string
  /**
   * The path of a policy file.
   */
  policy: string
  script: string
}
/**
 * A decision, and why.
 */
export interface Verdict {
  /**
   * What to do.
   */
  decision: Decision
  /**
   * A sentence for a person. It quotes the model's text.
   */
  reason: string
  /**
   * `default`, or the rules that decided, such as `rule 2 (line 7)`.
   */
  rule: string
}
export interface RecordingParams {
  events?: Selection
  /**
   * A recording or an asciicast.
   */
  file: string
  /**
   * The rollout that goes with an asciicast.
   */
  rollout?: string | null
  /**
   * Stop at this many milliseconds from the start.
   */
  untilMs?: number | null
}
export interface Played {
  events: Event[]
  /**
   * The screen at the end.
   */
  screen: string
}
export interface AnswerParams {
  action: string
  /**
   * Who decided, for the `answered` event, in place of `user`. Not with `text`.
   */
  by?: string | null
  conditionId: ConditionId
  /**
   * By what rule, for the `answered` event. Not with `text`.
   */
  rule?: string | null
  sessionId: string
  /**
   * With the action `text`, the answer.
   */
  text?: string | null
}
export interface AttachParams {
  /**
   * Codex's process id, which helps a bare session to find its rollout.
   */
  pid?: number | null
  sessionId: string
}
export interface Opened {
  /**
   * The process id of a Codex that the server started.
   */
  pid?: number | null
  sessionId: string
}
export interface EventsParams {
  /**
   * The first `seq` that is wanted.
   */
  fromSeq?: number
  sessionId: string
}
export interface Backlog {
  events: Event[]
  /**
   * Whether events from `fromSeq` on have been dropped to bound memory.
   */
  truncated: boolean
}
export interface ExitedParams {
  exitCode?: number | null
  sessionId: string
  signal?: number | null
}
export interface SessionParams {
  sessionId: string
}
export interface NoParams {}
export interface SessionIds {
  /**
   * Those that have ended included, for as long as their events are kept.
   */
  sessionIds: string[]
}
export interface TurnParams {
  sessionId: string
  turnId: TurnId
}
export interface BytesParams {
  /**
   * Whether `data` is base64 rather than text.
   */
  base64?: boolean
  data: string
  sessionId: string
}
/**
 * The command to run in a PTY, before `session.attach`.
 */
export interface Prepared {
  args: string[]
  cwd: string
  /**
   * The variables to add to its environment.
   */
  env: {
    [k: string]: string
  }
  program: string
  sessionId: string
}
export interface TextParams {
  sessionId: string
  text: string
}
export interface Prompted {
  turnId: TurnId
}
export interface ReplayParams {
  /**
   * A recording or an asciicast.
   */
  file: string
  /**
   * Its `trust`, `policy` and `events` apply. By default, the recorded folder and no policy.
   */
  options?: SessionOptions | null
  /**
   * Whether it plays the recorded prompts by itself, and waits only for answers.
   */
  unattended?: boolean
}
export interface ResizeParams {
  cols: number
  rows: number
  sessionId: string
}
export interface ScreenParams {
  /**
   * The last so many rows, scrollback included, in place of the viewport.
   */
  rows?: number | null
  sessionId: string
}
export interface Screen {
  /**
   * The model's latest message, as the screen shows it.
   */
  assistantInProgress: string
  markdown: string
  plain: string
  /**
   * Escape sequences that bring a terminal of the same size to this screen.
   */
  repaint: string
  /**
   * `repaint` holds the `pty_data` events up to this one, some of which may be yet to come.
   */
  seq: number
  size: Size
}
/**
 * A session at one moment.
 */
export interface State {
  /**
   * The status row's label, such as `working… 10s`.
   */
  activity: string | null
  /**
   * The approval overlay, as the screen shows it.
   */
  approval: Approval | null
  /**
   * What blocks the session.
   */
  conditions: Conditions
  /**
   * The text in the composer, as the screen shows it.
   */
  draft: string | null
  /**
   * Whether Codex has exited, or the session was stopped.
   */
  exited: boolean
  /**
   * Its rollout.
   */
  file: string | null
  /**
   * Its latest message so far.
   */
  fullText: string
  /**
   * The source of its latest text.
   */
  lastSource: Source | null
  /**
   * Who owns it.
   */
  owner: OwnerState
  /**
   * What the model is doing in it.
   */
  phase: Phase
  /**
   * Whether Codex has finished starting.
   */
  ready: boolean
  /**
   * The `seq` of the last event before this moment.
   */
  seq: number
  /**
   * The first line of that rollout, once it is written.
   */
  sessionMeta: Payload | null
  /**
   * The best source that the session has.
   */
  source: Source
  /**
   * The thread, once its rollout is known.
   */
  threadId: ThreadId | null
  /**
   * The running turn.
   */
  turnId: TurnId | null
  /**
   * How many turns have ended.
   */
  turnsEnded: number
  /**
   * Whether a turn is running, or a prompt is on its way to one.
   */
  working: boolean
}
export interface SubscribeParams {
  events: Selection
  sessionId: string
}
/**
 * Only for the schema: an event is written without a second pass over it.
 */
export interface EventNotice {
  event: Event
  sessionId: string
}
export interface StepNotice {
  execId: number
  step: ExecStep
}
/**
 * A size for the client to give its PTY.
 */
export interface ResizeNotice {
  cols: number
  rows: number
  sessionId: string
}
/**
 * Text for the client to write to its PTY.
 */
export interface WriteNotice {
  data: string
  sessionId: string
}
