//! The moment after an interrupt, in which Codex may still write in the composer.
//!
//! Some releases take back a turn that has shown nothing, and then put its prompt over any draft.
//! A key that was meant for that draft would send the interrupted prompt again.

use super::io::{Context, Output};
use crate::event::{Event, Kind, TurnStatus};
use crate::terminal::Terminal;
use crate::tui::Composer;

/// How long to wait for a screen that shows neither the prompt nor the notice.
const PATIENCE: u64 = 3000;

#[derive(Debug, Default)]
pub(super) struct Retraction {
    /// Set while nothing may be typed.
    pub until: Option<u64>,
}

impl Retraction {
    /// Runs once for each input, after all that can end a turn.
    pub fn advance(&mut self, composer: Option<&Composer>, terminal: &Terminal, cx: &Context) {
        let is_silent_interrupt = |output: &Output| {
            matches!(output, Output::Event(Event { kind: Kind::TurnCompleted(outcome), .. })
                if outcome.status == TurnStatus::Interrupted && outcome.full_text.is_empty())
        };
        if cx.out.iter().any(is_silent_interrupt) {
            self.until = Some(cx.now + PATIENCE);
        }
        let is_over =
            |composer: &Composer| !composer.is_empty() || composer.follows_interruption(terminal);
        self.until.take_if(|until| cx.is_due(*until) || composer.is_some_and(is_over));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::test_run::{Run, rollout};
    use crate::engine::{Command, CommandId, Delivery, Input, Setup};

    /// A prompt has been given just after an interrupt, and nothing is typed yet.
    fn interrupted() -> Run {
        let mut run = Run::default();
        run.take(Input::Start(Setup::default()));
        run.paint("› old", "");
        run.wait(10_000);
        for kind in ["task_started", "turn_aborted"] {
            let turn = "0000000f-4240-7000-8000-000000000001";
            run.take(rollout("event_msg", json!({"type": kind, "turn_id": turn})));
        }
        run.take(Input::Command(CommandId(1), Command::Submit(Delivery::Prompt, "new".into())));
        run.wait(1000);
        assert_eq!(run.keys, "");
        run
    }

    #[test]
    fn a_prompt_that_comes_back_is_cleared_before_the_next_is_typed() {
        let mut run = interrupted();
        run.paint("", "old");
        assert!(run.keys.ends_with('\x03') && !run.keys.contains("new"));
        run.paint("", "");
        assert!(run.keys.contains("new"));
    }

    #[test]
    fn the_notice_or_the_time_limit_ends_the_wait() {
        let (mut noticed, mut silent) = (interrupted(), interrupted());
        noticed.paint("■ Conversation interrupted", "");
        silent.wait(2000);
        assert!(noticed.keys.contains("new") && silent.keys.contains("new"));
    }
}
