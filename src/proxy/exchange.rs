//! One request and its answer, as the observer hears of them.

use std::io::Read;

use bytes::Bytes;
use hyper::{HeaderMap, Method, StatusCode, header};
use reqwest::Url;

use super::frames::Reader;
use super::observer::Report;
use super::{Endpoint, ProxyEvent, RequestShape, route};
use crate::protocol::responses::Metadata;
use crate::secrets::Secrets;
use crate::source::proxy::Step;

/// The largest request body that an event holds.
const MAX_BODY: usize = 2 << 20;
const METADATA: &str = "x-codex-turn-metadata";
/// The request headers that an event holds.
const SHOWN: [&str; 14] = [
    "accept",
    "content-encoding",
    "content-length",
    "content-type",
    "openai-beta",
    "originator",
    "session-id",
    "thread-id",
    "user-agent",
    "version",
    "x-client-request-id",
    "x-codex-parent-thread-id",
    "x-openai-subagent",
    METADATA,
];
/// What the name of a header or of a query parameter has in it if its value is a credential.
const SECRET_NAMES: [&str; 6] = ["auth", "key", "token", "secret", "cookie", "sig"];

pub(super) struct Head {
    pub endpoint: Endpoint,
    pub method: Method,
    pub path: String,
    pub url: Url,
    pub headers: HeaderMap,
}

pub(super) enum Note {
    Upload(Bytes),
    Uploaded(Result<(), String>),
    Response(StatusCode, Box<HeaderMap>),
    Chunk(Bytes),
    Ended(Result<(), String>),
    /// The upstream gave no answer that could be passed on.
    Unanswered(String),
    HungUp,
    Overflow,
}

pub(super) struct Exchange {
    number: u64,
    head: Head,
    secrets: Secrets,
    /// The size of the request and its start, until it is reported.
    upload: Option<(usize, Vec<u8>)>,
    /// The size of the response, once it has begun.
    received: Option<usize>,
    /// Bytes of the response that may end in the start of a credential.
    withheld: Vec<u8>,
    /// Set for a model's response, if it belongs to a turn or its chunks are reported.
    reader: Option<Reader>,
}

impl Head {
    /// What this request carries, which covers a login that is in a keyring.
    fn credentials(&self) -> impl Iterator<Item = String> {
        let headers = self.headers.iter().filter_map(|(name, value)| {
            Some((name.as_str().into(), value.to_str().ok()?.rsplit(' ').next()?.into()))
        });
        let named = headers.chain(self.url.query_pairs());
        let secret = named.filter(|(name, _)| {
            SECRET_NAMES.iter().any(|secret| name.to_lowercase().contains(secret))
        });
        secret.map(|(_, value)| value.into_owned()).chain(self.url.password().map(Into::into))
    }
}

impl Exchange {
    pub fn new(number: u64, head: Head, mut login: Vec<String>, report: &mut Report) -> Self {
        login.extend(head.credentials());
        let mut reader = None;
        if head.endpoint == Endpoint::Responses {
            let header = head.headers.get(METADATA).map_or(&[][..], |value| value.as_bytes());
            let metadata: Metadata = serde_json::from_slice(header).unwrap_or_default();
            let flow = report.wants_flows().then_some(number);
            let turn = flow.filter(|_| metadata.turn().is_ok());
            reader = (turn.is_some() || report.wants_events()).then(|| Reader::new(turn));
            report.step(flow, Step::Began(metadata));
        }
        let upload = report.wants_events().then(Default::default);
        let secrets = Secrets::new(login);
        Self { number, head, secrets, upload, received: None, withheld: Vec::new(), reader }
    }

    /// Whether the exchange is over.
    pub fn take(&mut self, note: Note, report: &mut Report) -> bool {
        if !matches!(note, Note::Upload(_)) {
            self.report_request(matches!(note, Note::Uploaded(Ok(()))), report);
        }
        match &note {
            Note::Upload(bytes) => {
                if let Some((size, start)) = &mut self.upload {
                    *size += bytes.len();
                    start.extend(&bytes[..bytes.len().min(MAX_BODY - start.len())]);
                }
            }
            Note::Uploaded(Ok(())) => {}
            Note::Response(status, headers) => {
                self.received = Some(0);
                let (request_id, path) = self.names();
                report.event(ProxyEvent::Response { request_id, path, status: status.as_u16() });
                self.reader.iter_mut().for_each(|reader| reader.begin(*status, headers, report));
            }
            Note::Chunk(bytes) => {
                self.received = self.received.map(|size| size + bytes.len());
                self.reader.iter_mut().for_each(|reader| reader.read(bytes, &self.secrets, report));
                if report.wants_events() {
                    self.withheld.extend_from_slice(bytes);
                    if self.secrets.begun(&self.withheld) == 0 {
                        self.report_chunk(report);
                    }
                }
            }
            // An upstream may answer without reading the whole request.
            Note::Uploaded(Err(_)) if self.received.is_some() => {}
            _ => {
                self.end(note, report);
                return true;
            }
        }
        false
    }

    fn end(&mut self, note: Note, report: &mut Report) {
        self.report_chunk(report);
        let ((request_id, path), endpoint) = (self.names(), self.head.endpoint);
        let (event, step) = match (note, self.received) {
            (Note::Ended(Ok(())), bytes) => (
                ProxyEvent::ResponseEnd {
                    request_id,
                    path,
                    bytes: bytes.unwrap_or(0),
                    cancelled: false,
                },
                Step::Broke("the stream closed before the response was complete".into()),
            ),
            (Note::Ended(Err(why)), _) => {
                let message = self.text(&why);
                (
                    ProxyEvent::ResponseError { request_id, path, message: message.clone() },
                    Step::Broke(message),
                )
            }
            (Note::Unanswered(why), _) => {
                let message = self.text(&why);
                let step = Step::Broke(message.clone());
                (ProxyEvent::UpstreamError { request_id, endpoint, path, message }, step)
            }
            (Note::Overflow, _) => {
                let message = "the events fell too far behind, so the rest is not reported";
                self.reader
                    .iter_mut()
                    .for_each(|reader| reader.give_up("overflow", message, report));
                (
                    ProxyEvent::ResponseError { request_id, path, message: message.into() },
                    Step::Dropped,
                )
            }
            (_, Some(bytes)) => (
                ProxyEvent::ResponseEnd { request_id, path, bytes, cancelled: true },
                Step::Dropped,
            ),
            (_, None) => {
                let message = "the client hung up before there was an answer".into();
                (ProxyEvent::RequestError { request_id, endpoint, path, message }, Step::Dropped)
            }
        };
        report.event(event);
        if let Some(reader) = self.reader.take() {
            reader.end(step, &self.secrets, report);
        }
    }

    fn report_request(&mut self, is_whole: bool, report: &mut Report) {
        let Some((bytes, start)) = self.upload.take() else { return };
        let Head { endpoint, method, url, headers, .. } = &self.head;
        let body = Some(start).filter(|start| is_whole && bytes > 0 && start.len() == bytes);
        let body = body.and_then(|body| decompressed(body, headers)).map(|body| self.bytes(body));
        let shown = |name: &str| Some((name.into(), self.text(headers.get(name)?.to_str().ok()?)));
        let (request_id, path) = self.names();
        report.event(ProxyEvent::Request {
            request_id,
            endpoint: *endpoint,
            method: method.to_string(),
            path,
            upstream: self.text(&route::shown(url.clone())),
            bytes,
            headers: SHOWN.into_iter().filter_map(shown).collect(),
            shape: body.as_deref().and_then(RequestShape::of),
            body,
        });
    }

    fn report_chunk(&mut self, report: &mut Report) {
        let mut chunk = std::mem::take(&mut self.withheld);
        if self.reader.as_mut().is_some_and(Reader::take_spelled) {
            self.secrets.blot_words(&mut chunk);
        }
        if !chunk.is_empty() {
            let ((request_id, path), size) = (self.names(), chunk.len());
            report.event(ProxyEvent::ResponseChunk {
                request_id,
                path,
                size,
                chunk: self.bytes(chunk),
            });
        }
    }

    fn names(&self) -> (String, String) {
        (format!("req-{}", self.number), self.text(&self.head.path))
    }

    fn text(&self, text: &str) -> String {
        self.secrets.masked(text.as_bytes()).unwrap_or_else(|| text.into())
    }

    fn bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        self.secrets.blot(&mut bytes);
        bytes
    }
}

/// A body that cannot be read cannot be masked, and so is left out.
fn decompressed(body: Vec<u8>, headers: &HeaderMap) -> Option<Vec<u8>> {
    let Some(encoding) = headers.get(header::CONTENT_ENCODING) else { return Some(body) };
    let decoder = zstd::Decoder::new(&body[..]).ok().filter(|_| encoding == "zstd")?;
    let mut plain = Vec::new();
    decoder.take(MAX_BODY as u64 + 1).read_to_end(&mut plain).ok()?;
    (plain.len() <= MAX_BODY).then_some(plain)
}
