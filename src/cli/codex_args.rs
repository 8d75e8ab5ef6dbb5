//! The flags that say which Codex to run, where, and how.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use codex_headless::Options;
use codex_headless::event::Source;
use codex_headless::history::CodexHome;
use codex_headless::policy::Policy;

use super::Failure;

/// For every command that starts Codex.
#[derive(Args)]
pub struct CodexArgs {
    /// The Codex program [default: codex on the PATH]
    #[arg(long, value_name = "PATH")]
    pub codex: Option<PathBuf>,
    /// The folder to work in
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub dir: PathBuf,
    /// Go on with a past thread: its id, a unique start of it, its file, or `last`
    #[arg(long, value_name = "ID")]
    pub resume: Option<String>,
    /// Arguments for Codex itself
    #[arg(last = true, value_name = "CODEX_ARGS")]
    pub args: Vec<OsString>,
}

impl CodexArgs {
    pub fn options(&self) -> Result<Options, Failure> {
        let mut options = Options::new(&self.dir).args(&self.args);
        if let Some(codex) = &self.codex {
            options = options.codex(codex);
        }
        if let Some(name) = &self.resume {
            let file =
                CodexHome::from_env().resolve(name, Some(&self.dir)).map_err(Failure::bad_input)?;
            options = options.resume(file.thread_id);
        }
        Ok(options)
    }
}

/// For the commands that start the TUI.
#[derive(Args)]
pub struct SessionArgs {
    #[command(flatten)]
    pub codex: CodexArgs,
    /// Accept the trust dialog. Codex remembers that, and lets the folder's settings run code
    #[arg(long)]
    pub trust: bool,
    /// Answer approvals by this policy file
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Where live text comes from [default: link where Codex allows it, else rollout]
    #[arg(long)]
    pub source: Option<SourceArg>,
    /// The base URL that the proxy sends to [default: the one that Codex would use]
    #[arg(long, value_name = "URL")]
    pub upstream: Option<String>,
    /// Append the proxy's raw traffic to this file
    #[arg(long, value_name = "FILE")]
    pub proxy_events: Option<PathBuf>,
    /// Record the session in this file, for `replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SourceArg {
    Link,
    Proxy,
    Rollout,
}

impl From<SourceArg> for Source {
    fn from(source: SourceArg) -> Self {
        match source {
            SourceArg::Link => Self::Link,
            SourceArg::Proxy => Self::Proxy,
            SourceArg::Rollout => Self::Rollout,
        }
    }
}

impl SessionArgs {
    pub fn options(&self) -> Result<Options, Failure> {
        let mut options = self.codex.options()?.trust(self.trust);
        if let Some(file) = &self.policy {
            options = options.policy(Policy::load(file).map_err(Failure::bad_input)?);
        }
        if let Some(source) = self.source {
            options = options.source(source.into());
        }
        if let Some(url) = &self.upstream {
            options = options.upstream(url);
        }
        if let Some(file) = &self.proxy_events {
            options = options.proxy_events(file);
        }
        if let Some(file) = &self.record {
            options = options.record(file);
        }
        Ok(options)
    }
}
