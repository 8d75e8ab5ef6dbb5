//! Typing into the composer: paste, see the draft, press the key, see it taken.
//!
//! A dialog ignores a paste but takes Enter for "yes". So prompts go with Tab, which submits when
//! Codex is idle and confirms no dialog. Steering and slash commands need Enter, which is pressed
//! only on a draft just seen, within the second for which Codex holds approvals back after a paste.

use std::collections::VecDeque;

use super::io::{CommandId, Context, Delivery, Errand, Output};
use super::screen::Screen;
use super::text::{bracketed, is_draft_of, is_echo_of, normalize_prompt, pastes};
use crate::Error;
use crate::event::{Event, Kind};
use crate::protocol::TurnId;
use crate::tui::Composer;

/// Some releases leave a paste unread until more input comes, so an empty one follows after this.
const NUDGE: u64 = 250;
const RETAB: u64 = 40;
/// How old the last paste may be when Enter is pressed.
const FRESH: u64 = 600;
/// How long Codex may show no sign of what it was given.
const PATIENCE: u64 = 30_000;
const MAX_TRIES: u8 = 4;

/// What the rest of the engine knows.
#[derive(Clone, Copy)]
pub(super) struct Situation<'a> {
    pub screen: &'a Screen,
    pub ready: bool,
    pub settled: bool,
    /// Only the engine's own slash command may go before Codex is ready.
    pub renewing: bool,
    pub turn_open: bool,
    pub working: bool,
    /// The link has a request that the TUI may not have painted yet.
    pub requested: bool,
}

#[derive(Debug, Default)]
pub(super) struct Submitter {
    waiting: VecDeque<Job>,
    typing: Option<(Job, Stage)>,
    sent: Option<Sent>,
    /// Steering and queued messages that Codex still holds. A prompt could be merged into their turn.
    held: Vec<String>,
    /// When an idle Codex is taken to have dropped them.
    held_until: Option<u64>,
}

#[derive(Debug)]
struct Job {
    id: CommandId,
    delivery: Delivery,
    text: String,
    pastes: Vec<String>,
    tries: u8,
    /// When Codex last showed a sign of life.
    since: u64,
}

#[derive(Debug, Clone, Copy)]
enum Stage {
    Clearing {
        at: u64,
    },
    /// The first `done` pastes are written, the last of them at `at`, with the cursor at `from`.
    Pasting {
        done: usize,
        from: (u16, u16),
        at: u64,
        nudge: u64,
    },
    /// Codex drops a Tab while it starts or switches thread, and refuses some commands until it has
    /// caught up with the end of a turn. So a draft that stays is looked at `again`.
    Pressed {
        again: u64,
        column: u16,
    },
    /// Another Tab does no harm, but another Enter could confirm a menu that the first has opened.
    /// A space is pasted instead: if it moves the cursor `from` its column, the first did not work.
    /// A refusal also moves the cursor, from the `column` of the press to the front.
    Probing {
        from: u16,
        column: u16,
    },
}

impl Stage {
    fn is_pressed(self) -> bool {
        matches!(self, Self::Pressed { .. } | Self::Probing { .. })
    }
}

/// A prompt that waits for its turn.
#[derive(Debug)]
struct Sent {
    id: CommandId,
    text: String,
    /// The turn that began since, if it has taken no other message.
    turn: Option<TurnId>,
    /// `None` while Codex is busy or blocked, which may be why the prompt has not been taken.
    until: Option<u64>,
}

impl Submitter {
    pub fn push(&mut self, id: CommandId, delivery: Delivery, text: &str) -> Result<(), Error> {
        let text = normalize_prompt(text)?;
        let pastes = pastes(delivery, &text)?;
        self.waiting.push_back(Job { id, delivery, text, pastes, tries: 0, since: 0 });
        Ok(())
    }

    /// A draft that is left behind is cleared by the next job.
    pub fn cancel(&mut self, id: CommandId) {
        self.waiting.retain(|job| job.id != id);
        self.typing.take_if(|(job, stage)| job.id == id && !stage.is_pressed());
    }

    /// The prompt that Codex has been given and has not confirmed.
    pub fn unconfirmed(&self) -> Option<&str> {
        self.sent.as_ref().map(|sent| sent.text.as_str())
    }

    pub fn fail_unconfirmed(&mut self, why: &str, cx: &mut Context) {
        if let Some(sent) = self.sent.take() {
            cx.reply(sent.id, Err(Error::Unconfirmed(why.into())));
        }
    }

    pub fn close(&mut self, error: impl Fn() -> Error, cx: &mut Context) {
        let typing = self
            .typing
            .take()
            .map(|(job, _)| job)
            .filter(|job| self.sent.as_ref().is_none_or(|sent| sent.id != job.id));
        let jobs = typing.into_iter().chain(self.waiting.drain(..)).map(|job| job.id);
        for id in self.sent.take().map(|sent| sent.id).into_iter().chain(jobs) {
            cx.reply(id, Err(error()));
        }
    }

    pub fn deadline(&self, now: Situation<'_>) -> Option<u64> {
        let typing = self.typing.as_ref().filter(|_| composer(now).is_some()).map(
            |(job, stage)| match stage {
                Stage::Clearing { at } => at + 4 * NUDGE,
                Stage::Pasting { nudge, .. } => *nudge,
                Stage::Pressed { again, .. } => *again,
                Stage::Probing { .. } => job.since + PATIENCE,
            },
        );
        typing
            .into_iter()
            .chain(self.sent.as_ref().and_then(|sent| sent.until))
            .chain(self.held_until)
            .min()
    }

    /// Looks through new outputs for the turn of the prompt that was sent.
    pub fn confirm(&mut self, from: usize, cx: &mut Context) {
        for output in &cx.out[from..] {
            if let Output::Event(Event { kind: Kind::UserMessage { text, .. }, .. }) = output {
                let taken = self.held.iter().position(|held| is_echo_of(text, held));
                taken.map(|at| self.held.remove(at));
            }
        }
        let Some(sent) = &mut self.sent else { return };
        let found = cx.out.iter().enumerate().skip(from).find_map(|(at, output)| {
            let Output::Event(Event { kind, provenance: Some(provenance), .. }) = output else {
                return None;
            };
            match kind {
                _ if provenance.source == crate::event::Source::Screen => {}
                Kind::TurnStarted { turn_id, .. } => sent.turn = Some(turn_id.clone()),
                Kind::UserMessage { turn_id, text } if is_echo_of(text, &sent.text) => {
                    return Some((at, turn_id.clone()));
                }
                Kind::UserMessage { .. } => sent.turn = None,
                // A turn can fail, or a hook can refuse it, before the prompt is recorded.
                Kind::TurnCompleted(_) => return Some((at, sent.turn.take()?)),
                _ => {}
            }
            None
        });
        if let Some((at, turn)) = found {
            cx.out.insert(at, Output::Reply(sent.id, Ok(Some(turn))));
            self.typing.take_if(|(job, _)| job.id == sent.id);
            self.sent = None;
        }
    }

    pub fn advance(&mut self, now: Situation<'_>, cx: &mut Context) {
        if let Some(sent) = &mut self.sent {
            let is_quiet = !now.turn_open
                && !now.screen.is_busy()
                && !now.screen.title.is_starting
                && composer(now).is_some();
            sent.until = is_quiet.then(|| sent.until.unwrap_or(cx.now + PATIENCE));
            if sent.until.is_some_and(|until| cx.is_due(until)) {
                self.fail_unconfirmed(
                    "the prompt was submitted, but no turn of Codex's confirms it",
                    cx,
                );
            }
        }
        let may_drop = !self.held.is_empty() && !now.working;
        self.held_until = may_drop.then(|| self.held_until.unwrap_or(cx.now + 8 * NUDGE));
        if self.held_until.take_if(|until| cx.is_due(*until)).is_some() {
            self.held.clear();
        }
        loop {
            if let Some((job, stage)) = self.typing.take() {
                self.typing = self.step(job, stage, now, cx);
            }
            let may_start = |job: &Job| match job.delivery {
                _ if !now.ready => now.renewing && job.id == CommandId::OWN,
                Delivery::Prompt => {
                    !now.working
                        && !now.screen.is_busy()
                        && self.sent.is_none()
                        && self.held.is_empty()
                }
                Delivery::Slash => now.settled && (now.working || !now.screen.is_busy()),
                _ => true,
            };
            let (None, Some(composer)) = (&self.typing, composer(now)) else { return };
            let Some(mut job) =
                self.waiting.iter().position(may_start).and_then(|at| self.waiting.remove(at))
            else {
                return;
            };
            job.since = cx.now;
            self.typing = job.begin(composer, cx).map(|stage| (job, stage));
            if self.typing.is_some() {
                return;
            }
        }
    }

    fn step(
        &mut self,
        mut job: Job,
        stage: Stage,
        now: Situation<'_>,
        cx: &mut Context,
    ) -> Option<(Job, Stage)> {
        let Some(composer) = composer(now) else {
            job.since = cx.now;
            let opened_a_menu = stage.is_pressed() && job.delivery == Delivery::Slash;
            return if opened_a_menu { job.taken(cx) } else { Some((job, stage)) };
        };
        let is_late = cx.is_due(job.since + PATIENCE);
        let shows = |pastes: &[String]| {
            composer
                .draft
                .as_ref()
                .map(|draft| !composer.shell_mode && is_draft_of(draft, &pastes.concat()))
        };
        let stage = match stage {
            Stage::Clearing { at } if composer.is_empty() || cx.is_due(at + 4 * NUDGE) => {
                job.begin(composer, cx)
            }
            Stage::Pasting { done, from, at, nudge } => {
                match (shows(&job.pastes[..done]), cx.is_due(nudge)) {
                    (Some(true), is_due) if composer.cursor != from || is_due => {
                        self.pasted(&mut job, done, at, composer, now, cx)
                    }
                    (Some(false), true) => job.begin(composer, cx),
                    // A dialog that came and went has swallowed the paste.
                    (None, true) if job.since > at => job.begin(composer, cx),
                    (None, true) if is_late => {
                        job.fail("the text was pasted, but the composer does not show it", cx)
                    }
                    (None, true) => {
                        cx.keys(bracketed(""));
                        Some(Stage::Pasting { done, from, at, nudge: cx.now + NUDGE })
                    }
                    _ => Some(stage),
                }
            }
            Stage::Clearing { .. } => Some(stage),
            _ if shows(&job.pastes) != Some(true) => job.taken(cx),
            _ if is_late => {
                self.sent.take_if(|sent| sent.id == job.id);
                job.fail(
                    "the text is in the composer, but Codex does not take the key that submits it",
                    cx,
                )
            }
            Stage::Pressed { again, column } if cx.is_due(again) && job.uses_enter() => {
                cx.keys(bracketed(" "));
                Some(Stage::Probing { from: composer.cursor.1, column })
            }
            Stage::Pressed { again, .. } if cx.is_due(again) => Some(job.press(composer, cx)),
            Stage::Probing { from, .. } if composer.cursor.1 == from => Some(stage),
            Stage::Probing { .. } if job.delivery == Delivery::Slash && !now.settled => Some(stage),
            // An idle Codex that has dropped the key is still starting.
            Stage::Probing { column, .. } if composer.cursor.1 > column && !now.working => {
                Some(job.press(composer, cx))
            }
            // It starts afresh, since the space has gone to the front with the cursor.
            Stage::Probing { .. } if job.tries < MAX_TRIES / 2 => job.begin(composer, cx),
            Stage::Probing { .. } => {
                job.fail("Codex does not know that command, or cannot take it now", cx)
            }
            _ => Some(stage),
        };
        stage.map(|stage| (job, stage))
    }

    /// The draft shows all that has been pasted.
    fn pasted(
        &mut self,
        job: &mut Job,
        done: usize,
        at: u64,
        composer: &Composer,
        now: Situation<'_>,
        cx: &mut Context,
    ) -> Option<Stage> {
        let enter = job.uses_enter();
        if done == job.pastes.len() && enter && now.working && cx.is_due(at + FRESH) {
            job.pastes.push(" ".into());
        }
        if done < job.pastes.len() {
            return Some(job.paste(done, composer, cx));
        }
        job.since = cx.now;
        let stage = job.press(composer, cx);
        cx.out.push(Output::Rollout(Errand::Expect));
        let text = std::mem::take(&mut job.text);
        match job.delivery {
            Delivery::Prompt => {
                self.sent = Some(Sent { id: job.id, text, turn: None, until: None })
            }
            Delivery::Steer | Delivery::Queue if !text.is_empty() => self.held.push(text),
            _ => {}
        }
        Some(stage)
    }
}

/// The composer, if it has the keyboard and nothing is about to take it.
fn composer(now: Situation<'_>) -> Option<&Composer> {
    now.screen.view.composer().filter(|_| !now.requested)
}

impl Job {
    fn uses_enter(&self) -> bool {
        matches!(self.delivery, Delivery::Steer | Delivery::Slash)
    }

    fn begin(&mut self, composer: &Composer, cx: &mut Context) -> Option<Stage> {
        if composer.is_empty() {
            return Some(self.paste(0, composer, cx));
        }
        self.tries += 1;
        if self.tries > MAX_TRIES {
            return self
                .fail("the composer keeps showing other text; is someone typing in it?", cx);
        }
        // Ctrl+C clears a draft, and Codex keeps it in its history. With no draft it would quit.
        cx.keys(bracketed(" ") + "\x03");
        Some(Stage::Clearing { at: cx.now })
    }

    fn paste(&mut self, index: usize, composer: &Composer, cx: &mut Context) -> Stage {
        cx.keys(bracketed(&self.pastes[index]));
        self.since = cx.now;
        Stage::Pasting { done: index + 1, from: composer.cursor, at: cx.now, nudge: cx.now + NUDGE }
    }

    fn press(&self, composer: &Composer, cx: &mut Context) -> Stage {
        // While it starts, Codex keeps an entered draft for later, and would then drop an unknown
        // command as if it had run it. Any paste undoes that.
        cx.keys(match self.delivery {
            Delivery::Slash => format!("\r{}", bracketed("")),
            Delivery::Steer => "\r".into(),
            Delivery::Prompt | Delivery::Queue => "\t".into(),
        });
        let least = if self.uses_enter() { NUDGE } else { RETAB };
        let again = cx.now + (cx.now - self.since).clamp(least, 8 * NUDGE);
        Stage::Pressed { again, column: composer.cursor.1 }
    }

    fn taken<T>(&self, cx: &mut Context) -> Option<T> {
        if self.delivery != Delivery::Prompt {
            cx.reply(self.id, Ok(()));
        }
        None
    }

    fn fail<T>(&self, why: &str, cx: &mut Context) -> Option<T> {
        cx.reply(self.id, Err(Error::Unconfirmed(why.into())));
        None
    }
}
