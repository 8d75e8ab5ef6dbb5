//! A session that plays a recording, and holds its user's commands against the recorded ones.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::core::Shared;
use super::driver::{Last, Message};
use crate::Error;
use crate::engine::{Command, CommandId, Input, STOPPED};
use crate::recording::Recording;

/// How long a recorded command may keep the replay waiting.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Replayer {
    pub shared: Arc<Shared>,
    pub messages: mpsc::UnboundedReceiver<Message>,
    pub last: Last,
}

enum Halt {
    Stopped,
    Diverged(String),
}

impl Replayer {
    pub async fn run(mut self, recording: Recording) {
        let (exit, halt) = match self.play(recording).await {
            Ok(exit) => (exit, None),
            Err(halt) => (None, Some(halt)),
        };
        let mut core = self.shared.core();
        let asked = core
            .replay
            .as_mut()
            .map(|replay| std::mem::take(&mut replay.asked))
            .unwrap_or_default();
        let why = match halt {
            Some(Halt::Diverged(why)) => Some(why),
            Some(Halt::Stopped) => None,
            None => asked.first().map(|(_, command)| {
                format!("the test {}, and the recording does not", describe(command))
            }),
        };
        for (id, _) in asked {
            core.fail_call(id, why.clone().map_or(Error::Exited(STOPPED.into()), Error::Diverged));
        }
        core.replay.iter_mut().for_each(|replay| replay.diverged.clone_from(&why));
        if let Some((at, exit)) = exit {
            self.shared.handle(&mut core, at, exit);
        }
        drop(core);
        drop(self.last);
    }

    /// Gives the recorded exit, which must wait for the verdict.
    async fn play(&mut self, recording: Recording) -> Result<Option<(u64, Input)>, Halt> {
        let (unattended, mut ids) = (recording.unattended, HashMap::new());
        for (at, input) in recording.timed_inputs() {
            tokio::task::consume_budget().await;
            self.shared.room().await;
            let input = match input {
                Input::Exit(_) => return Ok(Some((at, input))),
                Input::Command(recorded, command) => {
                    let id = self.expect(&command, unattended).await?;
                    ids.insert(recorded, id);
                    Input::Command(id, command)
                }
                Input::Cancel(recorded) => {
                    Input::Cancel(ids.get(&recorded).copied().unwrap_or(CommandId::OWN))
                }
                input => input,
            };
            self.shared.replay(at, input);
        }
        Ok(None)
    }

    /// Waits for the user to give a command that the recording has here.
    async fn expect(&mut self, recorded: &Command, unattended: bool) -> Result<CommandId, Halt> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            {
                let mut core = self.shared.core();
                let is_needed = match recorded {
                    Command::Settle => false,
                    Command::Answer(answer) => {
                        core.engine.is_open(&answer.condition)
                            && !(unattended && answer.by == "option")
                    }
                    _ => !unattended,
                };
                let Some(replay) = &mut core.replay else { return Err(Halt::Stopped) };
                if let Some(at) =
                    replay.asked.iter().position(|(_, asked)| is_same(asked, recorded))
                {
                    return Ok(replay.asked.remove(at).0);
                }
                match replay.asked.iter().find(|(_, asked)| is_rival(asked, recorded)) {
                    _ if !is_needed => return Ok(CommandId::OWN),
                    Some((_, asked)) => {
                        return Err(Halt::Diverged(format!(
                            "the test {}, but the recording {}",
                            describe(asked),
                            describe(recorded)
                        )));
                    }
                    None => {}
                }
            }
            match timeout_at(deadline, self.messages.recv()).await {
                Ok(Some(Message::End(_)) | None) if !matches!(recorded, Command::Answer(_)) => {
                    return Err(Halt::Stopped);
                }
                Ok(Some(Message::End(_)) | None) | Err(_) => {
                    return Err(Halt::Diverged(format!(
                        "the recording {}, and the test does not",
                        describe(recorded)
                    )));
                }
                Ok(Some(_)) => {}
            }
        }
    }
}

/// Who gave an answer, and why, is no part of it.
fn is_same(asked: &Command, recorded: &Command) -> bool {
    match (asked, recorded) {
        (Command::Answer(a), Command::Answer(b)) => {
            (&a.condition, &a.action, &a.text) == (&b.condition, &b.action, &b.text)
        }
        (Command::Submit(a, text), Command::Submit(b, recorded)) => {
            a == b && text.trim() == recorded.trim()
        }
        _ => asked == recorded,
    }
}

/// Whether the user's command is in the place of the recorded one, rather than early for a later one.
fn is_rival(asked: &Command, recorded: &Command) -> bool {
    match (asked, recorded) {
        (Command::Answer(a), Command::Answer(b)) => a.condition == b.condition,
        (Command::Submit(..), Command::Submit(..)) => true,
        _ => false,
    }
}

fn describe(command: &Command) -> String {
    match command {
        Command::Answer(answer) => format!(
            "answers {} with `{}`",
            answer.condition,
            answer.text.as_ref().unwrap_or(&answer.action)
        ),
        Command::Submit(delivery, text) => {
            format!("sends `{text:.200}` as a {}", format!("{delivery:?}").to_lowercase())
        }
        Command::Interrupt | Command::Settle => "interrupts".into(),
    }
}
