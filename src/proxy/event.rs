//! What a proxy reports.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};

/// One step of the traffic. The events of one request share a `request_id`, `req-N`. No `path` or
/// `upstream` has its query, and the login's credentials are masked everywhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes the fields whose names do not")]
pub enum ProxyEvent {
    /// A request of `bytes` bytes was passed on. `headers` has only those that are known to be
    /// harmless. `body` is decompressed, and left out if it is over 2 MiB.
    Request {
        request_id: String,
        endpoint: Endpoint,
        method: String,
        path: String,
        upstream: String,
        bytes: usize,
        headers: BTreeMap<String, String>,
        #[serde(rename = "body_b64", skip_serializing_if = "Option::is_none")]
        #[serde(serialize_with = "base64")]
        body: Option<Vec<u8>>,
        #[serde(rename = "request_shape", skip_serializing_if = "Option::is_none")]
        shape: Option<RequestShape>,
    },
    /// The upstream's headers came.
    Response { request_id: String, path: String, status: u16 },
    /// `size` bytes of the upstream's body came.
    ResponseChunk {
        request_id: String,
        path: String,
        size: usize,
        #[serde(serialize_with = "buffer")]
        chunk: Vec<u8>,
    },
    /// The body ended after `bytes` bytes. It is `cancelled` if the client hung up first, as Codex
    /// may once it has a whole response.
    ResponseEnd { request_id: String, path: String, bytes: usize, cancelled: bool },
    /// The body broke off, or the events fell so far behind that the rest is not reported.
    ResponseError { request_id: String, path: String, message: String },
    /// The upstream gave no answer that could be passed on, so the client got a 502.
    UpstreamError { request_id: String, endpoint: Endpoint, path: String, message: String },
    /// The client hung up before there was an answer.
    RequestError { request_id: String, endpoint: Endpoint, path: String, message: String },
    /// A WebSocket was refused with 426, which makes Codex use plain requests.
    UpgradeRejected { path: String },
    /// A request was refused: with 404 for its path, or with 403 for coming from a web page.
    Rejected { method: String, path: String, status: u16 },
    /// A connection could not be accepted, or the events file could not be written.
    ServerError { message: String },
}

/// What a request is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Endpoint {
    /// A streamed response.
    Responses,
    /// A compaction of the conversation.
    #[serde(rename = "responses/compact")]
    Compact,
    /// A summary for Codex's memories.
    #[serde(rename = "memories/trace_summarize")]
    Memories,
    /// A voice call.
    #[serde(rename = "realtime/calls")]
    Realtime,
    /// The list of models.
    Models,
    /// Anything else.
    Unknown,
}

impl Endpoint {
    pub(super) fn of(relative: &str) -> Self {
        match relative {
            "responses" => Self::Responses,
            "responses/compact" => Self::Compact,
            "memories/trace_summarize" => Self::Memories,
            "realtime/calls" => Self::Realtime,
            "models" => Self::Models,
            _ => Self::Unknown,
        }
    }
}

/// The outline of a request's body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestShape {
    /// The model that it asks.
    pub model: String,
    /// How many items of conversation it holds.
    pub input_items: usize,
    /// How many tools its `tools` field offers.
    pub tools: usize,
}

impl RequestShape {
    pub(super) fn of(body: &[u8]) -> Option<Self> {
        let body: serde_json::Value = serde_json::from_slice(body).ok()?;
        let count = |field: &str| body[field].as_array().map_or(0, Vec::len);
        let model = body["model"].as_str()?.into();
        Some(Self { model, input_items: count("input"), tools: count("tools") })
    }
}

fn base64<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    bytes.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)).serialize(serializer)
}

fn buffer<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([("_buffer_b64", BASE64_STANDARD.encode(bytes))])
}
