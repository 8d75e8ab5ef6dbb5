//! Turns, as the model's responses tell them. A flow is one request and its response.

mod blocks;
mod errors;
mod totals;
mod turn;

use serde::{Deserialize, Serialize};

use super::Observation;
use crate::event::Kind;
use crate::protocol::ThreadId;
use crate::protocol::responses::{Frame, Metadata};
use crate::protocol::rollout::{ResponseItem, RolloutItem, RolloutLine};
use totals::Totals;
use turn::Turn;

/// How long a flow waits for the session to be bound to its thread, in milliseconds.
const BINDING_LAG: u64 = 5000;
/// How long it waits for the rollout to give the results of the tools that it follows.
const RESULT_LAG: u64 = 1000;

/// A step of the flow with this number. It holds nothing of the request but its metadata.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Traffic(pub u64, pub Step);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Began(Metadata),
    Frames(Vec<Frame>),
    /// The upstream ended it, or could not be reached. That is an error unless a frame came first
    /// that ends the response.
    Broke(String),
    /// Codex hung up, or the rest cannot be read.
    Dropped,
}

/// What the traffic comes to.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub observations: Vec<Observation>,
    /// Events that belong to no turn.
    pub ignored: Vec<Kind>,
}

/// No flow holds anything up, so none needs a watchdog: the next of its thread takes its place.
#[derive(Debug, Default)]
pub(crate) struct ProxySource {
    waiting: Vec<Waiting>,
    turn: Option<Turn>,
    totals: Totals,
}

#[derive(Debug)]
struct Waiting {
    flow: u64,
    metadata: Metadata,
    began: u64,
    due: u64,
    steps: Vec<Step>,
}

impl ProxySource {
    pub fn read(&mut self, Traffic(flow, step): Traffic, now: u64) -> Findings {
        let mut found = Findings::default();
        match (step, self.waiting.iter_mut().find(|waiting| waiting.flow == flow)) {
            (Step::Began(metadata), _) => self.waiting.push(Waiting {
                flow,
                metadata,
                began: now,
                due: now,
                steps: Vec::new(),
            }),
            (step, Some(waiting)) => waiting.steps.push(step),
            (step, None) => {
                if let Some(turn) = &mut self.turn {
                    turn.step(flow, step, &mut found.observations);
                }
            }
        }
        self.totals.complete(&mut found.observations);
        found
    }

    /// Learns the thread's usage, and which calls have had their result.
    pub fn rollout_line(&mut self, line: &RolloutLine) {
        self.totals.rollout_line(line);
        if let Some(turn) = &mut self.turn
            && let RolloutItem::ResponseItem(
                ResponseItem::FunctionCallOutput { call_id: Some(call_id), .. }
                | ResponseItem::CustomToolCallOutput { call_id, .. },
            ) = line.item()
        {
            turn.unanswered.retain(|call| call != call_id);
        }
    }

    /// Selects or ignores the flows that need wait no longer. Only a thread that has a rollout can
    /// be `bound`, and so only turns are begun that the rollout will end.
    pub fn advance(&mut self, bound: Option<&ThreadId>, now: u64) -> Findings {
        let mut found = Findings::default();
        for mut waiting in std::mem::take(&mut self.waiting) {
            let verdict = waiting.metadata.turn().and_then(|(thread, turn)| {
                let is_ours = bound == Some(thread);
                let is_early = |ours: &Turn| ours.id == *turn && !ours.unanswered.is_empty();
                waiting.due = waiting.began
                    + match is_ours {
                        true if self.turn.as_ref().is_some_and(is_early) => RESULT_LAG,
                        true => 0,
                        false => BINDING_LAG,
                    };
                is_ours
                    .then(|| turn.clone())
                    .ok_or_else(|| "its thread is not the session's".into())
            });
            match verdict {
                _ if now < waiting.due => self.waiting.push(waiting),
                Ok(id) => {
                    self.turn.take_if(|turn| turn.id != id);
                    let turn = self.turn.get_or_insert_with(|| Turn::new(id));
                    turn.select(waiting.flow, now, &mut found.observations);
                    for step in waiting.steps {
                        turn.step(waiting.flow, step, &mut found.observations);
                    }
                }
                Err(reason) => {
                    found.ignored.push(Kind::FlowIgnored { flow_id: flow_id(waiting.flow), reason })
                }
            }
        }
        self.totals.complete(&mut found.observations);
        found
    }

    pub fn deadline(&self) -> Option<u64> {
        self.waiting.iter().map(|waiting| waiting.due).min()
    }
}

fn flow_id(flow: u64) -> String {
    format!("proxy-{flow}")
}
