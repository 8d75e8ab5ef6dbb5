//! Rules that answer approvals. `docs/policies.md` describes the file format.
//!
//! ```
//! use codex_headless::policy::{Decision, Policy, Scope};
//!
//! let policy: Policy = r#"
//!     default = "ask"
//!     [[rule]]
//!     command = ["git", "status"]
//!     decision = "allow"
//! "#.parse()?;
//! let scope = Scope::new(".");
//! assert_eq!(policy.check_script("git status -s", &scope).decision, Decision::Allow);
//! assert_eq!(policy.check_script("git status\nrm a", &scope).decision, Decision::Ask);
//! # Ok::<(), codex_headless::policy::PolicyError>(())
//! ```

mod command;
mod file;
mod permission;
mod request;
mod rule;
mod scope;

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

pub use file::PolicyError;
use request::{Need, Request};
use rule::Rule;
pub use scope::Scope;

use crate::event::{Approval, Subject};

/// What to do with an approval, from the most lenient to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Approve it, this once.
    Allow,
    /// Leave it to a person.
    Ask,
    /// Refuse it.
    Deny,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A decision, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Verdict {
    /// What to do.
    pub decision: Decision,
    /// `default`, or the rules that decided, such as `rule 2 (line 7)`.
    pub rule: String,
    /// A sentence for a person. It quotes the model's text.
    pub reason: String,
}

impl Verdict {
    /// A function's own decision. `rule` names it in the `answered` event.
    pub fn new(decision: Decision, rule: impl Into<String>) -> Self {
        Self { decision, rule: rule.into(), reason: String::new() }
    }
}

/// A set of rules, from [`Policy::load`] or [`str::parse`].
#[derive(Debug, Clone)]
pub struct Policy {
    /// Never `Allow`.
    default: Decision,
    rules: Vec<Rule>,
    /// Where it was loaded from, which it never allows to be changed.
    file: Option<PathBuf>,
}

impl Policy {
    /// Decides an approval. It reads the file system, to resolve paths.
    pub fn decide(&self, approval: &Approval, scope: &Scope) -> Verdict {
        let mut scope = scope.clone();
        if let Some(file) = &self.file {
            scope = scope.protect(file);
        }
        let Request { needs, doubt } = Request::new(approval, &scope);
        let doubt = doubt.as_deref();
        let rulings: Vec<_> = needs.iter().filter_map(|need| self.rule_on(need, doubt)).collect();
        // Of equals the first is reported, and a rule rather than the default.
        let strictest = rulings.iter().rev().max_by_key(|r| (r.decision, r.rule.is_some()));
        let Some(&Ruling { decision, rule, need }) = strictest else {
            let reason = doubt.unwrap_or("the request names nothing that a rule could allow");
            return Verdict {
                decision: self.default,
                rule: "default".into(),
                reason: reason.into(),
            };
        };
        let Some(rule) = rule else {
            let reason = doubt.map_or_else(|| self.why_not(need), String::from);
            return Verdict { decision, rule: "default".into(), reason };
        };
        let mut rules = vec![rule];
        let mut reason = format!("{need} matches");
        if decision == Decision::Allow && rulings.len() > 1 {
            rules = rulings.iter().filter_map(|ruling| ruling.rule).collect();
            rules.sort_by_key(|rule| rule.number);
            rules.dedup_by_key(|rule| rule.number);
            reason = format!("all {} parts match", rulings.len());
        }
        let names: Vec<_> = rules.iter().map(ToString::to_string).collect();
        Verdict { decision, rule: names.join(", "), reason }
    }

    /// Decides a script as if Codex asked to run it in the session's folder.
    pub fn check_script(&self, script: &str, scope: &Scope) -> Verdict {
        let approval = Approval {
            command: Some(script.into()),
            command_parts: ["/bin/sh", "-c", script].map(String::from).into(),
            workdir: Some(scope.folder().into()),
            ..exact(Subject::Command)
        };
        self.decide(&approval, scope)
    }

    /// Decides one edit of these paths, which may be relative to the session's folder.
    pub fn check_edit(&self, paths: &[PathBuf], scope: &Scope) -> Verdict {
        self.decide(&Approval { paths: paths.into(), ..exact(Subject::Edit) }, scope)
    }

    /// Decides a request to reach a host.
    pub fn check_host(&self, host: &str, scope: &Scope) -> Verdict {
        self.decide(&Approval { host: Some(host.into()), ..exact(Subject::Network) }, scope)
    }

    /// A rule that covers a need replaces the default. One that only touches it can tighten.
    fn rule_on<'a>(&'a self, need: &'a Need, doubt: Option<&str>) -> Option<Ruling<'a>> {
        let mut covered = matches!(need, Need::Indirect(_));
        let mut ruling: Option<Ruling> = None;
        for rule in &self.rules {
            let allows = rule.decision == Decision::Allow;
            let covers = !(allows && doubt.is_some()) && rule.covers(need);
            covered |= covers;
            let stricter = ruling.as_ref().is_none_or(|ruling| rule.decision > ruling.decision);
            if stricter && (covers || (!allows && rule.touches(need))) {
                ruling = Some(Ruling { decision: rule.decision, rule: Some(rule), need });
            }
        }
        if covered {
            return ruling;
        }
        let default = Ruling { decision: self.default, rule: None, need };
        ruling.filter(|ruling| ruling.decision >= self.default).or(Some(default))
    }

    fn why_not(&self, need: &Need) -> String {
        let near = self.rules.iter().find_map(|rule| Some((rule, rule.objection(need)?)));
        match near {
            Some((rule, objection)) => format!("{rule} does not cover {need}: {objection}"),
            None => format!("no rule matches {need}"),
        }
    }
}

/// The decision on one need. No rule means the default.
struct Ruling<'a> {
    decision: Decision,
    rule: Option<&'a Rule>,
    need: &'a Need,
}

fn exact(subject: Subject) -> Approval {
    Approval { subject, exact: true, ..Approval::default() }
}

/// Text from the model for a reason: quoted, on one line, and short.
fn quote(text: impl fmt::Display) -> String {
    let text = text.to_string();
    let head = &text[..text.floor_char_boundary(120)];
    let cut = if head.len() < text.len() { "…" } else { "" };
    format!("`{}{cut}`", head.replace(char::is_control, " "))
}
