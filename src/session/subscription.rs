//! Reading a session's events.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::event::{Channel, Draft, Event, Kind, Outcome};
use crate::protocol::TurnId;
use crate::{State, lock};

/// Which events a subscription gets, and what happens when it falls behind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    /// By default, all but the shadow channel.
    pub channels: Vec<Channel>,
    /// Whether the screen channel includes snapshots.
    pub snapshots: bool,
    /// Whether the screen channel includes the PTY's raw output.
    pub pty_data: bool,
    /// Whether the committed channel includes every raw line.
    pub rollout_lines: bool,
    /// What happens when unread events pass `capacity`.
    pub overflow: Overflow,
    /// About how many bytes of unread events are kept: by default 64 MiB.
    pub capacity: usize,
}

/// What happens when a subscriber falls too far behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    /// Its oldest events are dropped, and a [`Kind::Gap`] says how many. Of its unread snapshots,
    /// only the latest is ever kept.
    Gap,
    /// The session stops reading from Codex until it catches up, except while a call is under way
    /// that needs Codex's output. It loses nothing.
    Hold,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            channels: vec![
                Channel::Semantic,
                Channel::Screen,
                Channel::Committed,
                Channel::Session,
            ],
            snapshots: false,
            pty_data: false,
            rollout_lines: false,
            overflow: Overflow::Gap,
            capacity: 64 << 20,
        }
    }
}

impl Filter {
    /// Only these channels.
    pub fn channels(channels: impl Into<Vec<Channel>>) -> Self {
        Self { channels: channels.into(), ..Self::default() }
    }

    /// Every channel, with snapshots and raw rollout lines.
    pub fn all() -> Self {
        let mut all = Self { snapshots: true, rollout_lines: true, ..Self::default() };
        all.channels.push(Channel::Shadow);
        all
    }

    /// Whether an event gets through.
    pub fn admits(&self, event: &Event) -> bool {
        self.channels.contains(&event.channel)
            && match event.kind {
                Kind::Snapshot { .. } => self.snapshots,
                Kind::PtyData { .. } => self.pty_data,
                Kind::RolloutLine { .. } => self.rollout_lines,
                _ => true,
            }
    }
}

/// The state of a session at one moment, and its events from then on, in order.
#[derive(Debug)]
pub struct Subscription {
    pub(super) state: State,
    pub(super) reader: Reader,
}

impl Subscription {
    /// The state when the subscription began. If something was blocking then, its `conditions`
    /// event is also the first to be read.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The next event, or `None` after the session's last. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Option<Arc<Event>> {
        self.reader.next().await
    }

    /// The next event, if it is there already.
    pub fn try_next(&mut self) -> Option<Arc<Event>> {
        self.reader.0.pop().flatten()
    }
}

/// The turn of one prompt.
#[derive(Debug)]
pub struct Turn {
    pub(super) id: TurnId,
    pub(super) reader: Reader,
}

impl Turn {
    /// The turn's id.
    pub fn id(&self) -> &TurnId {
        &self.id
    }

    /// Its next semantic event, from `turn_started` to `turn_completed`.
    pub async fn next(&mut self) -> Option<Arc<Event>> {
        self.reader.next().await
    }

    /// Waits for its end. A turn always has one: it fails if Codex exits.
    pub async fn outcome(mut self) -> Outcome {
        while self.next().await.is_some() {}
        let outcome = lock(&self.reader.0.inner).outcome.take();
        outcome.expect("the engine ends the open turn before the session")
    }
}

#[derive(Debug)]
pub(super) struct Reader(pub Arc<Queue>);

impl Reader {
    async fn next(&mut self) -> Option<Arc<Event>> {
        loop {
            match self.0.pop() {
                Some(next) => return next,
                None => self.0.filled.notified().await,
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        *lock(&self.0.inner) = Inner { closed: true, ..Inner::default() };
        self.0.room.notify_waiters();
    }
}

/// One subscriber's unread events.
#[derive(Debug)]
pub(super) struct Queue {
    pub filter: Filter,
    inner: Mutex<Inner>,
    filled: Notify,
    room: Arc<Notify>,
}

#[derive(Debug, Default)]
struct Inner {
    events: VecDeque<Arc<Event>>,
    bytes: usize,
    /// How many were dropped, and the `seq` and `ts` of the last.
    gap: Option<(u64, u64, u64)>,
    snapshot: Option<u64>,
    span: Span,
    outcome: Option<Outcome>,
    closed: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    #[default]
    Session,
    /// The latest turn, which may yet prove to be a prompt's.
    LatestTurn,
    ThisTurn,
}

impl Queue {
    pub fn new(filter: Filter, span: Span, room: Arc<Notify>) -> Arc<Self> {
        Arc::new(Self {
            filter,
            inner: Mutex::new(Inner { span, ..Inner::default() }),
            filled: Notify::new(),
            room,
        })
    }

    pub fn keep_to_this_turn(&self) {
        lock(&self.inner).span = Span::ThisTurn;
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.inner).closed
    }

    pub fn holds_back(&self) -> bool {
        self.filter.overflow == Overflow::Hold && lock(&self.inner).bytes > self.filter.capacity
    }

    /// Whether the queue is still open.
    pub fn push(&self, event: &Arc<Event>) -> bool {
        let mut inner = lock(&self.inner);
        if inner.closed {
            return false;
        }
        match (&event.kind, inner.span) {
            (Kind::Exit { .. }, _) => inner.closed = true,
            _ if !self.filter.admits(event) => return true,
            (Kind::TurnStarted { .. }, Span::LatestTurn) => {
                *inner = Inner { span: Span::LatestTurn, ..Inner::default() }
            }
            (Kind::TurnCompleted(outcome), Span::ThisTurn) => {
                (inner.outcome, inner.closed) = (Some(outcome.clone()), true)
            }
            (Kind::Snapshot { .. }, _) if self.filter.overflow == Overflow::Gap => {
                let older = inner.snapshot.replace(event.seq);
                let at = older.and_then(|seq| {
                    inner.events.binary_search_by_key(&seq, |event| event.seq).ok()
                });
                at.map(|at| inner.remove(at));
            }
            _ => {}
        }
        if self.filter.admits(event) {
            inner.bytes += weight(event);
            inner.events.push_back(event.clone());
        }
        while self.filter.overflow == Overflow::Gap
            && inner.bytes > self.filter.capacity
            && inner.events.len() > 1
        {
            let missed = inner.gap.map_or(0, |(missed, ..)| missed);
            inner.gap = inner.remove(0).map(|dropped| (missed + 1, dropped.seq, dropped.ts));
        }
        self.filled.notify_one();
        !inner.closed
    }

    pub fn close(&self) {
        lock(&self.inner).closed = true;
        self.filled.notify_one();
    }

    /// `None` if there is nothing yet, and `Some(None)` if there never will be.
    fn pop(&self) -> Option<Option<Arc<Event>>> {
        let mut inner = lock(&self.inner);
        if let Some((missed, seq, ts)) = inner.gap.take() {
            return Some(Some(
                Draft::new(Channel::Session, Kind::Gap { missed }).stamp(seq, ts).into(),
            ));
        }
        let was_full = inner.bytes > self.filter.capacity;
        let next = inner.remove(0);
        if was_full {
            self.room.notify_waiters();
        }
        (next.is_some() || inner.closed).then_some(next)
    }
}

impl Inner {
    fn remove(&mut self, at: usize) -> Option<Arc<Event>> {
        self.events.remove(at).inspect(|event| self.bytes -= weight(event))
    }
}

/// About how much memory an event keeps alive.
pub(crate) fn weight(event: &Event) -> usize {
    size_of::<Event>()
        + match &event.kind {
            Kind::TurnDelta { text_delta: text, .. }
            | Kind::TextDelta { text_delta: text, .. }
            | Kind::ToolOutputDelta { text_delta: text, .. }
            | Kind::ThinkingDelta { thinking_delta: text, .. }
            | Kind::UserMessage { text, .. }
            | Kind::TurnCommitted { text, .. }
            | Kind::PtyData { data: text }
            | Kind::TurnCompleted(Outcome { full_text: text, .. }) => text.len(),
            Kind::BlockCompleted { content, .. } => content.weight(),
            Kind::ToolStarted { call, .. } => call.label.len(),
            Kind::ToolCompleted { result, .. } => result.output.as_ref().map_or(0, String::len),
            Kind::Snapshot { recent, .. } => 4 * recent.len(),
            Kind::RolloutLine { line, .. } => 2 * line.raw().len(),
            Kind::ResponseItem { item: line, .. } | Kind::SessionMeta { meta: line, .. } => {
                2 * line.raw().len()
            }
            _ => 0,
        }
}
