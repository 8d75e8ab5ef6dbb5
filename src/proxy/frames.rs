//! The body of a response, as frames with no credential in them.

use std::num::NonZeroUsize;

use hyper::{HeaderMap, StatusCode, header};
use sse_core::{SseDecoder, SseEvent};

use super::observer::Report;
use crate::protocol::responses::{Failure, Frame, Place};
use crate::secrets::{PUBLIC, Secrets};
use crate::source::proxy::Step;

/// The largest frame that is read. One can hold a generated image.
const MAX_FRAME: NonZeroUsize = NonZeroUsize::new(64 << 20).unwrap();
/// How much of the body of an HTTP error is read.
const MAX_ERROR: usize = 64 << 10;

pub(super) struct Reader {
    flow: Option<u64>,
    body: Body,
    /// A delta that may end in the start of a credential, which a model writes in many pieces.
    withheld: Option<(Place, String)>,
    has_spelled: bool,
}

enum Body {
    Unread,
    Stream(Box<SseDecoder>),
    Error { status: u16, retry_after_ms: Option<u64>, start: Vec<u8> },
}

impl Reader {
    pub fn new(flow: Option<u64>) -> Self {
        Self { flow, body: Body::Unread, withheld: None, has_spelled: false }
    }

    /// Whether the bytes since the last call may hold pieces of a credential.
    pub fn take_spelled(&mut self) -> bool {
        let goes_on = self.has_spelled && self.withheld.is_some();
        std::mem::replace(&mut self.has_spelled, goes_on)
    }

    pub fn begin(&mut self, status: StatusCode, headers: &HeaderMap, report: &mut Report) {
        if !status.is_success() {
            let (status, retry_after_ms) = (status.as_u16(), retry_after(headers));
            self.body = Body::Error { status, retry_after_ms, start: Vec::new() };
        } else if headers.get(header::CONTENT_ENCODING).is_some_and(|it| it != "identity") {
            let why = "the upstream compressed its answer unasked, so the text will come whole";
            self.give_up("unsupported_encoding", why, report);
        } else {
            self.body = Body::Stream(SseDecoder::with_limit(MAX_FRAME).into());
        }
    }

    pub fn give_up(&mut self, error_type: &str, why: &str, report: &mut Report) {
        self.body = Body::Unread;
        report.frame(self.flow, Frame::malformed(error_type, why));
        report.step(self.flow, Step::Dropped);
    }

    pub fn read(&mut self, mut bytes: &[u8], secrets: &Secrets, report: &mut Report) {
        if let Body::Error { start, .. } = &mut self.body {
            start.extend(&bytes[..bytes.len().min(MAX_ERROR - start.len())]);
        }
        while let Body::Stream(decoder) = &mut self.body
            && let Some(event) = decoder.next(&mut bytes)
        {
            let frame = match event {
                Ok(SseEvent::Message(event)) => {
                    // The decoder would size the buffer of each later frame after a large one.
                    if event.data.len() > MAX_ERROR {
                        **decoder = SseDecoder::with_limit(MAX_FRAME);
                    }
                    match Frame::parse(&event.data) {
                        delta @ Some(Frame::Delta(..)) => delta,
                        frame => secrets
                            .masked(event.data.as_bytes())
                            .map_or(frame, |data| Frame::parse(&data)),
                    }
                }
                Ok(SseEvent::Retry(_)) => None,
                Err(_) => Some(Frame::malformed("frame_too_large", "a frame is over 64 MiB")),
            };
            frame.into_iter().for_each(|frame| self.pass(frame, secrets, report));
        }
    }

    pub fn end(mut self, step: Step, secrets: &Secrets, report: &mut Report) {
        self.release(secrets, report);
        if let Body::Error { status, retry_after_ms, start } = self.body {
            let body = secrets.masked(&start).map_or(start, String::into_bytes);
            let failure = Failure::of(&serde_json::from_slice(&body).unwrap_or_default());
            let retry_after_ms = retry_after_ms.or(failure.retry_after_ms);
            let failure = Failure { status: Some(status), retry_after_ms, ..failure };
            report.frame(self.flow, Frame::Failed(failure));
        }
        report.step(self.flow, step);
    }

    fn pass(&mut self, frame: Frame, secrets: &Secrets, report: &mut Report) {
        match (frame, &mut self.withheld) {
            (Frame::Delta(place, more), Some((at, text))) if place == *at => text.push_str(&more),
            (frame, _) => {
                self.release(secrets, report);
                match frame {
                    Frame::Delta(place, text) => self.withheld = Some((place, text)),
                    frame => report.frame(self.flow, frame),
                }
            }
        }
        match self.withheld.as_ref().map(|(_, text)| secrets.begun(text.as_bytes())) {
            Some(0) => self.release(secrets, report),
            begun => self.has_spelled |= begun > Some(PUBLIC),
        }
    }

    fn release(&mut self, secrets: &Secrets, report: &mut Report) {
        if let Some((place, text)) = self.withheld.take() {
            let masked = secrets.masked(text.as_bytes());
            self.has_spelled |= masked.is_some();
            report.frame(self.flow, Frame::Delta(place, masked.unwrap_or(text)));
        }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<u64> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name| text(name)?.parse::<f64>().ok().filter(|n| n.is_finite());
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(text("retry-after")?).ok()?.timestamp();
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = || number("retry-after").or_else(until_date).map(|seconds| seconds * 1e3);
    number("retry-after-ms").or_else(seconds).map(|ms| ms.round() as u64)
}
