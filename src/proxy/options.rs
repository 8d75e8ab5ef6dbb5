//! How a proxy is set up.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{AuthMode, ProxyEvent};
use crate::engine::Input;
use crate::history::CodexHome;

type Listener = dyn Fn(&ProxyEvent) + Send + Sync;

/// How a proxy is set up. By default it sends where Codex would have sent, and reports nothing.
#[derive(Clone, Default)]
#[must_use]
pub struct ProxyOptions {
    pub(super) upstream: Option<String>,
    pub(super) auth_mode: Option<AuthMode>,
    pub(super) events_file: Option<PathBuf>,
    pub(super) listener: Option<Arc<Listener>>,
    home: Option<CodexHome>,
    pub(super) args: Vec<OsString>,
    pub(super) env: Vec<(OsString, OsString)>,
    /// The engine of the session that runs it.
    pub(crate) engine: Option<Arc<dyn Fn(Input) + Send + Sync>>,
}

impl ProxyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The base URL to send to, in place of the configured one or the login's default.
    pub fn upstream(mut self, url: impl Into<String>) -> Self {
        self.upstream = Some(url.into());
        self
    }

    /// The login whose default upstream to use, in place of the one that each request shows.
    pub fn auth_mode(mut self, mode: AuthMode) -> Self {
        self.auth_mode = Some(mode);
        self
    }

    /// Appends each event to this file as a line of JSON. Only its owner can read it.
    pub fn events_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.events_file = Some(file.into());
        self
    }

    /// Calls this with each event, in order, on a thread that no request waits for.
    pub fn on_event(mut self, listener: impl Fn(&ProxyEvent) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Codex's home, in place of `$CODEX_HOME` or `~/.codex`.
    pub fn home(mut self, home: CodexHome) -> Self {
        self.home = Some(home);
        self
    }

    /// The arguments that Codex will have, whose `-c` and `--profile` can change the upstream.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// A variable, such as `HTTPS_PROXY`, to go by in place of this process's own.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub(super) fn codex_home(&self) -> CodexHome {
        let given = || self.var("CODEX_HOME").map(CodexHome::new);
        self.home.clone().or_else(given).unwrap_or_else(CodexHome::from_env)
    }

    /// The value of a variable in upper case, or else in lower case. An empty one counts as unset.
    pub(crate) fn var(&self, name: &str) -> Option<String> {
        [name.into(), name.to_lowercase()].into_iter().find_map(|name: String| {
            let given = self.env.iter().rfind(|(given, _)| *given == *name);
            let value = given.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name));
            value?.into_string().ok().filter(|value| !value.is_empty())
        })
    }
}

/// Leaves out all that may hold credentials.
impl fmt::Debug for ProxyOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProxyOptions")
            .field("events_file", &self.events_file)
            .finish_non_exhaustive()
    }
}
