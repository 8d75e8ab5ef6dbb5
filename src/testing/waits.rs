//! Waiting for a session to get somewhere, and saying where it is if it does not.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;
use tokio::time::{Instant, timeout_at};

use crate::event::{Condition, Event, Kind, Outcome};
use crate::terminal::Window;
use crate::{Filter, Session, Subscription};

const SHOWN_EVENTS: usize = 15;

/// Reads a session's events for a test. Each wait for an event goes on from the last one.
#[derive(Debug)]
pub struct Watcher {
    session: Session,
    events: Subscription,
    seen: Vec<Arc<Event>>,
    /// How many of `seen` the waits have gone past.
    passed: usize,
    patience: Duration,
}

/// A wait that came to nothing. Its message, `Debug` included, shows the screen and the last events.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Timeout(String);

impl fmt::Debug for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Watcher {
    /// Watches from now on, with 30 seconds for each wait.
    pub fn new(session: &Session) -> Self {
        Self {
            session: session.clone(),
            events: session.subscribe(),
            seen: Vec::new(),
            passed: 0,
            patience: Duration::from_secs(30),
        }
    }

    /// Sets the time for each wait.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Every event so far.
    pub fn seen(&mut self) -> &[Arc<Event>] {
        self.seen.extend(std::iter::from_fn(|| self.events.try_next()));
        &self.seen
    }

    /// Waits for the next event that `pick` makes something of.
    pub async fn event<T>(
        &mut self,
        what: &str,
        mut pick: impl FnMut(&Event) -> Option<T>,
    ) -> Result<T, Timeout> {
        let deadline = Instant::now() + self.patience;
        loop {
            while let Some(event) = self.seen.get(self.passed) {
                self.passed += 1;
                if let Some(picked) = pick(event) {
                    return Ok(picked);
                }
            }
            match timeout_at(deadline, self.events.next()).await {
                Ok(Some(event)) => self.seen.push(event),
                _ => return Err(self.give_up(what)),
            }
        }
    }

    /// Waits for the next condition of a kind, such as `codex.approval`.
    pub async fn condition(&mut self, kind: &str) -> Result<Condition, Timeout> {
        self.event(kind, |event| match &event.kind {
            Kind::Conditions { conditions } => {
                conditions.iter().find(|condition| condition.kind() == kind).cloned()
            }
            _ => None,
        })
        .await
    }

    /// Waits for the next end of a turn.
    pub async fn outcome(&mut self) -> Result<Outcome, Timeout> {
        self.event("the end of a turn", |event| match &event.kind {
            Kind::TurnCompleted(outcome) => Some(outcome.clone()),
            _ => None,
        })
        .await
    }

    /// Waits until the screen shows this text.
    pub async fn screen(&mut self, text: &str) -> Result<(), Timeout> {
        self.screen_matches(&regex::escape(text)).await
    }

    /// Waits until the screen matches a regular expression.
    pub async fn screen_matches(&mut self, pattern: &str) -> Result<(), Timeout> {
        let regex = Regex::new(pattern).map_err(|error| Timeout(error.to_string()))?;
        let mut frames =
            self.session.subscribe_with(Filter { snapshots: true, ..Filter::default() });
        let deadline = Instant::now() + self.patience;
        let mut screen = self.session.screen(Window::Viewport);
        while !regex.is_match(&screen) {
            match timeout_at(deadline, frames.next()).await.ok().flatten().as_deref() {
                Some(Event { kind: Kind::Snapshot { plain, .. }, .. }) => screen.clone_from(plain),
                Some(_) => {}
                None => return Err(self.give_up(&format!("the screen to match /{pattern}/"))),
            }
        }
        Ok(())
    }

    /// Gives any other future, such as a prompt, the same time and the same report.
    pub async fn within<T>(
        &mut self,
        what: &str,
        future: impl Future<Output = T>,
    ) -> Result<T, Timeout> {
        tokio::time::timeout(self.patience, future).await.map_err(|_| self.give_up(what))
    }

    fn give_up(&mut self, what: &str) -> Timeout {
        let why = if self.session.state().exited {
            "the session ended".into()
        } else {
            format!("{:?} went by", self.patience)
        };
        let screen = self.session.screen(Window::Viewport);
        let seen = self.seen();
        let last = seen[seen.len().saturating_sub(SHOWN_EVENTS)..]
            .iter()
            .map(|event| format!("{:.240}\n", event.to_json()));
        Timeout(format!(
            "waited for {what}, but {why}\n--- screen ---\n{screen}\n--- last events ---\n{}",
            last.collect::<String>()
        ))
    }
}
