//! Copying bodies to the observer as they pass. Each piece is noted before it is passed on.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use super::client::describe;
use super::exchange::{Head, Note};
use super::observer::Notes;

/// The notes of one request. Its end is noted at the latest when this is dropped.
pub(super) struct Tap {
    request: u64,
    notes: Notes,
    is_cut: AtomicBool,
}

impl Tap {
    pub fn new(request: u64, head: Head, notes: &Notes) -> Arc<Self> {
        notes.begin(request, head);
        Arc::new(Self { request, notes: notes.clone(), is_cut: AtomicBool::new(false) })
    }

    pub fn note(&self, note: Note) {
        if !self.is_cut.load(Ordering::Relaxed) {
            let is_behind = self.notes.is_behind();
            self.is_cut.store(is_behind, Ordering::Relaxed);
            self.notes.note(self.request, if is_behind { Note::Overflow } else { note });
        }
    }

    pub fn upload(self: &Arc<Self>, body: Incoming) -> Tapped<Incoming> {
        let broke = |error: hyper::Error| error.to_string();
        Tapped::new(body, self.clone(), Note::Upload, Note::Uploaded, broke)
    }

    pub fn download(self: Arc<Self>, body: reqwest::Body) -> Tapped<reqwest::Body> {
        Tapped::new(body, self, Note::Chunk, Note::Ended, describe)
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.note(Note::HungUp);
    }
}

pub(super) struct Tapped<B: Body> {
    body: B,
    /// Let go of at the body's end.
    tap: Option<Arc<Tap>>,
    piece: fn(Bytes) -> Note,
    end: fn(Result<(), String>) -> Note,
    describe: fn(B::Error) -> String,
    error: Option<String>,
}

impl<B: Body> Tapped<B> {
    fn new(
        body: B,
        tap: Arc<Tap>,
        piece: fn(Bytes) -> Note,
        end: fn(Result<(), String>) -> Note,
        describe: fn(B::Error) -> String,
    ) -> Self {
        let mut tapped = Self { body, tap: Some(tap), piece, end, describe, error: None };
        tapped.check_end();
        tapped
    }

    /// A body of known length is not polled again after its last byte.
    fn check_end(&mut self) {
        if self.body.is_end_stream() {
            self.finish(Ok(()));
        }
    }

    fn finish(&mut self, result: Result<(), String>) {
        if let Some(tap) = self.tap.take() {
            tap.note((self.end)(result));
        }
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Tapped<B> {
    type Data = Bytes;
    type Error = String;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, String>>> {
        if let Some(error) = self.error.take() {
            return Poll::Ready(Some(Err(error)));
        }
        match ready!(Pin::new(&mut self.body).poll_frame(cx)) {
            Some(Ok(frame)) => {
                if let (Some(tap), Some(data)) = (&self.tap, frame.data_ref()) {
                    tap.note((self.piece)(data.clone()));
                }
                self.check_end();
                Poll::Ready(Some(Ok(frame)))
            }
            // Hyper drops what it has buffered at an error, and writes it out at a pause.
            Some(Err(error)) => {
                let error = (self.describe)(error);
                self.finish(Err(error.clone()));
                self.error = Some(error);
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            None => {
                self.finish(Ok(()));
                Poll::Ready(None)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.error.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
