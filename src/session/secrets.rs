//! Keeping the login's own credentials out of events and recordings, should a command print them.

use std::{env, fs};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::Value;

use super::Options;
use crate::Error;
use crate::engine::Input;
use crate::protocol::app_server::ServerMessage;
use crate::protocol::rollout::RolloutLine;

const VARIABLES: [&str; 3] = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];
/// Anything shorter is a placeholder, and would match ordinary text.
const SHORTEST: usize = 20;
/// The screen wraps a long credential and a stream splits it, so pieces of its end are sought too.
const PIECE: usize = 16;
const PIECES: usize = 10;
const MASK: &str = "[REDACTED_SECRET]";

#[derive(Debug, Default)]
pub(crate) struct Secrets(Option<AhoCorasick>);

impl Secrets {
    pub fn of(options: &Options) -> Self {
        let auth = fs::read(options.codex_home().path().join("auth.json")).unwrap_or_default();
        let auth: Value = serde_json::from_slice(&auth).unwrap_or_default();
        let tokens =
            ["access_token", "refresh_token", "id_token"].map(|name| &auth["tokens"][name]);
        let stored = tokens
            .into_iter()
            .chain([&auth["OPENAI_API_KEY"]])
            .filter_map(|v| v.as_str().map(Into::into));
        let given =
            options.env.iter().filter(|(name, _)| VARIABLES.iter().any(|known| name == known));
        let given = given.filter_map(|(_, value)| value.to_str().map(Into::into));
        let secrets: Vec<String> =
            stored.chain(given).chain(VARIABLES.iter().flat_map(env::var)).collect();
        let is_token = |s: &&String| {
            s.len() >= SHORTEST && s.bytes().all(|b| b.is_ascii_graphic() && !b"\"\\".contains(&b))
        };
        let patterns = secrets.iter().filter(is_token).map(String::as_bytes);
        let patterns: Vec<&[u8]> =
            patterns.flat_map(|s| s.rchunks_exact(PIECE).take(PIECES).chain([s])).collect();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
        Self((!patterns.is_empty()).then(|| builder.build(patterns).ok()).flatten())
    }

    /// Fails for a text that is meant for the model and holds a credential.
    pub fn refuse(&self, text: &str) -> Result<(), Error> {
        match self.0.as_ref().is_some_and(|secrets| secrets.is_match(text)) {
            true => Err(Error::BadText("the text holds the credential of this Codex login".into())),
            false => Ok(()),
        }
    }

    /// The text with each credential replaced, or `None` if it has none.
    pub fn masked(&self, text: &[u8]) -> Option<String> {
        let secrets = self.0.as_ref().filter(|secrets| secrets.is_match(text))?;
        Some(
            secrets
                .replace_all(&String::from_utf8_lossy(text), &vec![MASK; secrets.patterns_len()]),
        )
    }

    pub fn mask(&self, input: &mut Input) {
        let Some(secrets) = &self.0 else { return };
        match input {
            // Cell for cell, or the screen would shift.
            Input::Pty(bytes) => {
                let found: Vec<_> = secrets.find_iter(&bytes[..]).collect();
                found.into_iter().for_each(|found| bytes[found.range()].fill(b'*'));
            }
            Input::Rollout(line) => {
                if let Some(Ok(masked)) = self.masked(line.raw().as_bytes()).map(RolloutLine::parse)
                {
                    *line = masked.into();
                }
            }
            Input::Link(message) => {
                if let Some(masked) = self.masked(message.raw()) {
                    *message = ServerMessage::parse(masked.into());
                }
            }
            _ => {}
        }
    }
}
