//! What a session is doing right now.

use std::sync::Arc;

use serde::Serialize;

use super::Engine;
use crate::event::{
    Approval, ConditionState, Conditions, OwnerState, Payload, Phase, RunningText, Source,
};
use crate::protocol::{ThreadId, TurnId};

/// A session at one moment.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct State {
    /// The `seq` of the last event before this moment.
    pub seq: u64,
    /// The best source that the session has.
    pub source: Source,
    /// Whether Codex has finished starting.
    pub ready: bool,
    /// Whether a turn is running, or a prompt is on its way to one.
    pub working: bool,
    /// Whether Codex has exited, or the session was stopped.
    pub exited: bool,
    /// The status row's label, such as `working… 10s`.
    pub activity: Option<String>,
    /// What blocks the session.
    pub conditions: Conditions,
    /// The approval overlay, as the screen shows it.
    pub approval: Option<Box<Approval>>,
    /// The text in the composer, as the screen shows it.
    pub draft: Option<String>,
    /// The thread, once its rollout is known.
    pub thread_id: Option<ThreadId>,
    /// Its rollout.
    pub file: Option<Arc<str>>,
    /// The first line of that rollout, once it is written.
    pub session_meta: Option<Payload>,
    /// How many turns have ended.
    pub turns_ended: u64,
    /// The running turn.
    pub turn_id: Option<TurnId>,
    /// Who owns it.
    pub owner: OwnerState,
    /// What the model is doing in it.
    pub phase: Phase,
    /// The source of its latest text.
    pub last_source: Option<Source>,
    /// Its latest message so far.
    #[serde(serialize_with = "as_text")]
    #[cfg_attr(feature = "server", schemars(with = "String"))]
    pub full_text: RunningText,
}

fn as_text<S: serde::Serializer>(text: &RunningText, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(text)
}

impl Engine {
    pub fn state(&self) -> State {
        let parts = &self.parts;
        let turn = parts.turns.open.as_ref();
        let (thread_id, file) = parts.binding.bound.clone().unzip();
        State {
            seq: self.cx.seq,
            source: parts.source,
            ready: parts.readiness.is_ready() && parts.exit.is_none(),
            working: parts.is_working(),
            exited: parts.exit.is_some(),
            activity: parts.screen.activity.clone(),
            conditions: parts.conditions.published.clone(),
            approval: parts.screen.view.dialog().and_then(|dialog| match &dialog.state {
                ConditionState::Approval(approval) => Some(approval.clone()),
                _ => None,
            }),
            draft: parts.screen.view.composer().and_then(|composer| composer.draft.clone()),
            thread_id,
            file,
            session_meta: parts.meta.clone(),
            turns_ended: parts.turns.ended,
            turn_id: turn.map(|turn| turn.id.clone()),
            owner: parts.turns.owner.clone(),
            phase: turn.map(|turn| turn.phase.0).unwrap_or_default(),
            last_source: turn.and_then(|turn| turn.speaker),
            full_text: turn.map(|turn| turn.text()).unwrap_or_default(),
        }
    }
}
