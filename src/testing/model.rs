//! A Responses API on loopback that answers by a script.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use hyper::{Response, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::reply::{Reply, Step, next_id};
use crate::protocol::rollout::{ResponseItem, join_text};
use crate::{lock, platform};

type Script = dyn Fn(&Request) -> Reply + Send + Sync;
type Body = UnsyncBoxBody<Bytes, Infallible>;

/// A request of a turn. Those for a title or a compaction are answered without the script.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// The user's latest message, or a subagent's task.
    pub prompt: String,
    /// What the last tool gave back, if one has run since.
    pub tool_output: Option<String>,
    /// The path of the URL.
    pub path: String,
    /// The headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    pub body: Value,
}

/// The model's side of a session. It runs on a thread of its own until it is dropped.
pub struct ScriptedModel {
    address: SocketAddr,
    server: Arc<Server>,
    _running: oneshot::Sender<()>,
}

struct Server {
    script: Box<Script>,
    prompts: Mutex<Vec<String>>,
}

impl ScriptedModel {
    /// A model that does what each prompt says: see [`Reply::for_prompt`].
    pub fn start() -> io::Result<Self> {
        Self::with(Reply::for_prompt)
    }

    /// A model that answers by a function.
    pub fn with(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let server = Arc::new(Server { script: Box::new(script), prompts: Mutex::default() });
        let (running, dropped) = oneshot::channel();
        let serving = server.clone();
        platform::thread("scripted-model", move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.expect("a runtime for the scripted model");
            runtime.spawn(serving.serve(listener));
            let _ = runtime.block_on(dropped);
        })?;
        Ok(Self { address, server, _running: running })
    }

    /// The value for Codex's `openai_base_url`.
    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The prompts that it has been asked to answer, in order. A retry repeats one.
    pub fn prompts(&self) -> Vec<String> {
        lock(&self.server.prompts).clone()
    }
}

impl std::fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ScriptedModel").field("address", &self.address).finish_non_exhaustive()
    }
}

impl Server {
    async fn serve(self: Arc<Self>, listener: std::net::TcpListener) -> io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (connection, _) = listener.accept().await?;
            connection.set_nodelay(true)?;
            let server = self.clone();
            let service = service_fn(move |request| server.clone().respond(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(connection), service));
        }
    }

    async fn respond(
        self: Arc<Self>,
        request: hyper::Request<Incoming>,
    ) -> hyper::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        if head.method != hyper::Method::POST || !head.uri.path().ends_with("/responses") {
            // A refused WebSocket makes Codex fall back to plain requests at once.
            return Ok(whole(
                if head.headers.contains_key("upgrade") { 426 } else { 404 },
                &json!({}),
            ));
        }
        let body = body.collect().await?.to_bytes();
        let body = match head.headers.contains_key("content-encoding") {
            true => zstd::decode_all(&body[..]).unwrap_or_default().into(),
            false => body,
        };
        let mut request = Request::of(serde_json::from_slice(&body).unwrap_or_default());
        request.path = head.uri.path().into();
        request.headers = head
            .headers
            .iter()
            .map(|(k, v)| (k.to_string(), v.to_str().unwrap_or_default().into()))
            .collect();
        let reply = self.reply(&request);
        Ok(reply
            .refusal
            .as_ref()
            .map(|(status, body)| whole(*status, body))
            .unwrap_or_else(|| streamed(reply.steps)))
    }

    fn reply(&self, request: &Request) -> Reply {
        let last = request.body["input"].as_array().and_then(|input| input.last());
        if request.body["text"]["format"].is_object() {
            return Reply::new().say(r#"{"title":"Scripted title"}"#);
        }
        if last.is_some_and(|item| item["type"] == "compaction_trigger") {
            let item = json!({"type": "compaction", "encrypted_content": "scripted"});
            return Reply::new().event(
                json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
            );
        }
        if request.tool_output.is_none() {
            lock(&self.prompts).push(request.prompt.clone());
        }
        (self.script)(request)
    }
}

impl Request {
    fn of(body: Value) -> Self {
        let mut request = Self::default();
        for item in body["input"].as_array().into_iter().flatten().rev() {
            let task = item["content"][1]["encrypted_content"]
                .as_str()
                .filter(|_| item["type"] == "agent_message");
            let prompt = match serde::Deserialize::deserialize(item) {
                Ok(
                    ResponseItem::FunctionCallOutput { output, .. }
                    | ResponseItem::CustomToolCallOutput { output, .. },
                ) => {
                    request.tool_output.get_or_insert_with(|| output.text());
                    None
                }
                Ok(ResponseItem::Message(message))
                    if message.role == "user" && !message.is_injected() =>
                {
                    Some(join_text(&message.content, ""))
                }
                _ => task.map(Into::into),
            };
            if let Some(prompt) = prompt {
                request.prompt = prompt;
                break;
            }
        }
        Self { body, ..request }
    }
}

fn response(status: u16, content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = status.try_into().unwrap_or(hyper::StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert("content-type", hyper::header::HeaderValue::from_static(content_type));
    response
}

fn whole(status: u16, body: &Value) -> Response<Body> {
    response(status, "application/json", Full::from(body.to_string()).boxed_unsync())
}

fn streamed(steps: Vec<Step>) -> Response<Body> {
    let id = format!("resp_{}", next_id());
    let usage = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 20},
        "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 2}, "total_tokens": 110,
    });
    let created = Step::Event(json!({"type": "response.created", "response": {"id": id}}));
    let completed =
        Step::Event(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    let steps = [created]
        .into_iter()
        .chain(steps)
        .chain([completed])
        .take_while(|step| !matches!(step, Step::End));
    let frames = stream::iter(steps).filter_map(|step| async move {
        match step {
            Step::Event(event) => {
                let frame = format!(
                    "event: {}\ndata: {event}\n\n",
                    event["type"].as_str().unwrap_or_default()
                );
                return Some(Ok(Frame::data(frame.into())));
            }
            Step::Pause(pause) if !pause.is_zero() => tokio::time::sleep(pause).await,
            Step::Wait(gate) => gate.opened().await,
            _ => {}
        }
        None
    });
    response(200, "text/event-stream", BodyExt::boxed_unsync(StreamBody::new(frames)))
}
