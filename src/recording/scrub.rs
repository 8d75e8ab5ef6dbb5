//! Taking out of a recording what belongs to this machine or to Codex.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;
use regex::bytes::Regex;
use serde_json::{Value, json};

use super::Recording;
use crate::engine::Input;
use crate::protocol::rollout::{RolloutItem, RolloutLine};

const REMOVED: &str = "(scrubbed)";
/// Fields that hold Codex's instructions, or name an account.
const PRIVATE: &[&str] = &[
    "base_instructions",
    "developer_instructions",
    "user_instructions",
    "instructions",
    "dynamic_tools",
    "replacement_history",
    "creator_account_id",
    "creator_user_id",
    "repository_url",
];
/// Lines that hold nothing but instructions and settings.
const SETTINGS: &[&str] = &["world_state", "additional_tools", "thread_settings_applied"];

impl Recording {
    /// A copy that is fit to commit. Codex's built-in instructions and injected context are removed.
    /// The folders above the project and the Codex home, the user's home folder and each of `more`
    /// have their letters and digits replaced by `x`, which keeps every screen as it was laid out.
    pub fn scrub(&self, more: &[String]) -> io::Result<Self> {
        let hidden = self
            .private_paths()
            .into_iter()
            .filter_map(|path| path.into_os_string().into_string().ok());
        let mut hidden: Vec<String> =
            hidden.chain(more.iter().cloned()).filter(|text| text.len() > 2).collect();
        hidden.sort_by_key(|text| std::cmp::Reverse(text.len()));

        let mut scrubbed = self.clone();
        mask_terminal(&mut scrubbed.inputs, &hidden);
        for (_, input) in
            scrubbed.inputs.iter_mut().filter(|(_, input)| !matches!(input, Input::Pty(_)))
        {
            if let Input::Rollout(line) = input {
                *line = RolloutLine::parse(without_instructions(line))?.into();
            }
            let mut json = serde_json::to_vec(input)?;
            hidden.iter().for_each(|text| {
                let found: Vec<_> = memmem::find_iter(&json, text).collect();
                found
                    .into_iter()
                    .for_each(|at| json[at..at + text.len()].iter_mut().for_each(mask));
            });
            *input = serde_json::from_slice(&json)?;
        }
        Ok(scrubbed)
    }

    fn private_paths(&self) -> Vec<PathBuf> {
        let homes = self.inputs.iter().filter_map(|(_, input)| match input {
            Input::RolloutOpened(file) | Input::LinkThread { file: Some(file), .. } => {
                file.ancestors().find(|dir| dir.ends_with("sessions"))?.parent()
            }
            _ => None,
        });
        let mut paths: Vec<PathBuf> =
            homes.chain(self.cwd()).filter_map(Path::parent).map(Into::into).collect();
        if let Some(home) = std::env::home_dir() {
            let short = |path: &PathBuf| Some(Path::new("~").join(path.strip_prefix(&home).ok()?));
            paths.extend(paths.iter().filter_map(short).collect::<Vec<_>>());
            paths.push(home);
        }
        paths
    }
}

fn mask(byte: &mut u8) {
    if byte.is_ascii_alphanumeric() || !byte.is_ascii() {
        *byte = b'x';
    }
}

/// Searches the printed characters alone, since a path is wrapped, styled and split across reads.
fn mask_terminal(inputs: &mut [(u64, Input)], hidden: &[String]) {
    let mut bytes: Vec<&mut u8> = inputs
        .iter_mut()
        .filter_map(|(_, input)| match input {
            Input::Pty(bytes) => Some(bytes),
            _ => None,
        })
        .flatten()
        .collect();
    let stream: Vec<u8> = bytes.iter().map(|byte| **byte).collect();
    let token = Regex::new(r"(?-u)\x1b\[[0-?]*[ -/]*[@-~]|([^\x00- ])").expect("a valid pattern");
    let printed: Vec<usize> = token
        .find_iter(&stream)
        .filter(|found| found.len() == 1)
        .map(|found| found.start())
        .collect();
    let text: Vec<u8> = printed.iter().map(|&at| stream[at]).collect();
    for secret in
        hidden.iter().map(|secret| secret.replace(' ', "")).filter(|secret| !secret.is_empty())
    {
        for run in pieces(secret.as_bytes(), &text) {
            printed[run].iter().for_each(|&at| mask(bytes[at]));
        }
    }
}

/// Where `text` has all of `secret`, or a stretch of it around a slash: Codex repaints only the
/// cells that have changed.
fn pieces(secret: &[u8], text: &[u8]) -> Vec<Range<usize>> {
    const SEED: usize = 6;
    let seeds = secret.windows(SEED).enumerate().filter(|(_, seed)| seed.contains(&b'/'));
    let mut runs = Vec::new();
    for (from, seed) in seeds.chain([(0, secret)]) {
        runs.extend(memmem::find_iter(text, seed).map(|at| {
            let before = secret[..from].iter().rev().zip(text[..at].iter().rev());
            let after = secret[from..].iter().zip(&text[at..]);
            at - before.take_while(|(a, b)| a == b).count()
                ..at + after.take_while(|(a, b)| a == b).count()
        }));
    }
    runs
}

/// Replaces text within the line, which keeps the order of its keys.
fn without_instructions(line: &RolloutLine) -> String {
    let (Ok(whole), Some(payload)) = (serde_json::from_str::<Value>(line.raw()), line.payload())
    else {
        return line.raw().into();
    };
    let kinds = [&whole["payload"]["type"], &whole["type"]];
    if let Some(kind) =
        kinds.into_iter().filter_map(Value::as_str).find(|kind| SETTINGS.contains(kind))
    {
        return line.raw().replacen(payload.get(), &json!({"type": kind}).to_string(), 1);
    }
    let mut texts = Vec::new();
    private_texts(&whole["payload"], false, &mut texts);
    if line.message().is_some_and(|message| message.is_injected()) {
        private_texts(&whole["payload"]["content"], true, &mut texts);
    }
    // The tag that opens injected context is what marks it as such.
    let keeps_tag = !matches!(line.item(), RolloutItem::SessionMeta(_));
    texts.into_iter().fold(line.raw().into(), |raw: String, text| {
        let tag = text
            .split_inclusive('>')
            .next()
            .filter(|tag| keeps_tag && tag.starts_with('<') && tag.len() < 40);
        let tag = tag.or(text
            .starts_with("# AGENTS.md instructions")
            .then_some("# AGENTS.md instructions "));
        raw.replace(
            &json!(text).to_string(),
            &json!(format!("{}{REMOVED}", tag.unwrap_or_default())).to_string(),
        )
    })
}

fn private_texts<'a>(value: &'a Value, private: bool, texts: &mut Vec<&'a str>) {
    match value {
        // A short word is no instruction, and may be a key elsewhere in the line.
        Value::String(text) if private && (text.len() > 24 || text.contains([' ', '-', '/'])) => {
            texts.push(text)
        }
        Value::Array(items) => items.iter().for_each(|item| private_texts(item, private, texts)),
        Value::Object(fields) => {
            let is_structure = |key: &str| {
                matches!(
                    key,
                    "type" | "role" | "name" | "id" | "turn_id" | "call_id" | "phase" | "model"
                )
            };
            for (key, field) in
                fields.iter().filter(|(key, field)| !(field.is_string() && is_structure(key)))
            {
                private_texts(field, private || PRIVATE.contains(&key.as_str()), texts);
            }
        }
        _ => {}
    }
}
