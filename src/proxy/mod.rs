//! A loopback server that passes Codex's requests on to the Responses API, and listens in.
//!
//! A session runs one for itself when its source is [`Source::Proxy`](crate::event::Source::Proxy).
//! On its own, it reports the raw traffic of any Codex that is pointed at it:
//!
//! ```no_run
//! use codex_headless::proxy::{ProxyOptions, ResponsesProxy};
//!
//! # async fn example() -> Result<(), codex_headless::Error> {
//! let proxy = ResponsesProxy::start(ProxyOptions::new().on_event(|event| println!("{event:?}"))).await?;
//! println!("codex -c '{}'", proxy.info().config_override);
//! proxy.stop().await;
//! # Ok(()) }
//! ```

mod client;
mod config;
mod event;
mod exchange;
mod frames;
mod observer;
mod options;
mod route;
mod server;
mod tap;

use std::net::Ipv4Addr;

use serde::Serialize;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub use event::{Endpoint, ProxyEvent, RequestShape};
pub use options::ProxyOptions;
pub use route::AuthMode;

use crate::Error;
use config::Provider;
use observer::Notes;
use route::Route;
use server::Server;

/// Where a proxy listens, and where it sends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProxyInfo {
    /// The base URL to give Codex.
    pub proxy_base_url: String,
    /// The value for Codex's `-c` that gives it that URL, for the provider in use.
    pub config_override: String,
    /// The upstream, without any query or user. If it is a default, each request's own login decides.
    pub upstream_base_url: String,
    /// The login, as far as it is known at the start.
    pub auth_mode: AuthMode,
}

/// A running proxy. It stops when it is dropped.
#[derive(Debug)]
pub struct ResponsesProxy {
    info: ProxyInfo,
    notes: Notes,
    running: oneshot::Sender<()>,
    server: JoinHandle<()>,
    /// Where the override goes among Codex's arguments.
    pub(crate) override_at: Option<usize>,
}

impl ResponsesProxy {
    /// Starts to listen on a free port of 127.0.0.1. It sends nothing until it gets a request.
    pub async fn start(options: ProxyOptions) -> Result<Self, Error> {
        let provider = Provider::of(&options)?;
        let route = Route::new(&options, provider.base_url.as_deref())?;
        let client = client::build(&options, route.is_secure())?;
        let listening = async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listening.await.map_err(Error::io("listen on 127.0.0.1"))?;
        let proxy_base_url = format!("http://{address}{}", route.local_base());
        let info = ProxyInfo {
            config_override: format!("{}=\"{proxy_base_url}\"", provider.key),
            proxy_base_url,
            upstream_base_url: route::shown(route.base(&Default::default())),
            auth_mode: route.auth_mode(),
        };
        let notes = observer::start(options)?;
        let (running, stopped) = oneshot::channel();
        let server = Server::new(route, client, address.port(), notes.clone());
        let server = tokio::spawn(server.serve(listener, stopped));
        Ok(Self { info, notes, running, server, override_at: provider.after_overrides })
    }

    /// Where it listens, and where it sends.
    pub fn info(&self) -> &ProxyInfo {
        &self.info
    }

    /// Closes the port and every connection at once, then waits for the last events to be delivered.
    pub async fn stop(self) {
        drop(self.running);
        let _ = self.server.await;
        self.notes.caught_up().await;
    }

    /// Waits until all that Codex has been sent so far is reported.
    pub(crate) async fn caught_up(&self) {
        self.notes.caught_up().await;
    }
}
