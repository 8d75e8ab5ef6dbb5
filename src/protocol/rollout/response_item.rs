//! Items of the Responses API, as a rollout stores them.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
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
    /// A message from another agent, such as a subagent's task.
    AgentMessage { author: String, content: Vec<Content> },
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
    FunctionCallOutput { call_id: Option<CallId>, output: ToolOutput },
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
    #[serde(default, rename = "internal_chat_message_metadata_passthrough")]
    #[serde(deserialize_with = "or_default")]
    origin: Origin,
}

#[derive(Debug, Clone, Default, Deserialize)]
struct Origin {
    /// What each part is, such as `user.text` or `agents_md.instructions`.
    #[serde(default, deserialize_with = "or_default")]
    content_item_kinds: Vec<String>,
}

/// How the context that Codex sends under the role `user` begins and ends.
const CONTEXT: &[(&str, &str)] = &[
    ("# AGENTS.md instructions", "</INSTRUCTIONS>"),
    ("<environment_context>", "</environment_context>"),
    ("<user_instructions>", "</user_instructions>"),
    ("<turn_aborted>", "</turn_aborted>"),
    ("<user_shell_command>", "</user_shell_command>"),
    ("<subagent_notification>", "</subagent_notification>"),
    ("<skill>", "</skill>"),
    ("<hook_prompt", "</hook_prompt>"),
    ("<user_action>", "</user_action>"),
    ("<recommended_plugins>", "</recommended_plugins>"),
    ("<codex_internal_context", "</codex_internal_context>"),
    ("Warning: apply_patch was requested via ", ""),
    ("Warning: The maximum number of unified exec processes", ""),
    ("Warning: Your account was flagged for potentially high-risk", ""),
];

/// Whether a text is, from end to end, a piece of context that Codex is known to write.
pub(crate) fn is_context(text: &str) -> bool {
    let text = text.trim();
    CONTEXT.iter().any(|(start, end)| text.starts_with(start) && text.ends_with(end))
}

impl Message {
    /// The text of all parts, a line break between each two.
    pub fn text(&self) -> String {
        join_text(&self.content, "\n")
    }

    /// Whether Codex wrote this message itself, as context for the model. Recent releases record
    /// that; for the others it is told from the text.
    pub fn is_injected(&self) -> bool {
        let kinds = &self.origin.content_item_kinds;
        match self.role.as_str() {
            "assistant" => false,
            "user" if kinds.iter().any(|kind| kind.starts_with("user.")) => false,
            "user" if kinds.iter().all(|kind| kind == "unknown") => {
                self.content.iter().filter_map(|part| part.text.as_deref()).any(is_context)
            }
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
    match parts {
        [only] => only.text.clone().unwrap_or_default(),
        _ => parts.iter().filter_map(|p| p.text.as_deref()).collect::<Vec<_>>().join(separator),
    }
}

/// What a tool gave back.
#[derive(Debug, Clone)]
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

/// An untagged enum would buffer the output, which is most of a rollout's bytes.
impl<'de> Deserialize<'de> for ToolOutput {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ByShape)
    }
}

struct ByShape;

impl<'de> Visitor<'de> for ByShape {
    type Value = ToolOutput;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a tool's output")
    }

    fn visit_unit<E>(self) -> Result<ToolOutput, E> {
        Ok(ToolOutput::Text(String::new()))
    }

    fn visit_str<E>(self, text: &str) -> Result<ToolOutput, E> {
        Ok(ToolOutput::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<ToolOutput, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(parts)).map(ToolOutput::Parts)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<ToolOutput, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(fields)).map(ToolOutput::Other)
    }
}

/// The arguments of a function call. They are empty if the model sent no JSON object.
pub fn parse_function_args(arguments: &str) -> Map<String, Value> {
    serde_json::from_str(arguments).unwrap_or_default()
}
