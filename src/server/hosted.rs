//! One session of a server's, and the sending and keeping of its events.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, watch};

use super::params::{Backlog, ResizeNotice, Selection, WriteNotice};
use super::wire::{Outbox, notification};
use crate::event::{Event, Kind, Outcome};
use crate::protocol::TurnId;
use crate::session::weight;
use crate::{Feed, Filter, HostPty, Session, Subscription, lock};

/// About how many bytes of a session's latest events can be read again.
const BACKLOG_BYTES: usize = 16 << 20;
/// How many of its latest turns can be asked for their outcome.
const OUTCOMES: usize = 16;

pub(super) struct Hosted {
    pub id: String,
    pub session: Session,
    pub feed: Mutex<Option<Arc<Feed>>>,
    log: Arc<watch::Sender<Log>>,
    resubscribe: mpsc::UnboundedSender<(Subscription, Selection)>,
}

#[derive(Default)]
struct Log {
    selection: Selection,
    /// All but the bulky ones, whatever the client has selected.
    events: VecDeque<Arc<Event>>,
    bytes: usize,
    /// The `seq` of the last event that was dropped.
    dropped: u64,
    outcomes: VecDeque<Outcome>,
    turns: u64,
    /// Whether the last event has been sent.
    ended: bool,
}

impl Hosted {
    /// Also gives the task that sends its events, from when `replied` closes.
    pub fn new(
        id: String,
        session: Session,
        selection: Selection,
        outbox: Outbox,
        replied: watch::Receiver<()>,
    ) -> (Self, impl Future<Output = ()> + use<>) {
        let events = subscribe(&session, &selection);
        let log =
            Arc::new(watch::Sender::new(Log { selection: selection.clone(), ..Log::default() }));
        let (resubscribe, changes) = mpsc::unbounded_channel();
        let prefix =
            format!(r#"{{"jsonrpc":"2.0","method":"event","params":{{"sessionId":"{id}","event":"#);
        let pump = Pump {
            prefix,
            outbox,
            log: log.clone(),
            filter: selection.filter(),
            selection,
            last_seq: 0,
        };
        (
            Self { id, session, feed: Mutex::default(), log, resubscribe },
            pump.run(events, changes, replied),
        )
    }

    pub fn select(&self, selection: Selection) {
        self.log.send_modify(|log| log.selection = selection.clone());
        let _ = self.resubscribe.send((subscribe(&self.session, &selection), selection));
    }

    pub fn backlog(&self, from_seq: u64) -> Backlog {
        let log = self.log.borrow();
        let events = log.events.iter().filter(|event| event.seq >= from_seq).map(|event| &**event);
        Backlog { events: log.selection.pick(events), truncated: log.dropped >= from_seq.max(1) }
    }

    /// Resolves after the turn's events have been sent. `None` for a turn that is not known.
    pub async fn outcome(&self, turn: &TurnId) -> Option<Outcome> {
        let find =
            |log: &Log| log.outcomes.iter().find(|outcome| outcome.turn_id == *turn).cloned();
        let state = self.session.state();
        let turns = state.turns_ended + u64::from(state.turn_id.as_ref() == Some(turn));
        let mut log = self.log.subscribe();
        // The turn may be over with its last events still on their way.
        let log = log
            .wait_for(|log| find(log).is_some() || log.ended || log.turns >= turns)
            .await
            .ok()?;
        find(&log)
    }

    pub fn has_ended(&self) -> bool {
        self.log.borrow().ended
    }

    /// Resolves after the last event has been sent.
    pub async fn stop(&self) {
        self.session.stop().await;
        let _ = self.log.subscribe().wait_for(|log| log.ended).await;
    }

    /// Lends the session a PTY that is the client's.
    pub fn attach(&self, outbox: &Outbox, pid: Option<u32>) -> Result<(), crate::Error> {
        let (session_id, resizes) = (self.id.clone(), outbox.clone());
        let pty = HostPty::new(RemoteWriter(self.id.clone(), outbox.clone()), move |size| {
            let notice =
                ResizeNotice { session_id: session_id.clone(), cols: size.cols, rows: size.rows };
            resizes.send_blocking(notification("pty.resize", &notice))
        });
        *lock(&self.feed) =
            Some(self.session.attach(pid.into_iter().fold(pty, HostPty::pid))?.into());
        Ok(())
    }
}

/// The log needs the default channels, whatever the client does.
fn subscribe(session: &Session, selection: &Selection) -> Subscription {
    let mut filter = selection.filter();
    filter.channels.extend(Filter::default().channels);
    session.subscribe_with(filter)
}

struct Pump {
    prefix: String,
    outbox: Outbox,
    log: Arc<watch::Sender<Log>>,
    selection: Selection,
    filter: Filter,
    last_seq: u64,
}

impl Pump {
    async fn run(
        mut self,
        mut events: Subscription,
        mut changes: mpsc::UnboundedReceiver<(Subscription, Selection)>,
        mut replied: watch::Receiver<()>,
    ) {
        let _ = replied.changed().await;
        loop {
            tokio::select! {
                biased;
                Some((next, selection)) = changes.recv() => {
                    // The two overlap from where the new one began.
                    while let Some(event) = events.try_next().filter(|event| event.seq <= next.state().seq) {
                        self.send(event).await;
                    }
                    (events, self.filter, self.selection) = (next, selection.filter(), selection);
                }
                event = events.next() => match event {
                    Some(event) => self.send(event).await,
                    None => break,
                },
            }
        }
        self.log.send_modify(|log| log.ended = true);
    }

    async fn send(&mut self, event: Arc<Event>) {
        if event.seq <= self.last_seq {
            return;
        }
        self.last_seq = event.seq;
        if self.filter.admits(&event) {
            self.outbox.send([&self.prefix, &*self.selection.json(&event), "}}"].concat()).await;
        }
        if !event.is_verbose() {
            // Only the end of a turn is waited for.
            let ends_turn = matches!(event.kind, Kind::TurnCompleted(_));
            self.log.send_if_modified(|log| {
                log.keep(event);
                ends_turn
            });
        }
    }
}

impl Log {
    fn keep(&mut self, event: Arc<Event>) {
        if let Kind::TurnCompleted(outcome) = &event.kind {
            self.turns += 1;
            self.outcomes.truncate(OUTCOMES - 1);
            self.outcomes.push_front(outcome.clone());
        }
        self.bytes += weight(&event);
        self.events.push_back(event);
        while self.bytes > BACKLOG_BYTES && self.events.len() > 1 {
            let Some(oldest) = self.events.pop_front() else { break };
            (self.bytes, self.dropped) = (self.bytes - weight(&oldest), oldest.seq);
        }
    }
}

struct RemoteWriter(String, Outbox);

impl Write for RemoteWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let notice =
            WriteNotice { session_id: self.0.clone(), data: String::from_utf8_lossy(bytes).into() };
        self.1.send_blocking(notification("pty.write", &notice)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
