//! What a transcript is made of.

use serde::Serialize;

use super::Problem;
use crate::event::{PlanStep, ToolCall, ToolResult, TurnError, TurnStatus};
use crate::protocol::TurnId;
use crate::protocol::rollout::TokenUsage;

/// One entry of a transcript. On the wire, the variant is `type` in snake case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes the fields whose names do not")]
pub enum Entry {
    /// A turn began, `at` a time in epoch milliseconds unless the file has none. An `inherited`
    /// turn ran in the thread that this one was forked from.
    TurnStarted { turn_id: TurnId, at: Option<u64>, inherited: bool },
    /// A prompt or a steering message. Never context that Codex injected.
    User { text: String },
    /// A message of the model's.
    Assistant { text: String },
    /// A message from another agent, such as a subagent's task.
    Agent { author: String, text: String },
    /// The model's reasoning, or its summary.
    Reasoning { text: String },
    /// A call with its result, in the order that calls end. `input` is the patch, JavaScript or
    /// JSON arguments as the model wrote them.
    Tool { call: ToolCall, input: Option<String>, result: ToolResult },
    /// The model's to-do list.
    Plan { explanation: Option<String>, steps: Vec<PlanStep> },
    /// From here on the model saw `summary` in place of what came before. It is empty when the
    /// service keeps it encrypted.
    Compacted { summary: String },
    /// A turn is over, as far as the file goes. It has no `status` if it is still running, if Codex
    /// was killed, or if an early release left it without an answer. An inherited turn has no
    /// `usage`, so that a sum over many threads counts each request once.
    TurnEnded {
        turn_id: TurnId,
        status: Option<TurnStatus>,
        error: Option<TurnError>,
        usage: Option<TokenUsage>,
    },
    /// Only while following: the last `turns` that had a prompt were undone. A revert does not say
    /// how many.
    Undone { turns: Option<u32> },
    /// Something could not be read. The rest still comes.
    Problem(Problem),
}
