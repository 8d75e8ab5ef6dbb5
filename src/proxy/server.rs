//! Taking requests, and passing them on.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Request, Response, StatusCode, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use reqwest::{Body, Client};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::client::describe;
use super::exchange::{Head, Note};
use super::observer::Notes;
use super::route::{self, Route};
use super::tap::{Tap, Tapped};
use super::{Endpoint, ProxyEvent};

/// How long the upstream has to begin its answer. The body then has no limit.
const STREAM_PATIENCE: Duration = Duration::from_secs(30);
const UNARY_PATIENCE: Duration = Duration::from_secs(300);
/// The pause after a failed accept, whose cause, such as a lack of descriptors, tends to last.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
/// The headers that concern one connection only.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

type Answer = Response<Either<Tapped<Body>, Full<Bytes>>>;

pub(super) struct Server {
    route: Route,
    client: Client,
    hosts: [String; 2],
    notes: Notes,
    requests: AtomicU64,
}

impl Server {
    pub fn new(route: Route, client: Client, port: u16, notes: Notes) -> Arc<Self> {
        let hosts = ["127.0.0.1", "localhost"].map(|host| format!("{host}:{port}"));
        Arc::new(Self { route, client, hosts, notes, requests: AtomicU64::new(0) })
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener, mut stopped: oneshot::Receiver<()>) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                _ = &mut stopped => return connections.shutdown().await,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((connection, _)) => {
                        let _ = connection.set_nodelay(true);
                        let server = self.clone();
                        let service = service_fn(move |request| server.clone().answer(request));
                        let io = TokioIo::new(connection);
                        connections.spawn(http1::Builder::new().serve_connection(io, service));
                    }
                    Err(error) => {
                        let message = format!("the proxy cannot accept a connection: {error}");
                        self.notes.event(ProxyEvent::ServerError { message });
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Answer, Infallible> {
        let (method, path) = (request.method().to_string(), request.uri().path().to_owned());
        let (status, why) = match route::relative(request.uri()).map(str::to_owned) {
            _ if self.is_from_a_page(request.headers()) => {
                (StatusCode::FORBIDDEN, "web pages may not use this proxy")
            }
            _ if request.headers().contains_key(header::UPGRADE) => {
                self.notes.event(ProxyEvent::UpgradeRejected { path });
                return Ok(refusal(StatusCode::UPGRADE_REQUIRED, "this proxy takes no WebSocket"));
            }
            None => (StatusCode::NOT_FOUND, "this is not a path of the API"),
            Some(relative) => return Ok(self.forward(&relative, request).await),
        };
        self.notes.event(ProxyEvent::Rejected { method, path, status: status.as_u16() });
        Ok(refusal(status, why))
    }

    /// A browser marks its requests, and a page that has rebound its name to us still sends that name.
    fn is_from_a_page(&self, headers: &HeaderMap) -> bool {
        headers.contains_key(header::ORIGIN)
            || headers.contains_key("sec-fetch-site")
            || !headers
                .get(header::HOST)
                .is_some_and(|host| self.hosts.iter().any(|ours| host == ours))
    }

    async fn forward(&self, relative: &str, request: Request<Incoming>) -> Answer {
        let (request, body) = request.into_parts();
        let (endpoint, mut headers) = (Endpoint::of(relative), request.headers);
        let url = self.route.url(relative, request.uri.query(), &headers);
        let head = Head {
            endpoint,
            method: request.method.clone(),
            path: request.uri.path().into(),
            url: url.clone(),
            headers: headers.clone(),
        };
        let tap = Tap::new(self.requests.fetch_add(1, Ordering::Relaxed) + 1, head, &self.notes);
        keep_end_to_end(&mut headers);
        // A compressed answer could be neither read nor masked.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let body = Body::wrap(tap.upload(body));
        let sending = self.client.request(request.method, url).headers(headers).body(body).send();
        let patience =
            if endpoint == Endpoint::Responses { STREAM_PATIENCE } else { UNARY_PATIENCE };
        let why = match timeout(patience, sending).await {
            // Codex would follow it, to wherever it leads.
            Ok(Ok(response))
                if response.status().is_redirection()
                    && response.headers().contains_key(header::LOCATION) =>
            {
                format!(
                    "the upstream answered {}, and redirects are not followed",
                    response.status()
                )
            }
            Ok(Ok(response)) => {
                let (mut head, body) = Response::from(response).into_parts();
                keep_end_to_end(&mut head.headers);
                head.version = hyper::Version::HTTP_11;
                tap.note(Note::Response(head.status, head.headers.clone().into()));
                return Response::from_parts(head, Either::Left(tap.download(body)));
            }
            Ok(Err(error)) => format!("cannot reach the upstream: {}", describe(error)),
            Err(_) => format!("the upstream gave no answer in {} s", patience.as_secs()),
        };
        tap.note(Note::Unanswered(why.clone()));
        refusal(StatusCode::BAD_GATEWAY, &why)
    }
}

fn keep_end_to_end(headers: &mut HeaderMap) {
    let listed = headers.get(header::CONNECTION).cloned();
    let listed = listed.iter().flat_map(HeaderValue::to_str).flat_map(|names| names.split(','));
    listed.chain(HOP_BY_HOP).for_each(|name| drop(headers.remove(name.trim())));
}

/// An error in the API's own form, which Codex shows to its user.
fn refusal(status: StatusCode, message: &str) -> Answer {
    let body = serde_json::json!({"error": {"type": "proxy_error", "message": message}});
    let mut response = Response::new(Either::Right(body.to_string().into()));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
