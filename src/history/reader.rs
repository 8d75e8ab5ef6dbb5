//! Reading a thread as entries or events: at once, or as it grows.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::thread::{Record, Sieve};
use super::transcript::Transcript;
use super::{Entry, Problem, Tail, Tailed, Thread};
use crate::event::{Channel, Draft, Event, Kind};
use crate::source::committed;

/// How soon a follower of an idle thread notices a revert's new file.
const SEARCH_INTERVAL: Duration = Duration::from_secs(2);

/// Makes items of a thread's lines.
pub(super) trait View<T>: Send {
    fn push(&mut self, record: Record, out: &mut VecDeque<T>);
    /// The thread goes on in a new file.
    fn reverted(&mut self, _: &mut VecDeque<T>) {}
    /// No more lines come. It may be called more than once.
    fn finish(&mut self, _: &mut VecDeque<T>) {}
}

impl Thread {
    /// The conversation: each message once, calls with their results, and turns.
    pub fn entries(self) -> Reader<Entry> {
        Reader {
            view: Box::new(Transcript::new(self.meta())),
            thread: self,
            ready: VecDeque::new(),
        }
    }

    /// The committed events, as a live session publishes them. `ts` is when the line was written.
    pub fn events(mut self) -> Reader<Event> {
        self.skim();
        Reader { view: Box::<Committed>::default(), thread: self, ready: VecDeque::new() }
    }
}

/// An iterator over a thread. It holds one line at a time, and it blocks on the file system.
pub struct Reader<T> {
    thread: Thread,
    view: Box<dyn View<T>>,
    ready: VecDeque<T>,
}

impl<T> Iterator for Reader<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        while self.ready.is_empty() {
            let Some(record) = self.thread.next() else {
                self.view.finish(&mut self.ready);
                break;
            };
            self.view.push(record, &mut self.ready);
        }
        self.ready.pop_front()
    }
}

impl<T> Reader<T> {
    /// Goes on from here, and past the end of the file as Codex writes more.
    pub fn follow(self) -> Follow<T> {
        Follow { reader: self, live: None }
    }
}

/// A [`Reader`] that never ends.
pub struct Follow<T> {
    reader: Reader<T>,
    live: Option<(Tail, Sieve)>,
}

impl<T> Follow<T> {
    /// Waits for the next item. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> T {
        let Reader { thread, view, ready } = &mut self.reader;
        loop {
            if let Some(item) = ready.pop_front() {
                return item;
            }
            let Some((tail, sieve)) = &mut self.live else {
                match thread.next_settled() {
                    Some(record) => view.push(record, ready),
                    None => self.live = Some(thread.tail()),
                }
                continue;
            };
            let line = match tokio::time::timeout(SEARCH_INTERVAL, tail.next()).await {
                Ok(Tailed::Line(line)) => Ok(Arc::new(line)),
                Ok(Tailed::Error(message)) => Err(message),
                Ok(Tailed::Opened(path)) => {
                    // Any file but the one that was being read is a revert's.
                    if path != thread.path() && path.with_added_extension("zst") != thread.path() {
                        *sieve = Sieve::new(&path);
                        view.reverted(ready);
                    }
                    continue;
                }
                Err(_) => {
                    tail.expect_more();
                    continue;
                }
            };
            if let Some(record) = sieve.pass(line) {
                view.push(record, ready);
            }
        }
    }
}

#[derive(Default)]
struct Committed {
    seq: u64,
    /// Lines without a time of their own take that of the line before.
    ts: u64,
}

impl View<Event> for Committed {
    fn push(&mut self, record: Record, out: &mut VecDeque<Event>) {
        if let Ok((line, _)) = &record {
            self.ts = line.written_at().unwrap_or(self.ts);
        }
        let mut publish = |kind| {
            self.seq += 1;
            out.push_back(Draft::new(Channel::Committed, kind).stamp(self.seq, self.ts));
        };
        match record {
            Ok((line, file)) => committed::events(&line, &file).for_each(publish),
            Err(Problem { file, message }) => publish(Kind::Error { message, file }),
        }
    }
}
