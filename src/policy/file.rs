//! Reading a policy file, and refusing one that may not mean what its author thinks.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use toml::Spanned;

use super::command::CommandPattern;
use super::permission::{Access, PermissionPattern};
use super::request::host_name;
use super::rule::{Pattern, Rule};
use super::{Decision, Policy, quote, scope};

const VERSION: u64 = 1;
const MAX_BYTES: usize = 1024 * 1024;
const MAX_GLOB_BYTES: usize = 1024;

/// Why a policy was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PolicyError {
    /// The file could not be read.
    #[error("cannot read the policy {}: {error}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// The text has a mistake.
    #[error("{}, line {line}: {message}", path.as_deref().unwrap_or(Path::new("policy")).display())]
    Invalid {
        /// The file, if the text came from one.
        path: Option<PathBuf>,
        /// Where, from 1.
        line: usize,
        /// What is wrong.
        message: String,
    },
}

impl Policy {
    /// Reads a policy file. The policy never allows an edit of that file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, PolicyError> {
        let path = path.as_ref();
        let read = |file: File| io::read_to_string(file.take(MAX_BYTES as u64 + 1));
        let text = File::open(path).and_then(read);
        let text = text.map_err(|error| PolicyError::Unreadable { path: path.into(), error })?;
        parse(&text, Some(path))
    }
}

impl FromStr for Policy {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, PolicyError> {
        parse(text, None)
    }
}

fn parse(text: &str, path: Option<&Path>) -> Result<Policy, PolicyError> {
    let breaks: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line = |at: usize| 1 + breaks.partition_point(|&end| end < at);
    let invalid = |Mistake(at, message)| PolicyError::Invalid {
        path: path.map(Into::into),
        line: line(at),
        message,
    };
    let (default, written) = Document::parse(text).map_err(invalid)?;
    let mut rules = Vec::new();
    for rule in written {
        let (at, rule) = (rule.span().start, rule.into_inner());
        let (decision, pattern) = (rule.decision, rule.pattern(at).map_err(invalid)?);
        rules.push(Rule { number: rules.len() + 1, line: line(at), decision, pattern });
    }
    Ok(Policy { default, rules, file: path.map(scope::absolute) })
}

/// A byte offset, and what is wrong there.
struct Mistake(usize, String);

impl Mistake {
    fn of<T>(value: &Spanned<T>, message: impl Into<String>) -> Self {
        Self(value.span().start, message.into())
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self(error.span().map_or(0, |span| span.start), error.message().into())
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u64>,
    default: Option<Spanned<Decision>>,
    #[serde(default)]
    rule: Vec<Spanned<WrittenRule>>,
}

impl Document {
    fn parse(text: &str) -> Result<(Decision, Vec<Spanned<WrittenRule>>), Mistake> {
        if text.len() > MAX_BYTES {
            return Err(Mistake(MAX_BYTES, "a policy is limited to 1 MiB".into()));
        }
        // The version comes first, because a newer file has keys that are unknown here.
        let Versioned { version } = toml::from_str(text)?;
        if let Some(version) = version.filter(|version| *version.get_ref() != VERSION) {
            let message = format!(
                "this release of codex-headless reads policies of version {VERSION}, not {}",
                version.get_ref()
            );
            return Err(Mistake::of(&version, message));
        }
        let Self { default, rule, .. } = toml::from_str(text)?;
        match default {
            Some(default) if *default.get_ref() == Decision::Allow => {
                Err(Mistake::of(&default, r#"`default` must be "deny" or "ask""#))
            }
            _ => Ok((default.map_or(Decision::Deny, Spanned::into_inner), rule)),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

/// Checks and converts each string of a value that must have at least one.
fn each<T>(
    value: &Spanned<Strings>,
    convert: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Mistake> {
    let strings = match value.get_ref() {
        Strings::One(string) => std::slice::from_ref(string),
        Strings::Many(strings) => strings,
    };
    if strings.is_empty() || strings.iter().any(String::is_empty) {
        return Err(Mistake::of(value, "an empty string or list matches nothing"));
    }
    let convert = |string: &String| {
        convert(string).map_err(|why| Mistake::of(value, format!("{}: {why}", quote(string))))
    };
    strings.iter().map(convert).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[rule]] table")]
struct WrittenRule {
    decision: Decision,
    command: Option<Spanned<Vec<Spanned<Strings>>>>,
    except: Option<Spanned<Strings>>,
    only: Option<Spanned<Vec<String>>>,
    edit: Option<Spanned<Strings>>,
    host: Option<Spanned<Strings>>,
    permission: Option<Spanned<Access>>,
    under: Option<Spanned<Strings>>,
}

impl WrittenRule {
    fn pattern(&self, at: usize) -> Result<Pattern, Mistake> {
        let allows = self.decision == Decision::Allow;
        let narrowing = self.except.as_ref().map(Spanned::span);
        if let Some(span) = narrowing.or(self.only.as_ref().map(Spanned::span))
            && !(allows && self.command.is_some())
        {
            let message = "`except` and `only` belong to a `command` rule that allows";
            return Err(Mistake(span.start, message.into()));
        }
        let on_files = self.permission.as_ref().is_some_and(|p| *p.get_ref() != Access::Network);
        if let Some(under) = self.under.as_ref().filter(|_| !on_files) {
            return Err(Mistake::of(under, r#"`under` belongs to a "read" or "write" permission"#));
        }
        match (&self.command, &self.edit, &self.host, &self.permission) {
            (Some(command), None, None, None) => self.command(command).map(Pattern::Command),
            // A denial must hold on file systems that ignore case.
            (None, Some(edit), None, None) => globs(edit, !allows).map(Pattern::Edit),
            (None, None, Some(hosts), None) => each(hosts, host).map(Pattern::Host),
            (None, None, None, Some(access)) => {
                let under = match &self.under {
                    Some(under) => each(under, folder)?,
                    None if allows && on_files => {
                        return Err(Mistake::of(access, "name the folders to allow with `under`"));
                    }
                    None => vec!["/".into()],
                };
                Ok(Pattern::Permission(PermissionPattern { access: *access.get_ref(), under }))
            }
            _ => {
                let message =
                    "a rule needs exactly one of `command`, `edit`, `host` and `permission`";
                Err(Mistake(at, message.into()))
            }
        }
    }

    fn command(&self, words: &Spanned<Vec<Spanned<Strings>>>) -> Result<CommandPattern, Mistake> {
        let Some((first, rest)) = words.get_ref().split_first() else {
            return Err(Mistake::of(words, "`command` needs at least a program"));
        };
        let leading = rest.iter().map(|choices| each(choices, word));
        Ok(CommandPattern {
            leading: [each(first, program)].into_iter().chain(leading).collect::<Result<_, _>>()?,
            except: self
                .except
                .as_ref()
                .map_or(Ok(Vec::new()), |except| each(except, exclusion))?,
            only: self.only.clone().map(Spanned::into_inner),
        })
    }
}

fn program(text: &str) -> Result<String, String> {
    match text.contains(char::is_whitespace) {
        true => Err(r#"give each word its own string, as in ["git", "status"]"#.into()),
        false => word(text),
    }
}

fn word(text: &str) -> Result<String, String> {
    match text {
        "*" => {
            Err("words are not patterns, and a rule already matches any further arguments".into())
        }
        _ => Ok(text.into()),
    }
}

fn exclusion(text: &str) -> Result<String, String> {
    match text.contains('*') || (text.starts_with('-') && text.contains(['=', ' '])) {
        true => Err("name an option or word alone, with no value or wildcard".into()),
        false => Ok(text.into()),
    }
}

fn host(text: &str) -> Result<String, String> {
    let name = match text.strip_prefix("*.") {
        Some(domain) => host_name(domain).map(|domain| format!(".{domain}")),
        None => host_name(text),
    };
    name.ok_or_else(|| "expected a host such as `example.com` or `*.example.com`".into())
}

fn folder(text: &str) -> Result<PathBuf, String> {
    match text.starts_with('~') || text.contains('*') || text.split('/').any(|part| part == "..") {
        true => Err("expected a plain path, with no `~`, `..` or wildcard".into()),
        false => Ok(text.into()),
    }
}

fn globs(value: &Spanned<Strings>, ignore_case: bool) -> Result<GlobSet, Mistake> {
    let globs = each(value, |text| {
        let text = text.trim_start_matches("./");
        if text.len() > MAX_GLOB_BYTES {
            return Err(format!("a glob is limited to {MAX_GLOB_BYTES} bytes"));
        }
        if text.starts_with(['~', '!'])
            || text.split('/').any(|part| matches!(part, "" | "." | ".."))
        {
            return Err(
                "expected a glob of files inside the session's folder, such as `src/**`".into()
            );
        }
        let glob =
            GlobBuilder::new(text).literal_separator(true).case_insensitive(ignore_case).build();
        glob.map_err(|error| error.kind().to_string())
    })?;
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(glob);
    }
    set.build().map_err(|error| Mistake::of(value, error.kind().to_string()))
}
