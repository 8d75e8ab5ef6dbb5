//! The whole library over JSON-RPC 2.0, a message a line.

mod execs;
mod files;
mod hosted;
mod methods;
mod pages;
mod params;
mod rpc;
mod sessions;
mod wire;

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, Abortable, join_all};
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use methods::schema;
pub use wire::MAX_MESSAGE_BYTES;

use crate::lock;
use execs::Execs;
use rpc::{Fault, Incoming, Request};
use sessions::Sessions;
use wire::Outbox;

const GRACE: Duration = Duration::from_secs(5);

struct Server {
    outbox: Outbox,
    sessions: Sessions,
    execs: Execs,
    pages: pages::Pages,
    /// The calls under way, by the JSON of their ids.
    calls: Mutex<HashMap<String, AbortHandle>>,
}

/// What a method is called with.
#[derive(Clone)]
struct Call {
    server: Arc<Server>,
    /// Closes once the response is on its way. A new session's events wait for that.
    replied: watch::Receiver<()>,
}

/// Serves until `input` closes or `shutdown` resolves, then stops every session and returns.
///
/// After `shutdown` it waits five seconds at most, for a client that has stopped reading or a call
/// that is stuck.
pub async fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    shutdown: impl Future,
) -> io::Result<()> {
    let shutdown = shutdown.map(drop).shared();
    tokio::select! {
        served = serve_to_the_end(input, output, shutdown.clone()) => served,
        () = shutdown.then(|()| tokio::time::sleep(GRACE)) => Ok(()),
    }
}

async fn serve_to_the_end(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    shutdown: impl Future,
) -> io::Result<()> {
    let mut lines = wire::read(input)?;
    let (outbox, written) = wire::write(output)?;
    let server = Arc::new(Server {
        outbox,
        sessions: Sessions::default(),
        execs: Execs::default(),
        pages: Default::default(),
        calls: Mutex::default(),
    });
    let mut tasks = JoinSet::new();
    let serving = async {
        while let Some(line) = lines.recv().await {
            let incoming = Incoming::parse(line);
            // Terminal output must keep its order, even when it has to wait.
            let in_order = incoming
                .requests
                .iter()
                .flatten()
                .all(|request| request.method == "session.output");
            let mut reply = Box::pin(server.clone().reply(incoming));
            if in_order {
                reply.await;
            } else if (&mut reply).now_or_never().is_none() {
                // That first poll has put the call in line behind those before it.
                tasks.spawn(reply);
            }
            while tasks.try_join_next().is_some() {}
        }
    };
    tokio::select! {
        () = serving => {}
        _ = shutdown => {}
        () = server.outbox.closed() => {}
    }
    // A call under way may be opening a session, or waiting for one to end.
    loop {
        tokio::join!(server.sessions.stop_all(), server.execs.cancel_all());
        if tasks.join_next().await.is_none() {
            break;
        }
    }
    drop(server);
    written.await.unwrap_or(Ok(()))
}

impl Server {
    async fn reply(self: Arc<Self>, Incoming { requests, is_batch }: Incoming) {
        let (_replying, replied) = watch::channel(());
        let call = Call { server: self.clone(), replied };
        let responses = join_all(requests.into_iter().map(async |request| match request {
            Ok(request) => self.run(call.clone(), request).await,
            Err((id, fault)) => Some(rpc::response(&id, Err(fault))),
        }));
        let responses: Vec<String> = responses.await.into_iter().flatten().collect();
        match (is_batch, responses.join(",")) {
            _ if responses.is_empty() => {}
            (true, responses) => self.outbox.send(format!("[{responses}]")).await,
            (false, response) => self.outbox.send(response).await,
        }
    }

    /// A notification has no response, and cannot be cancelled.
    async fn run(&self, call: Call, Request { id, method, params }: Request) -> Option<String> {
        let running =
            std::panic::AssertUnwindSafe(methods::dispatch(call, &method, params)).catch_unwind();
        let running = running
            .map(|result| result.unwrap_or_else(|_| Err(Fault::internal("the call panicked"))));
        let Some(id) = id else {
            return running
                .await
                .inspect_err(|_| tracing::debug!(method, "a notification failed"))
                .ok()
                .and(None);
        };
        let (handle, registration) = AbortHandle::new_pair();
        lock(&self.calls).insert(id.to_string(), handle);
        let result = Abortable::new(running, registration).await;
        lock(&self.calls).remove(&id.to_string());
        Some(rpc::response(&id, result.unwrap_or_else(|_| Err(Fault::cancelled()))))
    }

    fn cancel(&self, id: &Value) {
        lock(&self.calls).get(&id.to_string()).inspect(|call| call.abort());
    }
}
