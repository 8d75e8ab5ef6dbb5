//! What blocks a session, and the ways to answer it.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::protocol::{CallId, ConditionId, ThreadId};

/// All that blocks the session, at most one of each kind. It serializes as a map by kind.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Conditions(
    #[cfg_attr(
        feature = "server",
        schemars(with = "std::collections::BTreeMap<String, Condition>")
    )]
    pub(crate) Vec<Condition>,
);

impl std::ops::Deref for Conditions {
    type Target = [Condition];

    fn deref(&self) -> &[Condition] {
        &self.0
    }
}

impl Serialize for Conditions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|condition| (condition.kind(), condition)))
    }
}

/// A dialog that waits for an answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Condition {
    /// Names this very dialog in an answer.
    pub id: ConditionId,
    /// What it asks.
    #[serde(flatten)]
    pub state: ConditionState,
    /// The answers that it takes.
    pub actions: Vec<Action>,
}

impl Condition {
    /// `codex.trust-dialog`, `codex.approval`, `codex.question` or `codex.menu`.
    pub fn kind(&self) -> &'static str {
        match self.state {
            ConditionState::Trust(_) => "codex.trust-dialog",
            ConditionState::Approval(_) => "codex.approval",
            ConditionState::Question(_) => "codex.question",
            ConditionState::Menu(_) => "codex.menu",
        }
    }

    /// The approval, if that is what this is.
    pub fn approval(&self) -> Option<&Approval> {
        match &self.state {
            ConditionState::Approval(approval) => Some(approval),
            _ => None,
        }
    }

    /// Whether it takes this action.
    pub fn offers(&self, action: &str) -> bool {
        self.actions.iter().any(|offered| offered.id == action)
    }

    /// The question or heading that a person would read.
    pub fn title(&self) -> &str {
        match &self.state {
            ConditionState::Trust(_) => "Trust this folder?",
            ConditionState::Approval(approval) => &approval.title,
            ConditionState::Question(question) => &question.question,
            ConditionState::Menu(menu) => &menu.title,
        }
    }
}

/// What a dialog asks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "state")]
pub enum ConditionState {
    /// Whether to trust the folder.
    #[serde(rename = "codex.trust-dialog")]
    Trust(TrustDialog),
    /// Whether Codex may do something.
    #[serde(rename = "codex.approval")]
    Approval(Box<Approval>),
    /// A question from the model or an MCP server.
    #[serde(rename = "codex.question")]
    Question(Question),
    /// Any other blocking screen, known or not.
    #[serde(rename = "codex.menu")]
    Menu(Menu),
}

/// One way to answer a condition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Action {
    /// One of the constants of this type, or `option-N` for the choice numbered N.
    pub id: String,
    /// What a button for it would say.
    pub label: String,
}

impl Action {
    /// Approve, this once.
    pub const APPROVE: &str = "approve";
    /// Approve, and the like of it for the rest of the session.
    pub const APPROVE_SESSION: &str = "approve-session";
    /// Approve, and have Codex write a permanent rule.
    pub const APPROVE_ALWAYS: &str = "approve-always";
    /// Refuse. The turn goes on where Codex allows it, and ends otherwise.
    pub const DENY: &str = "deny";
    /// Refuse, and end the turn.
    pub const ABORT: &str = "abort";
    /// Trust the folder. Codex remembers that.
    pub const ACCEPT: &str = "accept";
    /// Do not trust the folder.
    pub const REJECT: &str = "reject";
    /// Leave a menu without choosing.
    pub const DISMISS: &str = "dismiss";
    /// Answer in one's own words, with [`Session::answer_text`](crate::Session::answer_text).
    pub const TEXT: &str = "text";

    pub(crate) fn new(id: &str, label: impl Into<String>) -> Self {
        Self { id: id.into(), label: label.into() }
    }

    /// The choice at `index`, counted from 0.
    pub(crate) fn option(index: usize, label: impl Into<String>) -> Self {
        Self::new(&format!("option-{}", index + 1), label)
    }
}

/// The trust dialog.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct TrustDialog {
    /// Whether it is on screen.
    pub visible: bool,
    /// The folder, as the dialog shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// Its choices.
    pub options: Vec<TrustOption>,
}

/// A choice of the trust dialog.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct TrustOption {
    /// Its number.
    pub key: String,
    /// Its text.
    pub label: String,
}

/// A request for approval.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Approval {
    /// The question. It is empty when the window is too small to show it.
    pub title: String,
    /// What kind of thing is asked for.
    pub subject: Subject,
    /// The model's own justification, which proves nothing.
    pub reason: Option<String>,
    /// The script, without its shell wrapper. Decide by it only when `exact` is true.
    pub command: Option<String>,
    /// Whether `command`, `paths` and `host` are known byte for byte. Never true of the screen.
    pub exact: bool,
    /// The whole argument vector, shell wrapper included.
    pub command_parts: Vec<String>,
    /// The folder that the command runs in.
    pub workdir: Option<PathBuf>,
    /// The files that an edit touches, both ends of a move included.
    pub paths: Vec<PathBuf>,
    /// The host that a network request is for.
    pub host: Option<String>,
    /// Permissions that are asked for, alone or on top of a command or edit, as Codex words them.
    pub permissions: Option<serde_json::Value>,
    /// The environment that it would run in, if that is not this machine.
    pub environment: Option<String>,
    /// The tool call that waits.
    pub call_id: Option<CallId>,
    /// The thread of the subagent that asks, if it is not the user's own turn.
    pub agent: Option<ThreadId>,
    /// The labels of the choices.
    pub options: Vec<String>,
    /// The choice that the TUI highlights, from 0.
    pub selected_index: usize,
}

/// What an approval is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Running a command.
    Command,
    /// Changing files.
    Edit,
    /// Reaching a host.
    Network,
    /// Widening the sandbox.
    Permissions,
    /// Calling a tool of an MCP server.
    Mcp,
    /// Anything else, such as typing into a running process.
    #[default]
    Other,
}

/// A question. One dialog with several questions is one condition after another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Question {
    /// What is asked.
    pub question: String,
    /// Its place in the dialog, from 1.
    pub number: usize,
    /// How many questions the dialog has.
    pub total: usize,
    /// The labels of the choices.
    pub options: Vec<String>,
    /// For an MCP form, the JSON Schema that a text answer must fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<serde_json::Value>,
}

/// A blocking screen that is no trust dialog, approval or question.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Menu {
    /// `login`, `update`, `model-migration`, `implement-plan`, `resume-picker`, `pager`, `rewind`
    /// or `unknown`.
    pub name: String,
    /// Its heading.
    pub title: String,
    /// The labels of the choices that are on screen.
    pub options: Vec<String>,
    /// The choice that the TUI highlights, from 0.
    pub selected_index: usize,
}

impl Menu {
    /// Whether Codex is asking the user to log in.
    pub fn is_login(&self) -> bool {
        self.name == "login"
    }
}
