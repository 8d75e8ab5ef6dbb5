//! One rule, and the needs that it applies to.

use std::fmt;

use globset::GlobSet;

use super::Decision;
use super::command::CommandPattern;
use super::permission::PermissionPattern;
use super::request::Need;

#[derive(Debug, Clone)]
pub(super) struct Rule {
    /// Its place in the file, from 1.
    pub number: usize,
    pub line: usize,
    pub decision: Decision,
    pub pattern: Pattern,
}

#[derive(Debug, Clone)]
pub(super) enum Pattern {
    Command(CommandPattern),
    Edit(GlobSet),
    /// Names, or suffixes that start with a dot.
    Host(Vec<String>),
    Permission(PermissionPattern),
}

impl Rule {
    /// Whether the need is surely what the rule names.
    pub fn covers(&self, need: &Need) -> bool {
        match (&self.pattern, need) {
            (Pattern::Command(pattern), Need::Command(words)) => {
                pattern.leads(words) && self.objection(need).is_none()
            }
            (Pattern::Edit(globs), Need::Edit(path)) => globs.is_match(path),
            (Pattern::Host(names), Need::Host(host)) => names
                .iter()
                .any(|name| host == name || (name.starts_with('.') && host.ends_with(name))),
            (Pattern::Permission(pattern), Need::Grant(grant)) => pattern.covers(grant),
            _ => false,
        }
    }

    /// Whether the need may involve what the rule names.
    pub fn touches(&self, need: &Need) -> bool {
        match (&self.pattern, need) {
            (_, Need::Indirect(need)) => self.touches(need),
            (Pattern::Command(pattern), Need::Command(words)) => pattern.touches(words),
            (Pattern::Permission(pattern), Need::Grant(grant)) => pattern.touches(grant),
            _ => self.covers(need),
        }
    }

    /// Why this rule does not allow a command that starts with its words.
    pub fn objection(&self, need: &Need) -> Option<String> {
        match (self.decision, &self.pattern, need) {
            (Decision::Allow, Pattern::Command(pattern), Need::Command(words))
                if pattern.leads(words) =>
            {
                pattern.objection(words)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "rule {} (line {})", self.number, self.line)
    }
}
