//! The blocks of a model's response, which only the proxy sees.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::protocol::{CallId, ItemId, TurnId};

/// Which block an event is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BlockRef {
    /// Its turn.
    pub turn_id: TurnId,
    /// Its place in the turn, from 0, counted over all of the turn's requests.
    pub block_index: usize,
    /// The service's id for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_id: Option<ItemId>,
}

/// The kinds of block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are the API's own types of item, under its names")]
pub enum BlockKind {
    Message,
    Reasoning,
    FunctionCall,
    FunctionCallOutput,
    CustomToolCall,
    CustomToolCallOutput,
    ToolSearchCall,
    ToolSearchOutput,
    LocalShellCall,
    WebSearchCall,
    ImageGenerationCall,
    #[serde(alias = "compaction_summary")]
    Compaction,
    GhostSnapshot,
    #[serde(other)]
    Other,
}

/// What is known of a block from its start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Block {
    /// Which block it is.
    #[serde(flatten)]
    pub at: BlockRef,
    /// What it holds.
    pub kind: BlockKind,
    /// The tool that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    /// Pairs a call with its output, and with the tool events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<CallId>,
    /// `commentary` or `final_answer`, where the model says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_phase: Option<String>,
    /// The service's status for it, such as `in_progress`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

/// What a finished block holds. Its kind decides which fields are set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BlockContent {
    /// A message, as Codex shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The parts of the summary track, with a blank line between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_summary: Option<String>,
    /// The parts of the full track, with a blank line between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_text: Option<String>,
    /// A call's arguments or free-form input, as the model wrote them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments_json: Option<String>,
    /// Those arguments, if they are a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parsed_arguments: Option<Map<String, Value>>,
    /// Why a function's arguments are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parse_error: Option<String>,
    /// A tool's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// What a web search did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web_search_action: Option<WebSearchAction>,
    /// A generated image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_generation: Option<ImageGeneration>,
    /// A call of the built-in shell tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_shell_call: Option<LocalShellCall>,
    /// The whole item, as the service sent it.
    pub raw: Value,
}

/// What a web search did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WebSearchAction {
    /// `search`, `open_page`, `find_in_page` or `other`.
    #[serde(default, alias = "type")]
    pub kind: String,
    /// What was sought.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The same, for several searches at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queries: Option<Vec<String>>,
    /// The page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What was sought in the page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

/// A generated image.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImageGeneration {
    /// The service's status for it.
    pub status: Option<String>,
    /// The prompt that the service drew from.
    #[serde(alias = "revised_prompt", skip_serializing_if = "Option::is_none")]
    pub revised_prompt: Option<String>,
    /// The image, in base64.
    pub result: Option<String>,
}

/// A call of the built-in shell tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LocalShellCall {
    /// The service's status for it.
    pub status: Option<String>,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The folder to run in.
    #[serde(alias = "working_directory", skip_serializing_if = "Option::is_none")]
    pub working_directory: Option<String>,
    /// How long it may take.
    #[serde(alias = "timeout_ms", skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Variables for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<BTreeMap<String, String>>,
    /// Whom to run it as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

impl BlockContent {
    /// About how many bytes it holds: most text is both in `raw` and in a field.
    pub(crate) fn weight(&self) -> usize {
        fn of(value: &Value) -> usize {
            size_of::<Value>()
                + match value {
                    Value::String(text) => text.len(),
                    Value::Array(items) => items.iter().map(of).sum(),
                    Value::Object(fields) => fields.values().map(of).sum(),
                    _ => 0,
                }
        }
        size_of::<Self>() + 2 * of(&self.raw)
    }
}
