//! Items of the Responses API, as a rollout stores them.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::protocol::tagged::{or_default, tagged_by_type};
use crate::protocol::{CallId, ItemId};

/// Something that the model saw or said.
#[derive(Debug, Clone, Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are Codex's own, under its names")]
pub enum ResponseItem {
    /// A message of any role.
    Message(Message),
    /// The model's reasoning.
    Reasoning {
        id: Option<ItemId>,
        #[serde(default, deserialize_with = "or_default")]
        summary: Vec<Content>,
        #[serde(default, deserialize_with = "or_default")]
        content: Vec<Content>,
    },
    /// A call with JSON arguments.
    FunctionCall { call_id: CallId, name: String, namespace: Option<String>, arguments: String },
    /// The result of a function or local shell call.
    FunctionCallOutput { call_id: CallId, output: ToolOutput },
    /// A call with free-form input, such as a patch or JavaScript.
    CustomToolCall { call_id: CallId, name: String, input: String },
    /// The result of a custom tool call.
    CustomToolCallOutput { call_id: CallId, output: ToolOutput },
    /// A command, from models with a built-in shell tool.
    LocalShellCall { call_id: Option<CallId>, status: Option<String>, action: Value },
    /// A search that the service ran.
    WebSearchCall { id: Option<CallId>, status: Option<String>, action: Option<Value> },
    /// A kind that this crate does not know.
    #[serde(other)]
    Other,
}

tagged_by_type!(ResponseItem);

/// A message. One with the role `user` may be context that Codex injected.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// The item's id, where Codex records one.
    pub id: Option<ItemId>,
    /// `user`, `assistant`, `developer` or `system`.
    pub role: String,
    /// The parts of the message.
    pub content: Vec<Content>,
    /// `commentary` or `final_answer`, where the model says.
    pub phase: Option<String>,
}

/// How the context that Codex sends under the role `user` begins.
const INJECTED: &[&str] = &[
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<subagent_notification>",
    "<skill>",
    "<hook_prompt",
    "<user_action>",
    "<recommended_plugins>",
    "<codex_internal_context",
];

impl Message {
    /// The text of all parts, a line break between each two.
    pub fn text(&self) -> String {
        join_text(&self.content, "\n")
    }

    /// Whether Codex wrote this message itself, as context for the model.
    pub fn is_injected(&self) -> bool {
        let is_context = |text: &str| INJECTED.iter().any(|s| text.trim_start().starts_with(s));
        match self.role.as_str() {
            "assistant" => false,
            "user" => self.content.iter().filter_map(|part| part.text.as_deref()).any(is_context),
            _ => true,
        }
    }
}

/// One part of a message, of reasoning, or of a tool's output.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Content {
    /// Such as `input_text`, `output_text`, `refusal` or `input_image`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The part's text, or the text of a refusal.
    #[serde(alias = "refusal")]
    pub text: Option<String>,
}

/// The text of the parts that have any, with `separator` between them.
pub fn join_text(parts: &[Content], separator: &str) -> String {
    parts.iter().filter_map(|part| part.text.as_deref()).collect::<Vec<_>>().join(separator)
}

/// What a tool gave back.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum ToolOutput {
    /// Plain text.
    Text(String),
    /// Text and images.
    Parts(Vec<Content>),
    /// Any other shape.
    Other(Value),
}

impl ToolOutput {
    /// The output as text.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Parts(parts) => join_text(parts, ""),
            Self::Other(value) => {
                value["content"].as_str().map_or_else(|| value.to_string(), Into::into)
            }
        }
    }
}

/// The arguments of a function call. They are empty if the model sent no JSON object.
pub fn parse_function_args(arguments: &str) -> Map<String, Value> {
    serde_json::from_str(arguments).unwrap_or_default()
}
