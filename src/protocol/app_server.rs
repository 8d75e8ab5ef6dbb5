//! The app-server's JSON-RPC messages that tell of turns and ask for answers.
//!
//! No message that can carry configuration or credentials has a type here.

use std::path::PathBuf;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, value::RawValue};

use super::envelope::{Envelope, Head};
use super::exec::{Agents, McpResult, Problem};
use super::rollout::{CodexError, Content as Part, TokenInfo};
use super::tagged::{Content, or_default, tagged_by_type};
use super::{CallId, ItemId, ThreadId, TurnId};

/// A notification or request of the server's. It serializes as the JSON that it was read from.
#[derive(Debug, Clone)]
pub(crate) struct ServerMessage {
    /// Set on a request.
    pub id: Option<Box<Value>>,
    pub method: Method,
    pub(super) raw: bytes::Bytes,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub(crate) enum Method {
    #[serde(rename = "turn/started")]
    TurnStarted { thread_id: ThreadId, turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { thread_id: ThreadId, turn: Box<Turn> },
    #[serde(rename = "item/started")]
    ItemStarted(Box<ItemEvent>),
    #[serde(rename = "item/completed")]
    ItemCompleted(Box<ItemEvent>),
    #[serde(rename = "item/agentMessage/delta", alias = "item/plan/delta")]
    TextDelta(Delta),
    #[serde(rename = "item/reasoning/summaryTextDelta")]
    SummaryDelta(Delta),
    #[serde(rename = "item/reasoning/textDelta")]
    ReasoningDelta(Delta),
    #[serde(rename = "item/commandExecution/outputDelta")]
    OutputDelta(Delta),
    #[serde(rename = "turn/plan/updated")]
    PlanUpdated {
        thread_id: ThreadId,
        turn_id: TurnId,
        explanation: Option<String>,
        plan: Vec<Step>,
    },
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage { thread_id: ThreadId, turn_id: TurnId, token_usage: Box<TokenInfo> },
    #[serde(rename = "error")]
    Error { thread_id: ThreadId, turn_id: TurnId, error: Box<CodexError>, will_retry: bool },
    #[serde(rename = "warning")]
    Warning { thread_id: Option<ThreadId>, message: String },
    #[serde(rename = "model/rerouted")]
    Rerouted { thread_id: ThreadId, from_model: String, to_model: String },
    #[serde(rename = "serverRequest/resolved")]
    Resolved { request_id: Value },
    #[serde(rename = "item/commandExecution/requestApproval")]
    CommandApproval(Box<Request>),
    #[serde(rename = "item/fileChange/requestApproval")]
    EditApproval(Box<Request>),
    #[serde(rename = "item/permissions/requestApproval")]
    PermissionsApproval(Box<Request>),
    #[serde(rename = "item/tool/requestUserInput")]
    Questions(Box<Request>),
    #[serde(rename = "mcpServer/elicitation/request")]
    Elicitation(Box<Request>),
    /// The model calls one of the TUI's own tools.
    #[serde(rename = "item/tool/call")]
    TuiToolCall {},
    /// Any other method, a response, or a shape that is not understood.
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Turn {
    pub id: TurnId,
    pub status: String,
    pub error: Option<Box<CodexError>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Delta {
    pub thread_id: ThreadId,
    pub turn_id: TurnId,
    pub item_id: ItemId,
    pub delta: String,
    #[serde(default, rename = "summaryIndex", alias = "contentIndex")]
    pub index: usize,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Step {
    pub step: String,
    pub status: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ItemEvent {
    pub thread_id: ThreadId,
    pub turn_id: TurnId,
    pub item: Item,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Item {
    UserMessage {
        id: ItemId,
        content: Vec<Part>,
    },
    #[serde(alias = "plan")]
    AgentMessage {
        id: ItemId,
        text: String,
        phase: Option<String>,
    },
    Reasoning {
        id: ItemId,
        #[serde(default, deserialize_with = "or_default")]
        summary: Vec<String>,
        #[serde(default, deserialize_with = "or_default")]
        content: Vec<String>,
    },
    CommandExecution {
        id: CallId,
        command: String,
        status: Option<String>,
        exit_code: Option<i32>,
        aggregated_output: Option<String>,
    },
    FileChange {
        id: CallId,
        changes: Vec<Change>,
        status: Option<String>,
    },
    McpToolCall {
        id: CallId,
        server: String,
        tool: String,
        status: Option<String>,
        #[serde(default)]
        arguments: Value,
        result: Option<McpResult>,
        error: Option<Problem>,
    },
    CollabAgentToolCall {
        id: CallId,
        tool: String,
        status: Option<String>,
        #[serde(flatten)]
        agents: Option<Agents>,
    },
    DynamicToolCall {
        id: CallId,
        tool: String,
        status: Option<String>,
    },
    WebSearch {
        id: CallId,
        #[serde(default, deserialize_with = "or_default")]
        query: String,
        #[serde(default)]
        action: Value,
    },
    ImageView {
        id: CallId,
    },
    ImageGeneration {
        id: CallId,
    },
    #[serde(other)]
    Other,
}

tagged_by_type!(Item);

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Change {
    pub path: PathBuf,
    pub kind: super::rollout::FileChange,
}

/// The parameters of any request for an answer. Each kind sets some of them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Request {
    pub thread_id: Option<ThreadId>,
    pub turn_id: Option<TurnId>,
    pub item_id: Option<CallId>,
    pub kind: Option<String>,
    pub environment_id: Option<String>,
    pub reason: Option<String>,
    pub command: Option<String>,
    pub cwd: Option<PathBuf>,
    pub available_decisions: Option<Vec<Value>>,
    pub network_approval_context: Option<NetworkContext>,
    #[serde(alias = "additionalPermissions")]
    pub permissions: Option<Value>,
    pub grant_root: Option<PathBuf>,
    pub questions: Vec<Question>,
    pub server_name: Option<String>,
    pub message: Option<String>,
    pub requested_schema: Option<Value>,
    #[serde(rename = "_meta")]
    pub meta: Value,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct NetworkContext {
    pub host: String,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Question {
    pub id: String,
    pub question: String,
    #[serde(default, deserialize_with = "or_default")]
    pub options: Vec<QuestionOption>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct QuestionOption {
    pub label: String,
}

impl ServerMessage {
    /// Never fails: what is not understood is [`Method::Other`].
    pub fn parse(raw: bytes::Bytes) -> Self {
        let text = std::str::from_utf8(&raw).unwrap_or_default();
        let (id, method) = match serde_json::from_str(text) {
            Ok(Envelope { head: Id(id), content }) => (id, content.unwrap_or_default()),
            Err(_) => in_any_order(&raw).unwrap_or_default(),
        };
        Self { id: id.map(Box::new), method, raw }
    }

    pub fn delta(&self) -> Option<&Delta> {
        use Method::{OutputDelta, ReasoningDelta, SummaryDelta, TextDelta};
        match &self.method {
            TextDelta(it) | SummaryDelta(it) | ReasoningDelta(it) | OutputDelta(it) => Some(it),
            _ => None,
        }
    }

    pub fn raw(&self) -> &[u8] {
        &self.raw
    }
}

impl Serialize for ServerMessage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue =
            serde_json::from_slice(&self.raw).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ServerMessage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self::parse(String::from(raw).into()))
    }
}

#[derive(Default)]
struct Id(Option<Value>);

impl Head for Id {
    const TAG: &str = "method";
    const CONTENT: &str = "params";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
        match key {
            "id" => self.0 = map.next_value()?,
            _ => drop(map.next_value::<IgnoredAny>()?),
        }
        Ok(())
    }
}

fn in_any_order(raw: &[u8]) -> Option<(Option<Value>, Method)> {
    #[derive(Deserialize)]
    struct Loose<'a> {
        id: Option<Value>,
        method: String,
        #[serde(borrow)]
        params: &'a RawValue,
    }
    let Loose { id, method, params } = serde_json::from_slice(raw).ok()?;
    Some((id, Content::new(&method).deserialize(params).ok()?))
}
