//! How a session is set up.

use std::ffi::OsString;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::{Answer, Setup};
use crate::event::{Action, Approval, Condition, ConditionState, Source};
use crate::history::CodexHome;
use crate::policy::{Decision, Policy, Scope, Verdict};
use crate::protocol::ThreadId;
use crate::terminal::Size;

type Decide = dyn Fn(&Approval, &Options) -> Verdict + Send + Sync;

/// How a session is set up. By default it trusts nothing and answers no dialog.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) cwd: PathBuf,
    pub(crate) codex: PathBuf,
    pub(crate) home: Option<CodexHome>,
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(super) source: Option<Source>,
    pub(crate) setup: Setup,
    trust: bool,
    decide: Option<Arc<Decide>>,
    pub(super) record: Option<PathBuf>,
    pub(super) real_terminal: bool,
    #[cfg(feature = "proxy")]
    pub(super) proxy: Option<crate::proxy::ProxyOptions>,
}

impl Options {
    /// A session in this folder.
    pub fn new(cwd: impl Into<PathBuf>) -> Self {
        let cwd = cwd.into();
        Self {
            cwd: cwd.canonicalize().unwrap_or(cwd),
            codex: "codex".into(),
            home: None,
            args: Vec::new(),
            env: Vec::new(),
            source: None,
            setup: Setup::default(),
            trust: false,
            decide: None,
            record: None,
            real_terminal: false,
            #[cfg(feature = "proxy")]
            proxy: None,
        }
    }

    /// The Codex program, in place of `codex` on the `PATH`.
    pub fn codex(mut self, program: impl Into<PathBuf>) -> Self {
        self.codex = program.into();
        self
    }

    /// Codex's home, in place of `$CODEX_HOME` or `~/.codex`.
    pub fn home(mut self, home: CodexHome) -> Self {
        self.home = Some(home);
        self
    }

    /// More arguments for Codex.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// One more variable for Codex's environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        match (name.into(), value.into()) {
            (name, value) if name == "CODEX_HOME" => self.home = Some(CodexHome::new(value)),
            variable => self.env.push(variable),
        }
        self
    }

    /// Insists on a source. By default it is the link where Codex behaves the same with it as
    /// without, and the rollout elsewhere.
    pub fn source(mut self, source: Source) -> Self {
        self.source = Some(source);
        self
    }

    /// Goes on with a past thread.
    pub fn resume(mut self, thread: ThreadId) -> Self {
        self.setup.resume = Some(thread);
        self
    }

    /// Accepts the trust dialog if it appears. Codex remembers that, and then lets the folder's own
    /// settings run code.
    pub fn trust(mut self, trust: bool) -> Self {
        self.trust = trust;
        self
    }

    /// Answers approvals by a policy. What it leaves to `ask` stays a condition.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.decide = Some(Arc::new(move |approval, options| {
            policy.decide(approval, &Scope::new(&options.cwd).protect(options.codex_home().path()))
        }));
        self
    }

    /// Answers approvals by a function, before any subscriber can. The session waits for it, so it
    /// must be quick and must not call the session. Check [`Approval::exact`] before allowing
    /// anything by its command.
    pub fn decide(mut self, decide: impl Fn(&Approval) -> Verdict + Send + Sync + 'static) -> Self {
        self.decide = Some(Arc::new(move |approval, _| decide(approval)));
        self
    }

    /// Records the session in a file, replacing any that is there.
    pub fn record(mut self, file: impl Into<PathBuf>) -> Self {
        self.record = Some(file.into());
        self
    }

    /// The terminal's size, in place of 120x40.
    pub fn size(mut self, size: Size) -> Self {
        self.setup.size = size.clamped();
        self
    }

    /// The rows of scrollback to keep, in place of 1,000, up to 10,000.
    pub fn scrollback(mut self, rows: usize) -> Self {
        self.setup.scrollback = rows;
        self
    }

    /// The least time between two snapshots, in place of 16 ms.
    pub fn snapshot_interval(mut self, interval: Duration) -> Self {
        self.setup.snapshot_interval_ms = interval.as_millis().min(u32::MAX.into()) as u64;
        self
    }

    /// Says that a real terminal also gets Codex's output and answers its queries. The session then
    /// does not, and leaves `TERM` and its kin as they are.
    pub fn real_terminal(mut self, present: bool) -> Self {
        self.real_terminal = present;
        self
    }

    /// The answer that these options give to a condition. A function that panics gives none.
    pub(super) fn answer(&self, Condition { id, state, .. }: Condition) -> Option<Answer> {
        let (action, by, rule) = match (&state, &self.decide) {
            (ConditionState::Trust(_), _) if self.trust => {
                (Action::ACCEPT, "option", "trust".into())
            }
            (ConditionState::Approval(approval), Some(decide)) => {
                let verdict = catch_unwind(AssertUnwindSafe(|| decide(approval, self))).ok()?;
                match verdict.decision {
                    Decision::Allow => (Action::APPROVE, "policy", verdict.rule),
                    Decision::Deny => (Action::DENY, "policy", verdict.rule),
                    Decision::Ask => return None,
                }
            }
            _ => return None,
        };
        Some(Answer {
            condition: id,
            action: action.into(),
            text: None,
            by: by.into(),
            rule: Some(rule),
        })
    }

    pub(crate) fn codex_home(&self) -> CodexHome {
        self.home.clone().unwrap_or_else(CodexHome::from_env)
    }

    /// What Codex's environment has on top of ours.
    pub(crate) fn environment(&self) -> Vec<(OsString, OsString)> {
        // A relative `CODEX_HOME` would mean another folder to Codex, which starts in `cwd`.
        let is_set = self.home.is_some()
            || std::env::var_os("CODEX_HOME").is_some_and(|home| !home.is_empty());
        let home = is_set.then(|| ("CODEX_HOME".into(), self.codex_home().path().into()));
        self.env.iter().cloned().chain(home).collect()
    }
}

/// Leaves out the arguments and the environment, which may hold credentials.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("cwd", &self.cwd)
            .field("codex", &self.codex)
            .finish_non_exhaustive()
    }
}
