//! What a run is asked to do, and the command line that says so.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, Options};

/// One prompt, and how to run it. What is not set is left to Codex's configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    /// The text for the model. It goes to Codex's standard input, so none of it is an option.
    pub prompt: String,
    /// The model.
    pub model: Option<String>,
    /// The reasoning effort, such as `low` or `high`.
    pub effort: Option<String>,
    /// What commands may touch.
    pub sandbox: Option<SandboxMode>,
    /// Runs every command with no sandbox and no approval.
    #[serde(default)]
    pub dangerously_bypass_approvals_and_sandbox: bool,
    /// Ends the run this long after Codex starts, in milliseconds.
    pub timeout_ms: Option<u64>,
}

/// What commands may touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    /// They can only read.
    ReadOnly,
    /// They can write in the working folder.
    WorkspaceWrite,
    /// They can do all that the user can.
    DangerFullAccess,
}

impl Task {
    /// This prompt, with Codex's own settings and no timeout.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { prompt: prompt.into(), ..Self::default() }
    }

    /// Every flag comes before `resume`, which takes fewer of them itself.
    pub(super) fn args(&self, options: &Options) -> Result<Vec<OsString>, Error> {
        // Codex refuses a flag twice. These come last, to end a list such as that of `--image`.
        const ALWAYS: [&str; 2] = ["--skip-git-repo-check", "--json"];
        let theirs = options.args.iter().filter(|arg| !ALWAYS.iter().any(|ours| *arg == ours));
        let mut ours: Vec<String> = ALWAYS.map(Into::into).into();
        ours.extend(self.model.iter().map(|model| format!("--model={model}")));
        ours.extend(self.effort.as_deref().map(|effort| {
            format!("--config=model_reasoning_effort={}", toml::Value::from(effort))
        }));
        ours.extend(self.sandbox.map(|mode| {
            match mode {
                SandboxMode::ReadOnly => "--sandbox=read-only",
                SandboxMode::WorkspaceWrite => "--sandbox=workspace-write",
                SandboxMode::DangerFullAccess => "--sandbox=danger-full-access",
            }
            .into()
        }));
        if self.dangerously_bypass_approvals_and_sandbox {
            if self.sandbox.is_some() {
                return Err(Error::BadOption("a sandbox cannot be both set and bypassed".into()));
            }
            ours.push("--dangerously-bypass-approvals-and-sandbox".into());
        }
        if let Some(thread) = &options.setup.resume {
            // Codex takes anything else for a name, and starts a new thread if none has it.
            if !is_uuid(thread.as_str()) {
                return Err(Error::BadOption(format!("`{thread}` is not the id of a thread")));
            }
            ours.extend(["resume".into(), thread.to_string()]);
        }
        let ours = ours.into_iter().map(Into::into).chain(["-".into()]);
        Ok(["exec".into()].into_iter().chain(theirs.cloned()).chain(ours).collect())
    }
}

/// A setting that calls the folder untrusted for a run that may write in it, unless the user has
/// decided on it.
pub(super) fn withheld_trust(task: &Task, options: &Options) -> Option<String> {
    let config = std::fs::read_to_string(options.codex_home().path().join("config.toml"));
    let config: toml::Table = config.unwrap_or_default().parse().unwrap_or_default();
    let widens = |text: &str| {
        ["sandbox", "permission", "profile", "yolo", "full-auto"]
            .iter()
            .any(|word| text.contains(word))
    };
    let is_flag = |arg: &str| widens(arg) || arg.starts_with("-s") || arg.starts_with("-p");
    let may_write = task.dangerously_bypass_approvals_and_sandbox
        || task.sandbox.map_or_else(
            || config.keys().any(|key| widens(key)),
            |mode| mode != SandboxMode::ReadOnly,
        )
        || options.args.iter().any(|arg| is_flag(&arg.to_string_lossy()));
    let is_decided = |dir: &Path| {
        config.get("projects").and_then(|projects| projects.get(dir.to_str()?)).is_some()
    };
    let repository = options.cwd.ancestors().find(|dir| dir.join(".git").exists());
    let folder = toml::Value::from(options.cwd.to_string_lossy().as_ref());
    (may_write && !is_decided(&options.cwd) && !repository.is_some_and(is_decided))
        .then(|| format!("--config=projects={{{folder}={{trust_level=\"untrusted\"}}}}"))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
