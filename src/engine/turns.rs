//! The ownership machine: which source speaks for the live turn.
//!
//! The link tells a whole turn, so the rollout's account is held back unless the link falls silent.
//! The proxy sees only requests, so it adds its text to a turn that the rollout ends.

use std::collections::VecDeque;

use super::io::Context;
use super::turn::{Turn, Voice};
use crate::event::{
    Channel, Confidence, Draft, Kind, OwnerAction, OwnerDecision, OwnerState, OwnerStatus, Phase,
    Source, TurnStatus, Violation,
};
use crate::protocol::TurnId;
use crate::source::{Ending, Fact, Observation};

/// How long a better source may keep a lesser one waiting, in milliseconds.
const GRACE: u64 = 2000;
/// How many past turns are known by id. Those before them are known by being older.
const REMEMBERED: usize = 64;

#[derive(Debug)]
pub(crate) struct Turns {
    best: Source,
    pub(super) open: Option<Turn>,
    pub(super) owner: OwnerState,
    pub(super) ended: u64,
    /// A turn that began before this time is history.
    floor: u64,
    past: VecDeque<(TurnId, u64)>,
    held: Vec<Observation>,
    grace: Option<u64>,
    /// The last turn, while the rollout does not hold its end yet.
    unwritten: Option<TurnId>,
}

impl Turns {
    pub fn new(best: Source, floor: u64) -> Self {
        Self {
            best,
            open: None,
            owner: OwnerState::default(),
            ended: 0,
            floor,
            past: VecDeque::new(),
            held: Vec::new(),
            grace: None,
            unwritten: None,
        }
    }

    pub fn open_id(&self) -> Option<&TurnId> {
        self.open.as_ref().map(|turn| &turn.id)
    }

    /// Whether no turn is open, and the rollout holds the end of the last.
    pub fn is_settled(&self) -> bool {
        self.open.is_none() && self.unwritten.is_none()
    }

    /// Declares all turns before `time` history, and gives the time from which they are live.
    pub fn raise_floor(&mut self, time: u64) -> u64 {
        self.floor = self.floor.max(time);
        self.floor
    }

    pub fn deadline(&self) -> Option<u64> {
        self.grace
    }

    pub fn observe(&mut self, observation: Observation, cx: &mut Context) {
        if observation.source == self.leader() && self.grace.is_some() {
            self.grace = Some(cx.now + GRACE);
        }
        if self.admit(observation, false, cx) {
            self.release(false, cx);
        }
    }

    pub fn advance(&mut self, cx: &mut Context) {
        if self.grace.is_some_and(|grace| cx.is_due(grace)) {
            self.grace = None;
            if self.held.iter().any(|held| self.is_overdue(held)) {
                self.release(true, cx);
            }
        }
    }

    /// Ends the open turn, if what the sources have said does not end it.
    pub fn close(&mut self, ending: Ending, cx: &mut Context) {
        if self.best == Source::Link && ending.error.is_some() {
            // An app-server that outlives its TUI records its own end as an interruption.
            self.held.retain(|held| {
                !matches!(&held.fact, Fact::Ended(end) if end.status == TurnStatus::Interrupted)
            });
        }
        self.release(true, cx);
        let source = self.owner.kind.unwrap_or(self.best);
        self.finish(ending, Voice { cx, source, confidence: Confidence::Fallback });
    }

    /// The screen speaks only while no source does, and only to say that Codex is busy.
    pub fn screen_is_busy(&mut self, turn: Option<&TurnId>, cx: &mut Context) {
        let phase = match (turn, self.owner.clone()) {
            (Some(turn), OwnerState { kind: None, .. }) => {
                self.hand_over(OwnerAction::Start, Source::Screen, turn, "the screen is busy", cx);
                Phase::Thinking
            }
            (Some(turn), _) => {
                let owner = self.owner.clone();
                return self.decide(
                    OwnerAction::Drop,
                    Source::Screen,
                    turn,
                    "a source owns the turn",
                    owner,
                    cx,
                );
            }
            (None, OwnerState { kind: Some(Source::Screen), turn_id: Some(turn), .. }) => {
                self.decide(
                    OwnerAction::Clear,
                    Source::Screen,
                    &turn,
                    "the screen is idle",
                    OwnerState::default(),
                    cx,
                );
                Phase::Idle
            }
            (None, _) => return,
        };
        let kind = Kind::StreamPhase { turn_id: None, phase, tool_name: None, tool_use_id: None };
        cx.publish(Draft::semantic(kind, Source::Screen, Confidence::Fallback));
    }

    /// The source whose word on a turn's start and end is final.
    fn leader(&self) -> Source {
        if self.best == Source::Proxy { Source::Rollout } else { self.best }
    }

    fn is_overdue(&self, held: &Observation) -> bool {
        self.open_id() != Some(&held.turn) || matches!(held.fact, Fact::Ended(_))
    }

    fn must_wait(&self, observation: &Observation) -> bool {
        let is_open = self.open_id() == Some(&observation.turn);
        match self.best {
            _ if observation.source == self.leader() => false,
            Source::Link => !(is_open && self.owner.status == OwnerStatus::Reconciling),
            _ => !is_open && self.open.is_some(),
        }
    }

    fn release(&mut self, force: bool, cx: &mut Context) {
        self.grace = None;
        let mut ended = false;
        for observation in std::mem::take(&mut self.held) {
            ended |= self.admit(observation, force, cx);
        }
        if ended && !self.held.is_empty() {
            self.release(force, cx);
        }
    }

    /// Whether a turn ended.
    fn admit(&mut self, observation: Observation, force: bool, cx: &mut Context) -> bool {
        let is_open = self.open_id() == Some(&observation.turn);
        if !is_open && self.is_past(&observation) {
            let is_end = matches!(observation.fact, Fact::Ended(_));
            self.unwritten.take_if(|turn| is_end && *turn == observation.turn);
            return false;
        }
        if !force && self.must_wait(&observation) {
            if self.is_overdue(&observation) {
                self.grace.get_or_insert(cx.now + GRACE);
            }
            self.held.push(observation);
            return false;
        }
        let Observation { source, turn, fact } = observation;
        let is_text = matches!(fact, Fact::Message { .. } | Fact::Thinking { .. });
        let confidence = if source == Source::Rollout && is_text {
            Confidence::Medium
        } else {
            Confidence::High
        };
        let mut voice = Voice { cx, source, confidence };
        if !is_open {
            return self.stray(turn, fact, voice);
        }
        if self.owner.kind < Some(source) && self.owner.status == OwnerStatus::Live {
            self.hand_over(OwnerAction::Promote, source, &turn, "a better source spoke", voice.cx);
        } else if self.owner.kind == Some(Source::Link) && source != Source::Link {
            self.hand_over(OwnerAction::Promote, source, &turn, "the link fell silent", voice.cx);
        }
        match (fact, &mut self.open) {
            (Fact::Ended(ending), _) => {
                self.unwritten = (source == Source::Link).then_some(turn);
                self.finish(ending, voice);
                return true;
            }
            (fact, Some(open)) => open.apply(fact, &mut voice),
            (_, None) => {}
        }
        false
    }

    fn is_past(&mut self, observation: &Observation) -> bool {
        if self.past.iter().rev().any(|(turn, _)| *turn == observation.turn) {
            return true;
        }
        match observation.fact {
            Fact::Started { at } if at < self.floor => {
                self.remember(observation.turn.clone(), at);
                true
            }
            Fact::Started { .. } => false,
            _ => observation.turn.created_at().is_some_and(|at| at < self.floor),
        }
    }

    /// A fact about a turn that is not the open one. Returns whether a turn ended.
    fn stray(&mut self, turn: TurnId, fact: Fact, mut voice: Voice<'_>) -> bool {
        let violation = match fact {
            Fact::Started { .. } => self.open.is_some().then_some(Violation::StartWhileActive),
            Fact::Ended(_) => Some(Violation::FinishMismatchedTurn),
            // The link repeats a thread's last usage when the thread is resumed.
            Fact::Usage { .. } => None,
            _ => Some(Violation::DeltaMismatchedTurn),
        };
        if let Some(kind) = violation {
            let active_turn_id = self.open_id().cloned();
            voice.say(Kind::LifecycleViolation {
                kind,
                attempted_turn_id: turn.clone(),
                active_turn_id,
            });
        }
        let Fact::Started { .. } = fact else { return false };
        // The open turn's end was lost. Keeping it open would hide every turn after it.
        let lost = Voice { cx: voice.cx, source: voice.source, confidence: Confidence::Fallback };
        self.finish(Ending::interrupted("replaced"), lost);
        let action =
            if self.owner.kind.is_some() { OwnerAction::Promote } else { OwnerAction::Start };
        self.hand_over(action, voice.source, &turn, "the turn began", voice.cx);
        self.open = Some(Turn::begin(turn, &mut voice));
        true
    }

    fn finish(&mut self, ending: Ending, mut voice: Voice<'_>) {
        let Some(turn) = self.open.take() else { return };
        let id = turn.id.clone();
        self.ended += 1;
        self.remember(
            id.clone(),
            id.created_at().or(self.owner.started_at).unwrap_or(voice.cx.now),
        );
        turn.end(ending, &mut voice);
        self.decide(
            OwnerAction::Finalize,
            voice.source,
            &id,
            "the turn ended",
            OwnerState::default(),
            voice.cx,
        );
    }

    fn remember(&mut self, turn: TurnId, began: u64) {
        self.past.push_back((turn, began));
        if self.past.len() > REMEMBERED
            && let Some((_, began)) = self.past.pop_front()
        {
            self.raise_floor(began + 1);
        }
    }

    fn hand_over(
        &mut self,
        action: OwnerAction,
        to: Source,
        turn: &TurnId,
        reason: &str,
        cx: &mut Context,
    ) {
        let stands_in = self.best == Source::Link && to == Source::Rollout;
        let same_turn = self.owner.turn_id.as_ref() == Some(turn);
        let next = OwnerState {
            kind: Some(to),
            turn_id: Some(turn.clone()),
            started_at: self.owner.started_at.filter(|_| same_turn).or(Some(cx.now)),
            status: if stands_in { OwnerStatus::Reconciling } else { OwnerStatus::Live },
        };
        self.decide(action, to, turn, reason, next, cx);
    }

    fn decide(
        &mut self,
        action: OwnerAction,
        kind: Source,
        turn: &TurnId,
        reason: &str,
        next: OwnerState,
        cx: &mut Context,
    ) {
        let prev = std::mem::replace(&mut self.owner, next.clone());
        let accept = action != OwnerAction::Drop;
        let decision = OwnerDecision {
            accept,
            action,
            kind,
            turn_id: turn.clone(),
            reason: reason.into(),
            prev,
            next,
        };
        cx.emit(Channel::Session, Kind::LiveOwnerChange(decision.into()));
    }
}
