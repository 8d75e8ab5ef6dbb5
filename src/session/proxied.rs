//! Putting the proxy between a session's Codex and its upstream.

use std::path::PathBuf;
use std::sync::Arc;

use super::core::Shared;
use super::{Launch, Options};
use crate::Error;
use crate::event::Source;
use crate::proxy::{ProxyOptions, ResponsesProxy};

/// The proxy's settings. Each makes [`Source::Proxy`] the source, unless one has been chosen.
impl Options {
    /// The base URL that the proxy sends to, in place of the one that Codex would have used.
    pub fn upstream(self, url: impl Into<String>) -> Self {
        self.with_proxy(|proxy| proxy.upstream(url))
    }

    /// Appends the proxy's [events](crate::proxy::ProxyEvent) to a file that only its owner can read.
    pub fn proxy_events(self, file: impl Into<PathBuf>) -> Self {
        self.with_proxy(|proxy| proxy.events_file(file))
    }

    fn with_proxy(mut self, set: impl FnOnce(ProxyOptions) -> ProxyOptions) -> Self {
        self.proxy = Some(set(self.proxy.unwrap_or_default()));
        self.source.get_or_insert(Source::Proxy);
        self
    }
}

/// An upstream that was left unused would send the conversation somewhere else.
pub(super) fn check(options: &Options, source: Source) -> Result<(), Error> {
    match options.proxy.is_some() && source != Source::Proxy {
        true => Err(Error::BadOption(
            "an upstream or a proxy events file needs the source `proxy`".into(),
        )),
        false => Ok(()),
    }
}

/// `launch` is otherwise complete, and ends with the user's own arguments.
pub(super) async fn start(
    shared: &Arc<Shared>,
    launch: &mut Launch,
) -> Result<ResponsesProxy, Error> {
    let options = &shared.options;
    let proxy = options.proxy.clone().unwrap_or_default();
    let proxy = proxy.home(options.codex_home()).args(&options.args);
    let mut proxy = options.env.iter().fold(proxy, |proxy, (name, value)| proxy.env(name, value));
    let engine = shared.clone();
    proxy.engine = Some(Arc::new(move |input| engine.input(input)));

    // Codex would send even a request for loopback, with its login, to a proxy of the network's.
    if ["HTTP_PROXY", "ALL_PROXY"].iter().any(|name| proxy.var(name).is_some()) {
        let hosts = match proxy.var("NO_PROXY") {
            Some(hosts) if hosts.split(',').any(|host| host.trim() == "127.0.0.1") => hosts,
            Some(hosts) => hosts + ",127.0.0.1",
            None => "127.0.0.1".into(),
        };
        launch.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), (&hosts).into())));
    }
    let proxy = ResponsesProxy::start(proxy).await?;
    // The last `-c` wins, and on Codex 0.144 any after a subcommand voids those before it.
    let at = launch.args.len() - options.args.len() + proxy.override_at.unwrap_or(0);
    launch.args.splice(at..at, ["-c".into(), (&proxy.info().config_override).into()]);
    Ok(proxy)
}
