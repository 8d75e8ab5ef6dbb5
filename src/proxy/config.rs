//! The provider that Codex is configured to use.
//!
//! A project's own configuration is not read: it must never choose where the login is sent.

use std::path::{Path, PathBuf};
use std::{fs, io};

use toml::{Table, Value};

use super::ProxyOptions;
use crate::Error;
use crate::protocol::read_args;

const OVERRIDE: [&str; 2] = ["-c", "--config"];
const PROFILE: [&str; 2] = ["-p", "--profile"];

pub(super) struct Provider {
    /// The setting that holds its base URL.
    pub key: String,
    pub base_url: Option<String>,
    /// The place in the arguments just after the last `-c`.
    pub after_overrides: Option<usize>,
}

impl Provider {
    pub fn of(options: &ProxyOptions) -> Result<Self, Error> {
        let args =
            read_args(&options.args, |name| OVERRIDE.contains(&name) || PROFILE.contains(&name));
        let given =
            |names: [&'static str; 2]| args.iter().filter(move |arg| names.contains(&&*arg.name));
        let home = options.codex_home();
        let profile = given(PROFILE).next_back();
        let files = [PathBuf::from("/etc/codex/config.toml"), home.path().join("config.toml")];
        let files = files
            .into_iter()
            .chain(profile.map(|name| home.path().join(format!("{}.config.toml", name.value))));
        let mut layers = files.map(|file| read(&file)).collect::<Result<Vec<_>, _>>()?;
        layers.extend(given(OVERRIDE).filter_map(|arg| layer(&arg.value)));
        let get = |key: &str| {
            layers.iter().rev().find_map(|layer| key.split('.').try_fold(layer, Value::get))
        };

        let id = match args.iter().any(|arg| arg.name == "--oss") {
            true => "oss",
            false => get("model_provider").and_then(Value::as_str).unwrap_or("openai"),
        };
        let table = format!("model_providers.{id}");
        let key = match id {
            "openai" => "openai_base_url".into(),
            // Bedrock's requests are signed for their host.
            _ if get(&table).is_some() && !id.starts_with("amazon-bedrock") => table + ".base_url",
            _ => {
                return Err(Error::BadOption(format!(
                    "the proxy cannot stand in for the provider `{id}`: it needs `openai`, or one \
                     that is defined under `model_providers`. Choose another source"
                )));
            }
        };
        let base_url = get(&key).and_then(Value::as_str).filter(|url| !url.is_empty());
        let after_overrides = given(OVERRIDE).next_back().map(|arg| arg.end);
        Ok(Self { base_url: base_url.map(Into::into), key, after_overrides })
    }
}

/// A file that cannot be read is an error, since a default in its place could be the wrong host.
fn read(file: &Path) -> Result<Value, Error> {
    let text = match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.map_err(Error::io(format!("read {}", file.display())))?,
    };
    // The error's own text would quote the line, which may hold a credential.
    text.parse().map(Value::Table).map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Error::BadOption(format!("{}, line {line}: {}", file.display(), error.message()))
    })
}

/// Reads `KEY=VALUE`. As in Codex, a value that is not TOML is a string.
fn layer(text: &str) -> Option<Value> {
    let (key, value) = text.split_once('=')?;
    let value = value.trim();
    let value = value.parse().unwrap_or_else(|_| value.trim_matches(['"', '\'']).into());
    Some(
        key.trim()
            .rsplit('.')
            .fold(value, |value, key| Table::from_iter([(key.into(), value)]).into()),
    )
}
