//! What blocks the session: the link's requests, and the dialog on screen.

use serde_json::{Value, json};

use super::io::{Answer, CommandId, Context, Output};
use super::press::{Press, Progress};
use crate::Error;
use crate::event::{self, Channel, Condition, ConditionState, Kind};
use crate::protocol::{ConditionId, TurnId};
use crate::source::requests::{Request, Step};
use crate::tui::Dialog;

/// How long a screen must stay before it counts, if it may be a passing frame or the link's echo.
const DOUBT: u64 = 2000;
/// How long an answered dialog may stay before it counts as a new one.
const LINGER: u64 = 3000;

#[derive(Debug, Default)]
pub(super) struct Conditions {
    linked: bool,
    /// Oldest first. Only the first of each kind is published.
    requests: Vec<(Request, Condition)>,
    shown: Option<Shown>,
    pub published: event::Conditions,
    count: u64,
}

#[derive(Debug)]
struct Shown {
    identity: String,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    Doubted { until: u64 },
    Open { condition: Condition, answering: Option<Box<(CommandId, Answer, Press)>> },
    Answered { until: u64, selected: Option<usize> },
}

impl Conditions {
    pub fn new(linked: bool) -> Self {
        Self { linked, ..Self::default() }
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    pub fn is_open(&self, id: &ConditionId) -> bool {
        self.requests.iter().any(|(_, condition)| condition.id == *id)
            || matches!(&self.shown, Some(Shown { stage: Stage::Open { condition, answering: None }, .. }) if condition.id == *id)
    }

    pub fn deadline(&self) -> Option<u64> {
        match &self.shown.as_ref()?.stage {
            Stage::Doubted { until } => Some(*until).filter(|_| !self.has_requests()),
            Stage::Answered { until, .. } => Some(*until),
            Stage::Open { answering, .. } => answering.as_ref()?.2.deadline(),
        }
    }

    /// Whether a screen that may not be a dialog is about to count as one.
    pub fn is_judging(&self, cx: &Context) -> bool {
        matches!(&self.shown, Some(Shown { stage: Stage::Doubted { until }, .. }) if cx.is_due(*until))
    }

    pub fn requested(&mut self, request: Request, cx: &mut Context) {
        if self.requests.iter().all(|(known, _)| known.id != request.id) {
            let condition = self.raise(request.shown(), cx);
            self.requests.push((request, condition));
            self.publish(None, cx);
        }
    }

    pub fn resolved(&mut self, id: &Value, cx: &mut Context) {
        self.withdraw(|request| request.id == *id, cx);
    }

    pub fn turn_over(&mut self, turn: &TurnId, cx: &mut Context) {
        self.withdraw(|request| request.turn.as_ref() == Some(turn), cx);
    }

    fn withdraw(&mut self, is_over: impl Fn(&Request) -> bool, cx: &mut Context) {
        self.requests.retain(|(request, _)| !is_over(request));
        if let Some(Shown { stage: Stage::Doubted { until }, .. }) = &mut self.shown {
            *until = cx.now + DOUBT;
        }
        self.publish(None, cx);
    }

    pub fn close(&mut self, cx: &mut Context) {
        self.requests.clear();
        self.watch(None, cx);
        self.publish(None, cx);
    }

    /// Follows the dialog on screen.
    pub fn watch(&mut self, dialog: Option<&Dialog>, cx: &mut Context) {
        if dialog.is_none() && self.shown.is_none() {
            return;
        }
        let same = |shown: &Shown| dialog.is_some_and(|dialog| dialog.identity == shown.identity);
        if let Some(Shown { stage: Stage::Open { answering: Some(answering), .. }, .. }) =
            self.shown.take_if(|shown| !same(shown))
        {
            let (id, answer, _) = *answering;
            cx.reply(id, Err(Error::Stale(answer.condition)));
        }
        if let Some(dialog) = dialog {
            let Shown { identity, stage } =
                self.shown.take().unwrap_or_else(|| self.appear(dialog, cx));
            self.shown = Some(Shown { identity, stage: self.step(stage, dialog, cx) });
        }
        self.publish(None, cx);
    }

    fn appear(&self, dialog: &Dialog, cx: &Context) -> Shown {
        let echoes = self.linked
            && matches!(dialog.state, ConditionState::Approval(_) | ConditionState::Question(_));
        let until = cx.now + if echoes || !dialog.is_certain() { DOUBT } else { 0 };
        Shown { identity: dialog.identity.clone(), stage: Stage::Doubted { until } }
    }

    fn step(&mut self, stage: Stage, dialog: &Dialog, cx: &mut Context) -> Stage {
        let is_new = match stage {
            Stage::Doubted { until } => cx.is_due(until) && !self.has_requests(),
            Stage::Answered { until, selected } => {
                cx.is_due(until) || (selected > Some(0) && dialog.selected == Some(0))
            }
            Stage::Open { .. } => false,
        };
        if !is_new {
            return stage;
        }
        Stage::Open {
            condition: self.raise((dialog.state.clone(), dialog.actions()), cx),
            answering: None,
        }
    }

    /// Takes the next step of an answer on screen.
    pub fn press(&mut self, dialog: Option<&Dialog>, cx: &mut Context) {
        let (Some(Shown { stage, .. }), Some(dialog)) = (&mut self.shown, dialog) else { return };
        let Stage::Open { answering, .. } = stage else { return };
        let Some((id, answer, mut press)) = answering.take().map(|answering| *answering) else {
            return;
        };
        match press.advance(dialog, cx) {
            Progress::Waiting => *answering = Some((id, answer, press).into()),
            Progress::Ignored => cx.reply(
                id,
                Err(Error::Unconfirmed("the dialog does not respond to the arrow keys".into())),
            ),
            Progress::Pressed => {
                *stage = Stage::Answered { until: cx.now + LINGER, selected: dialog.selected };
                answered(id, answer, cx);
                self.publish(None, cx);
            }
        }
    }

    /// On screen, the keys are pressed by the calls of [`Self::press`] that follow.
    pub fn answer(
        &mut self,
        id: CommandId,
        answer: Answer,
        dialog: Option<&Dialog>,
        cx: &mut Context,
    ) -> Result<(), Error> {
        if let Some(at) =
            self.requests.iter().position(|(_, condition)| condition.id == answer.condition)
        {
            return self.answer_request(at, id, answer, cx);
        }
        match (&mut self.shown, dialog) {
            (
                Some(Shown {
                    stage: Stage::Open { condition, answering: answering @ None }, ..
                }),
                Some(dialog),
            ) if condition.id == answer.condition => {
                check(condition, &answer)?;
                let choice = dialog.choices.iter().find(|choice| choice.action.id == answer.action);
                let choice = choice.ok_or_else(|| Error::Stale(answer.condition.clone()))?;
                *answering = Some((id, answer, Press::new(choice.clone(), cx.now)).into());
                Ok(())
            }
            _ => Err(Error::Stale(answer.condition)),
        }
    }

    fn answer_request(
        &mut self,
        at: usize,
        id: CommandId,
        answer: Answer,
        cx: &mut Context,
    ) -> Result<(), Error> {
        let (request, condition) = &mut self.requests[at];
        check(condition, &answer)?;
        let step =
            request.answer(&answer.action, answer.text.as_deref()).map_err(Error::BadText)?;
        self.publish(Some(at), cx);
        answered(id, answer, cx);
        let (request, _) = self.requests.remove(at);
        match step {
            Step::Respond(result) => {
                cx.out.push(Output::Link(json!({"id": request.id, "result": result}).to_string()))
            }
            Step::Interrupt => cx
                .out
                .push(super::interrupt::request(request.thread.as_ref(), request.turn.as_ref())),
            Step::Next => {
                let condition = self.raise(request.shown(), cx);
                self.requests.insert(at, (request, condition));
            }
        }
        self.withdraw(|_| false, cx);
        Ok(())
    }

    fn raise(
        &mut self,
        (state, actions): (ConditionState, Vec<event::Action>),
        cx: &mut Context,
    ) -> Condition {
        self.count += 1;
        let condition =
            Condition { id: ConditionId::from(format!("c{}", self.count)), state, actions };
        cx.out.push(Output::Raised(condition.clone()));
        condition
    }

    /// A request that is answered out of turn goes to the `front`, so that it is published too.
    fn publish(&mut self, front: Option<usize>, cx: &mut Context) {
        let requests = front.map(|at| &self.requests[at]).into_iter().chain(&self.requests);
        let shown = self.shown.iter().filter_map(|shown| match &shown.stage {
            Stage::Open { condition, .. } => Some(condition),
            _ => None,
        });
        let mut current: Vec<&Condition> = Vec::new();
        for condition in requests.map(|(_, condition)| condition).chain(shown) {
            if current.iter().all(|other| other.kind() != condition.kind()) {
                current.push(condition);
            }
        }
        if !current.iter().map(|c| &c.id).eq(self.published.iter().map(|c| &c.id)) {
            self.published = event::Conditions(current.into_iter().cloned().collect());
            cx.emit(Channel::Session, Kind::Conditions { conditions: self.published.clone() });
        }
    }
}

fn check(condition: &Condition, answer: &Answer) -> Result<(), Error> {
    if !condition.offers(&answer.action) {
        let offered = condition.actions.iter().map(|action| action.id.clone()).collect();
        return Err(Error::NoSuchAction { action: answer.action.clone(), offered });
    }
    match answer.action == event::Action::TEXT && answer.text.is_none() {
        true => Err(Error::BadText("the action `text` needs the text of the answer".into())),
        false => Ok(()),
    }
}

fn answered(id: CommandId, Answer { condition, action, by, rule, .. }: Answer, cx: &mut Context) {
    cx.emit(Channel::Session, Kind::Answered { condition_id: condition, action, by, rule });
    cx.reply(id, Ok(()));
}
