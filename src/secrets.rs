//! Finding the login's own credentials in text, to keep them out of events and files.

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex::bytes::Regex;
use serde_json::Value;

const VARIABLES: [&str; 3] = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];
/// Anything shorter is a placeholder, and would match ordinary text.
const SHORTEST: usize = 20;
/// The screen wraps a long credential and a stream splits it, so pieces of its end are sought too.
const PIECE: usize = 16;
const PIECES: usize = 10;
/// So much of a credential is no secret yet: `sk-proj-`, or the start of any token.
pub(crate) const PUBLIC: usize = 8;
const MASK: &str = "[REDACTED_SECRET]";

/// A Codex home's `auth.json`, or null.
pub(crate) fn login(home: &Path) -> Value {
    serde_json::from_slice(&fs::read(home.join("auth.json")).unwrap_or_default())
        .unwrap_or_default()
}

/// The credentials of a Codex that has this home, and these variables on top of ours.
pub(crate) fn of_login(home: &Path, variables: &[(OsString, OsString)]) -> Vec<String> {
    let auth = login(home);
    let tokens = ["access_token", "refresh_token", "id_token"].map(|name| &auth["tokens"][name]);
    let stored = tokens
        .into_iter()
        .chain([&auth["OPENAI_API_KEY"]])
        .filter_map(|v| v.as_str().map(Into::into));
    let given = variables.iter().filter(|(name, _)| VARIABLES.iter().any(|known| name == known));
    let given = given.filter_map(|(_, value)| value.to_str().map(Into::into));
    stored.chain(given).chain(VARIABLES.iter().flat_map(env::var)).collect()
}

#[derive(Default)]
pub(crate) struct Secrets {
    whole: Vec<String>,
    patterns: Option<AhoCorasick>,
}

impl Secrets {
    pub fn new(mut whole: Vec<String>) -> Self {
        whole.retain(|s| {
            s.len() >= SHORTEST && s.bytes().all(|b| b.is_ascii_graphic() && !b"\"\\".contains(&b))
        });
        whole.sort();
        whole.dedup();
        let patterns = whole.iter().map(String::as_bytes);
        let patterns = patterns.flat_map(|s| s.rchunks_exact(PIECE).take(PIECES).chain([s]));
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
        let patterns = (!whole.is_empty()).then(|| builder.build(patterns).ok()).flatten();
        Self { whole, patterns }
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.patterns.as_ref().is_some_and(|secrets| secrets.is_match(text))
    }

    /// How many bytes of a credential the text ends in, so that the rest may follow.
    pub fn begun(&self, text: &[u8]) -> usize {
        let begun = self.whole.iter().map(String::as_bytes).filter_map(|secret| {
            let end = &text[text.len().saturating_sub(secret.len() - 1)..];
            let at = memchr::memchr_iter(secret[0], end).find(|&at| secret.starts_with(&end[at..]));
            Some(end.len() - at?)
        });
        begun.max().unwrap_or(0)
    }

    /// The text with each credential replaced, or `None` if it has none.
    pub fn masked(&self, text: &[u8]) -> Option<String> {
        let secrets = self.patterns.as_ref().filter(|secrets| secrets.is_match(text))?;
        Some(
            secrets
                .replace_all(&String::from_utf8_lossy(text), &vec![MASK; secrets.patterns_len()]),
        )
    }

    /// Masks byte for byte, and leaves all other bytes as they are. Says whether it found any.
    pub fn blot(&self, bytes: &mut [u8]) -> bool {
        let Some(secrets) = &self.patterns else { return false };
        let found: Vec<_> = secrets.find_iter(&bytes[..]).map(|found| found.range()).collect();
        found.iter().for_each(|found| bytes[found.clone()].fill(b'*'));
        !found.is_empty()
    }

    /// Masks each word that is part of a credential, which ordinary short words can be too. So it
    /// is only for while one is being spelled out, and says whether its end has come.
    pub fn blot_words(&self, bytes: &mut [u8]) -> bool {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*|[\w-][\w.-]*[\w-]")
                .expect("a valid pattern")
        });
        let whole = || self.whole.iter().map(String::as_bytes);
        let is_part = |word: &[u8]| whole().any(|it| memchr::memmem::find(it, word).is_some());
        let parts: Vec<_> = WORD.find_iter(bytes).filter(|word| is_part(word.as_bytes())).collect();
        let has_end = parts.iter().any(|part| whole().any(|it| it.ends_with(part.as_bytes())));
        let parts: Vec<_> = parts.iter().map(|part| part.range()).collect();
        parts.into_iter().for_each(|part| bytes[part].fill(b'*'));
        has_end
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Secrets({})", self.whole.len())
    }
}
