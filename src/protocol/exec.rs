//! The lines that `codex exec --json` prints. They serialize under Codex's own names.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::rollout::TokenUsage;
use super::{CallId, ItemId, ThreadId};

/// One line of the stream. Any JSON value reads as one of these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are Codex's own, under its names")]
pub enum ThreadEvent {
    /// The first line, for a new thread and a resumed one alike.
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: ThreadId },
    /// A turn began.
    #[serde(rename = "turn.started")]
    TurnStarted,
    /// The turn ran to its end. `usage` counts the whole thread, earlier runs included.
    #[serde(rename = "turn.completed")]
    TurnCompleted {
        #[serde(default, with = "usage")]
        usage: TokenUsage,
    },
    /// An error ended the turn.
    #[serde(rename = "turn.failed")]
    TurnFailed {
        #[serde(default)]
        error: Problem,
    },
    /// An item that takes time began.
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    /// A to-do list changed.
    #[serde(rename = "item.updated")]
    ItemUpdated { item: Item },
    /// An item is final.
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    /// A model request failed. The turn may still go on.
    #[serde(rename = "error")]
    Error { message: String },
    /// A kind or a shape that this crate does not know, whole.
    #[serde(untagged)]
    Unknown(Value),
}

/// Something that a turn produced.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Item {
    /// `item_0`, `item_1` and so on, the same from an item's start to its completion.
    pub id: ItemId,
    /// What it is.
    #[serde(flatten)]
    pub details: Details,
}

/// What an item is, by its `type`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are Codex's own, under its names")]
pub enum Details {
    /// A message of the model's.
    AgentMessage {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
    /// A summary of reasoning.
    Reasoning { text: String },
    /// A command, in its shell wrapper.
    CommandExecution {
        command: String,
        #[serde(default, deserialize_with = "super::tagged::or_default")]
        aggregated_output: String,
        exit_code: Option<i32>,
        #[serde(default)]
        status: Status,
    },
    /// A patch.
    FileChange {
        changes: Vec<Change>,
        #[serde(default)]
        status: Status,
    },
    /// A call to an MCP server.
    McpToolCall {
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Value,
        result: Option<McpResult>,
        error: Option<Problem>,
        status: Status,
    },
    /// A call that starts, addresses or awaits other agents.
    CollabToolCall {
        tool: String,
        #[serde(flatten)]
        agents: Agents,
        status: Status,
    },
    /// A search that the service ran.
    WebSearch {
        call_id: Option<CallId>,
        query: String,
        #[serde(default)]
        action: Value,
    },
    /// The model's to-do list.
    TodoList { items: Vec<Todo> },
    /// A warning or an error that does not end the turn.
    Error { message: String },
    /// A kind or a shape that this crate does not know, with every field but `id`.
    #[serde(untagged)]
    Unknown(Map<String, Value>),
}

/// How far an item has got.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It is under way.
    InProgress,
    /// It worked.
    #[default]
    Completed,
    /// It failed.
    Failed,
    /// It was not approved.
    Declined,
    /// A status that this crate does not know.
    #[serde(untagged)]
    Other(String),
}

/// What went wrong.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Problem {
    /// Codex gives no class, only these words.
    pub message: String,
}

/// What a patch does to one file. A file that is moved counts as updated, under its old path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Change {
    /// The file.
    pub path: PathBuf,
    /// `add`, `delete` or `update`.
    pub kind: String,
}

/// What an MCP tool gave back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpResult {
    /// MCP's content blocks.
    pub content: Vec<Value>,
    /// The server's own notes.
    #[serde(rename = "_meta", skip_serializing_if = "Value::is_null")]
    pub meta: Value,
    /// The result as data, or null.
    #[serde(alias = "structuredContent")]
    pub structured_content: Value,
}

/// The agents that a collab call concerns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agents {
    /// The caller.
    #[serde(alias = "senderThreadId")]
    pub sender_thread_id: ThreadId,
    /// Those that it calls on.
    #[serde(alias = "receiverThreadIds")]
    pub receiver_thread_ids: Vec<ThreadId>,
    /// What they are told.
    pub prompt: Option<String>,
    /// What is known of each.
    #[serde(alias = "agentsStates")]
    pub agents_states: BTreeMap<ThreadId, AgentState>,
}

/// The last that is known of an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentState {
    /// Such as `pending_init`, `running` or `completed`.
    pub status: String,
    /// Its answer, or its error.
    pub message: Option<String>,
}

/// One entry of a to-do list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    /// What is to be done.
    pub text: String,
    /// Whether it is done.
    pub completed: bool,
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an item")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Item, A::Error> {
        let (mut id, mut fields) = (None, Map::new());
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" if id.is_none() => id = Some(map.next_value()?),
                // Older releases give a web search a second `id`, which is now `call_id`.
                "id" => drop(fields.insert("call_id".into(), map.next_value()?)),
                _ => drop(fields.insert(key, map.next_value()?)),
            }
        }
        let details = Details::deserialize(Value::Object(fields)).map_err(de::Error::custom)?;
        Ok(Item { id: id.ok_or(de::Error::missing_field("id"))?, details })
    }
}

/// The stream's usage has no `total_tokens`.
mod usage {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::TokenUsage;

    pub fn serialize<S: Serializer>(usage: &TokenUsage, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([
            ("input_tokens", usage.input_tokens),
            ("cached_input_tokens", usage.cached_input_tokens),
            ("cache_write_input_tokens", usage.cache_write_input_tokens),
            ("output_tokens", usage.output_tokens),
            ("reasoning_output_tokens", usage.reasoning_output_tokens),
        ])
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TokenUsage, D::Error> {
        let usage = Option::<TokenUsage>::deserialize(deserializer)?.unwrap_or_default();
        let total_tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        Ok(TokenUsage { total_tokens, ..usage })
    }
}
