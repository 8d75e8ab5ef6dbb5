//! Preparing Codex's command line, and the source that goes with it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::core::Shared;
use super::warm_up::warm_up;
use super::{Program, link_fit};
use crate::Error;
use crate::engine::Input;
use crate::event::Source;
use crate::link::Link;
use crate::tui::Title;

/// The command that a host runs in its own PTY.
#[derive(Clone)]
#[non_exhaustive]
pub struct Launch {
    /// The program.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// The variables to add to its environment.
    pub env: Vec<(OsString, OsString)>,
    /// Its folder.
    pub cwd: PathBuf,
}

/// Leaves out the arguments and the environment, which may hold credentials.
impl std::fmt::Debug for Launch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Launch").field("program", &self.program).finish_non_exhaustive()
    }
}

/// What Codex talks to on our side. It must last as long as Codex does.
#[derive(Debug, Default)]
pub(super) struct Backend {
    pub link: Option<Link>,
    #[cfg(feature = "proxy")]
    pub proxy: Option<crate::proxy::ResponsesProxy>,
}

impl Backend {
    /// Waits until the engine has all that the proxy has passed to Codex. Codex records a thing only
    /// after it has been sent it, so a rollout line that waits for this overtakes no frame.
    pub async fn caught_up(&self) {
        #[cfg(feature = "proxy")]
        if let Some(proxy) = &self.proxy {
            proxy.caught_up().await;
        }
    }
}

/// Starts the engine and the backend.
pub(super) async fn prepare(shared: &Arc<Shared>) -> Result<(Launch, Backend), Error> {
    let options = &shared.options;
    let program = Program::find(options).await?;
    warm_up(&program, options).await;
    let Program { path, version } = program;
    let mut launch = Launch {
        program: path,
        args: Vec::new(),
        env: options.environment(),
        cwd: options.cwd.clone(),
    };
    // Our own flags follow it: on Codex 0.144, a `-c` after a subcommand voids those before it.
    if let Some(thread) = &options.setup.resume {
        if thread.as_str().starts_with('-') {
            return Err(Error::BadOption(format!("`{thread}` is not the id of a thread")));
        }
        launch.args.extend(["resume".into(), thread.as_str().into()]);
    }
    let (source, server_args) = match (options.source, link_fit::server_args(options, version)) {
        (None | Some(Source::Link), Ok(args)) => (Source::Link, Ok(args)),
        (Some(Source::Link), Err(why)) => {
            return Err(Error::BadOption(format!("the link cannot be used: {why}")));
        }
        (None, Err(why)) => (Source::Rollout, Err(why)),
        (Some(source @ Source::Rollout), _) => (source, Ok(Vec::new())),
        #[cfg(feature = "proxy")]
        (Some(source @ Source::Proxy), _) => (source, Ok(Vec::new())),
        (Some(other), _) => {
            return Err(Error::BadOption(format!("a session cannot run on the source {other:?}")));
        }
    };
    #[cfg(feature = "proxy")]
    super::proxied::check(options, source)?;
    shared.begin(source)?;
    let mut backend = Backend::default();
    match server_args {
        Ok(args) if source == Source::Link => {
            let mut server = Command::new(&launch.program);
            server.args(args).envs(launch.env.clone()).current_dir(&launch.cwd);
            let link = Link::start(server, shared.clone())
                .map_err(Error::io("start Codex's app-server"))?;
            link.listening().await;
            // Without `-C` the TUI would skip the trust dialog.
            launch.args.extend([
                "--remote".into(),
                link.address().into(),
                "-C".into(),
                launch.cwd.clone().into(),
            ]);
            shared.core().link = Some(link.answers.clone());
            backend.link = Some(link);
        }
        fit => {
            if let Err(why) = fit {
                let message = format!(
                    "reading the rollout, so text comes whole and no approval is exact. The link cannot be used: {why}"
                );
                shared.input(Input::Warning { code: "link_unavailable".into(), message });
            }
            launch.args.extend(["-c".into(), Title::CONFIG.into()]);
            let chooses_server = |arg: &OsString| {
                arg.to_str().is_some_and(|arg| arg == "--no-daemon" || arg.starts_with("--remote"))
            };
            if version.has_daemon() && !options.args.iter().any(chooses_server) {
                launch.args.push("--no-daemon".into());
            }
        }
    }
    launch.args.extend(options.args.iter().cloned());
    #[cfg(feature = "proxy")]
    if source == Source::Proxy {
        backend.proxy = Some(super::proxied::start(shared, &mut launch).await?);
    }
    Ok((launch, backend))
}
