//! An approval, taken apart into the things that rules speak of.

use std::fmt;
use std::path::{Path, PathBuf};

use super::permission::{self, Grant};
use super::{Scope, quote, scope};
use crate::event::{Approval, Subject};
use crate::shell::{self, Script};

/// One thing that an approval would let happen.
pub(super) enum Need {
    Command(Vec<String>),
    /// Relative to the session's folder, unless it lies outside.
    Edit(PathBuf),
    /// In lower case, without a final dot.
    Host(String),
    Grant(Grant),
    /// Something implied by another need. It does not have to be allowed, but can be denied.
    Indirect(Box<Need>),
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command(words) => f.write_str(&quote(words.join(" "))),
            Self::Edit(path) => write!(f, "an edit of {}", quote(path.display())),
            Self::Host(host) => write!(f, "the host {}", quote(host)),
            Self::Grant(grant) => grant.fmt(f),
            Self::Indirect(need) => need.fmt(f),
        }
    }
}

#[derive(Default)]
pub(super) struct Request {
    pub needs: Vec<Need>,
    /// Why the needs may not be the whole truth. It voids every rule that allows.
    pub doubt: Option<String>,
}

impl Request {
    pub fn new(approval: &Approval, scope: &Scope) -> Self {
        let mut request = Self::default();
        if matches!(approval.subject, Subject::Mcp | Subject::Other) {
            request.doubt("no rule applies to this kind of request");
            return request;
        }
        if !approval.exact {
            request.doubt("the request is not known exactly");
        }
        if let Some(environment) = &approval.environment {
            request.doubt(format_args!("it is for another machine, {}", quote(environment)));
        }
        let base = scope.folder().join(approval.workdir.as_deref().unwrap_or(Path::new("")));
        match approval.subject {
            Subject::Command => request.command(approval, scope),
            Subject::Edit => approval.paths.iter().for_each(|p| request.edit(&base.join(p), scope)),
            Subject::Network => request.network(approval),
            _ => {}
        }
        let direct = |need: &Need| !matches!(need, Need::Indirect(_));
        if approval.subject != Subject::Permissions && !request.needs.iter().any(direct) {
            request.doubt("the request names nothing that a rule could allow");
        }
        if let Some(permissions) = &approval.permissions {
            permission::add_needs(permissions, scope, &mut request);
        }
        request
    }

    pub fn doubt(&mut self, doubt: impl fmt::Display) {
        self.doubt.get_or_insert_with(|| doubt.to_string());
    }

    fn imply(&mut self, need: Need) {
        self.needs.push(Need::Indirect(need.into()));
    }

    fn command(&mut self, approval: &Approval, scope: &Scope) {
        let text = match (&approval.command_parts[..], &approval.command) {
            ([], shown) => {
                self.doubt("the shell is not known");
                shown.clone().unwrap_or_default()
            }
            (argv, _) => shell::script_of(argv),
        };
        if let Some((shell, script)) = shell::unwrap_shell(&approval.command_parts) {
            if !scope.trusts_shell(shell) {
                self.doubt(format_args!("{} is not the expected shell", quote(shell.display())));
            }
            if approval.command.as_deref().is_some_and(|shown| shown != script) {
                self.doubt("the command that is shown is not the one that would run");
            }
        }
        if !approval.workdir.as_deref().is_some_and(|workdir| scope.is_folder(workdir)) {
            self.doubt("it would not run in the session's folder");
        }
        let script = Script::parse(&text);
        if let Some(obstacle) = script.obstacle {
            self.doubt(format_args!("the script has {obstacle}, which no rule can allow"));
        }
        for words in script.commands {
            let launched = shell::launched(&words);
            self.needs.push(Need::Command(words));
            launched.into_iter().for_each(|words| self.imply(Need::Command(words)));
        }
    }

    fn edit(&mut self, path: &Path, scope: &Scope) {
        let written = scope.as_written(path);
        let shown = quote(written.display());
        match scope::places(path) {
            Ok(places) => {
                for place in places {
                    let relative = scope.relative(&place);
                    if let Some(obstacle) = scope.edit_obstacle(&place) {
                        self.doubt(format_args!("{} {obstacle}", quote(relative.display())));
                    }
                    self.needs.push(Need::Edit(relative));
                }
                self.imply(Need::Edit(written));
            }
            Err(error) => {
                self.doubt(format_args!("{shown} cannot be resolved: {error}"));
                self.needs.push(Need::Edit(written));
            }
        }
    }

    fn network(&mut self, approval: &Approval) {
        if let Some(host) = &approval.host {
            let name = host_name(host);
            if name.is_none() {
                self.doubt(format_args!("{} is not a host name", quote(host)));
            }
            self.needs.push(Need::Host(name.unwrap_or_else(|| host.clone())));
        }
        let script = Script::parse(approval.command.as_deref().unwrap_or_default());
        script.commands.into_iter().for_each(|words| self.imply(Need::Command(words)));
    }
}

/// The one spelling of a host name or address.
pub(super) fn host_name(host: &str) -> Option<String> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>() {
        return Some(address.to_canonical().to_string());
    }
    let host = host.strip_suffix('.').unwrap_or(host);
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let valid = host.split('.').all(|label| !label.is_empty() && label.chars().all(fits));
    valid.then(|| host.to_ascii_lowercase())
}
