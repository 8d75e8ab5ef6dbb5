//! The thread that turns the traffic into events, so that no request waits for that.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

use super::exchange::{Exchange, Head, Note};
use super::{ProxyEvent, ProxyOptions};
use crate::engine::Input;
use crate::protocol::responses::Frame;
use crate::source::proxy::{Step, Traffic};
use crate::{Error, platform, private_file, secrets};

/// How many bytes may wait for the observer. A request that finds more is not reported further.
const MAX_BACKLOG: usize = 256 << 20;
/// How many notes at most go to the engine as one input.
const BATCH: usize = 256;

enum Message {
    Begin(u64, Box<Head>),
    Note(u64, Note),
    Event(Box<ProxyEvent>),
    Mark(oneshot::Sender<()>),
}

impl Message {
    fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Note(_, Note::Upload(bytes) | Note::Chunk(bytes)) => bytes.len(),
                _ => 0,
            }
    }
}

/// The way to the observer, which runs until the last of these is dropped.
#[derive(Debug, Clone)]
pub(super) struct Notes {
    messages: mpsc::Sender<Message>,
    /// The weight of the messages that are not fully reported yet.
    backlog: Arc<AtomicUsize>,
}

impl Notes {
    pub fn begin(&self, request: u64, head: Head) {
        self.send(Message::Begin(request, head.into()));
    }

    pub fn note(&self, request: u64, note: Note) {
        self.send(Message::Note(request, note));
    }

    pub fn event(&self, event: ProxyEvent) {
        self.send(Message::Event(event.into()));
    }

    pub fn is_behind(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG
    }

    pub async fn caught_up(&self) {
        if self.backlog.load(Ordering::SeqCst) > 0 {
            let (mark, reached) = oneshot::channel();
            self.send(Message::Mark(mark));
            let _ = reached.await;
        }
    }

    fn send(&self, message: Message) {
        self.backlog.fetch_add(message.weight(), Ordering::SeqCst);
        let _ = self.messages.send(message);
    }
}

pub(super) fn start(options: ProxyOptions) -> Result<Notes, Error> {
    let open = |path: &std::path::PathBuf| {
        private_file::open(OpenOptions::new().append(true), path)
            .map_err(Error::io(format!("write the proxy's events to {}", path.display())))
    };
    let file = options.events_file.as_ref().map(open).transpose()?;
    let (messages, received) = mpsc::channel();
    let notes = Notes { messages, backlog: Arc::default() };
    let backlog = notes.backlog.clone();
    let report = Report { options, file, traffic: Vec::new() };
    platform::thread("codex-proxy", move || observe(&received, &backlog, report))
        .map_err(Error::io("start the proxy's thread"))?;
    Ok(notes)
}

fn observe(received: &mpsc::Receiver<Message>, backlog: &AtomicUsize, mut report: Report) {
    let mut exchanges = HashMap::new();
    while let Ok(first) = received.recv() {
        let (mut weight, mut marks) = (0, Vec::new());
        for message in [first].into_iter().chain(received.try_iter().take(BATCH)) {
            weight += message.weight();
            match message {
                Message::Begin(request, head) => {
                    // Read afresh, since Codex renews its tokens.
                    let login =
                        secrets::of_login(report.options.codex_home().path(), &report.options.env);
                    exchanges.insert(request, Exchange::new(request, *head, login, &mut report));
                }
                Message::Note(request, note) => {
                    if exchanges.get_mut(&request).is_some_and(|it| it.take(note, &mut report)) {
                        exchanges.remove(&request);
                    }
                }
                Message::Event(event) => report.event(*event),
                Message::Mark(mark) => marks.push(mark),
            }
        }
        report.flush();
        backlog.fetch_sub(weight, Ordering::SeqCst);
        marks.into_iter().for_each(|mark| _ = mark.send(()));
    }
}

/// Those who are told of the traffic.
pub(super) struct Report {
    options: ProxyOptions,
    file: Option<File>,
    traffic: Vec<Traffic>,
}

impl Report {
    pub fn wants_events(&self) -> bool {
        self.file.is_some() || self.options.listener.is_some()
    }

    pub fn wants_flows(&self) -> bool {
        self.options.engine.is_some()
    }

    pub fn event(&mut self, event: ProxyEvent) {
        if let Some(listener) = &self.options.listener {
            let _ = catch_unwind(AssertUnwindSafe(|| listener(&event)));
        }
        if let (ProxyEvent::ServerError { message }, Some(engine)) = (&event, &self.options.engine)
        {
            engine(Input::Warning { code: "proxy".into(), message: message.clone() });
        }
        let Some(file) = &mut self.file else { return };
        let line = serde_json::to_string(&event).expect("an event holds only JSON values") + "\n";
        if let Err(error) = file.write_all(line.as_bytes()) {
            self.file = None;
            let message = format!("the proxy's events file stops here: {error}");
            self.event(ProxyEvent::ServerError { message });
        }
    }

    /// A request that belongs to no turn has no flow.
    pub fn step(&mut self, flow: Option<u64>, step: Step) {
        self.traffic.extend(flow.map(|flow| Traffic(flow, step)));
    }

    pub fn frame(&mut self, flow: Option<u64>, frame: Frame) {
        match self.traffic.last_mut() {
            Some(Traffic(last, Step::Frames(frames))) if Some(*last) == flow => frames.push(frame),
            _ => self.step(flow, Step::Frames(vec![frame])),
        }
    }

    fn flush(&mut self) {
        if let Some(engine) = &self.options.engine {
            self.traffic.drain(..).for_each(|traffic| engine(Input::Proxy(traffic)));
        }
    }
}
