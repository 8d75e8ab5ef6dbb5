//! Who owns the live turn.

use serde::Serialize;

use super::Source;
use crate::protocol::TurnId;

/// The owner of the live turn.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OwnerState {
    /// The owning source.
    pub kind: Option<Source>,
    /// The turn that it owns.
    pub turn_id: Option<TurnId>,
    /// When the turn began, in epoch milliseconds.
    pub started_at: Option<u64>,
    /// How settled the ownership is.
    pub status: OwnerStatus,
}

/// How settled the ownership is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum OwnerStatus {
    /// No turn is running.
    #[default]
    Idle,
    /// The owner is reporting the turn.
    Live,
    /// A better source fell silent, and the owner is filling in what it left out.
    Reconciling,
}

/// One step of the ownership machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OwnerDecision {
    /// Whether the source got its way.
    pub accept: bool,
    /// The step.
    pub action: OwnerAction,
    /// The source that it concerns.
    pub kind: Source,
    /// The turn that it concerns.
    pub turn_id: TurnId,
    /// Why.
    pub reason: String,
    /// The state before.
    pub prev: OwnerState,
    /// The state after.
    pub next: OwnerState,
}

/// The steps of the ownership machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum OwnerAction {
    /// A source took a turn that had no owner.
    Start,
    /// A source's claim was refused.
    Drop,
    /// A source took the turn over.
    Promote,
    /// The turn ended.
    Finalize,
    /// The screen let go of activity that never became a turn.
    Clear,
}

/// A report that did not fit the lifecycle of the open turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Violation {
    /// A turn began before the last one had ended.
    StartWhileActive,
    /// Output came for a turn that never began.
    DeltaMismatchedTurn,
    /// A turn ended that never began.
    FinishMismatchedTurn,
}
