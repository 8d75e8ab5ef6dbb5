//! A thread's usage: what its rollout has counted, and the responses since.

use crate::protocol::rollout::{EventMsg, RolloutLine, TokenUsage};
use crate::source::{Fact, Observation};

#[derive(Debug, Default)]
pub(super) struct Totals {
    /// Unknown for a thread that goes on from another, until its rollout gives a count.
    counted: Option<TokenUsage>,
    since: Vec<TokenUsage>,
}

impl Totals {
    pub fn rollout_line(&mut self, line: &RolloutLine) {
        if let Some(meta) = line.session_meta() {
            let is_fresh = meta.forked_from_id.is_none() && meta.history_base.is_none();
            *self = Self { counted: is_fresh.then(TokenUsage::default), since: Vec::new() };
        } else if let Some(EventMsg::TokenCount { info: Some(info) }) = line.event_msg()
            && self.counted.replace(info.total_token_usage) != Some(info.total_token_usage)
            && let Some(at) = self.since.iter().position(|last| *last == info.last_token_usage)
        {
            self.since.drain(..=at);
        }
    }

    /// Adds the total to each usage, or leaves that usage to the rollout while the total is unknown.
    pub fn complete(&mut self, observations: &mut Vec<Observation>) {
        observations.retain_mut(|observation| {
            let Fact::Usage { last, total } = &mut observation.fact else { return true };
            let Some(mut sum) = self.counted else { return false };
            self.since.push(*last);
            self.since.iter().for_each(|usage| sum += *usage);
            *total = Some(sum.into());
            true
        });
    }
}
