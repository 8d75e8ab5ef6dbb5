//! `sandbox`: the test kit for programs in other languages.

use std::path::PathBuf;

use clap::Args;
use codex_headless::protocol::Version;
use codex_headless::testing::{self, Sandbox, ScriptedModel};
use serde_json::{Map, json};

use super::failure::Status;
use super::output::{note, print};
use super::{Failure, input};

/// Run a scripted model and a throwaway Codex home, for tests in any language
///
/// Prints one JSON line, {cwd, codex, env, baseUrl}, and removes everything once standard input
/// closes. Run that `codex` in `cwd`, with `env` added to its environment.
#[derive(Args)]
#[command(after_help = "\
The prompt chooses the reply:
  say: TEXT      that text               slow: N      N words, 50 ms apart
  hang: TEXT     that text, never ended  think: TEXT  reasoning, then an answer
  run: SCRIPT    a command               ask: SCRIPT  a command that needs approval
  patch: FILE    an edit                 fail: CODE, http: STATUS  that failure")]
pub struct Command {
    /// Leave the folder untrusted, so that Codex shows its trust dialog
    #[arg(long)]
    untrusted: bool,
    /// The release of Codex, which is fetched with npm the first time
    #[arg(long, value_name = "VERSION", default_value_t = Version::PINNED, value_parser = input::version)]
    codex_version: Version,
}

/// A release of Codex from the cache folder, or else from npm.
pub fn fetch(version: Version) -> Result<PathBuf, Failure> {
    if !testing::is_installed(version) {
        note(format_args!(
            "Fetching Codex {version} with npm into your cache folder (about 400 MB)..."
        ));
    }
    testing::install(version).map_err(|error| Failure::new(Status::NoCodex, error))
}

impl Command {
    pub async fn run(self) -> Result<(), Failure> {
        let codex = fetch(self.codex_version)?;
        let cut_short = input::cut_short(None)?;
        let model = ScriptedModel::start()?;
        let sandbox = if self.untrusted { Sandbox::untrusted } else { Sandbox::new }(&model)?;
        let env: Map<_, _> = (sandbox.env().iter())
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
            .collect();
        print(json!({
            "cwd": sandbox.project().to_string_lossy(),
            "codex": codex.to_string_lossy(),
            "env": env,
            "baseUrl": model.base_url(),
        }))?;
        let (mut stdin, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
        tokio::select! {
            failure = cut_short => Err(failure),
            closed = tokio::io::copy(&mut stdin, &mut nowhere) => Ok(closed.map(drop)?),
        }
    }
}
