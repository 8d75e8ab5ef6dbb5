//! Matching the words of a command.

use super::quote;
use crate::shell;

/// The `command`, `except` and `only` of a rule.
#[derive(Debug, Clone)]
pub(super) struct CommandPattern {
    /// The alternatives for each leading word, of which there is at least one.
    pub leading: Vec<Vec<String>>,
    pub except: Vec<String>,
    pub only: Option<Vec<String>>,
}

impl CommandPattern {
    /// Whether the command starts with the leading words, exactly.
    pub fn leads(&self, words: &[String]) -> bool {
        words.len() >= self.leading.len()
            && self.leading.iter().zip(words).all(|(choices, word)| choices.contains(word))
    }

    /// Why a command that starts with the leading words is still not allowed.
    pub fn objection(&self, words: &[String]) -> Option<String> {
        let rest = words.get(self.leading.len()..)?;
        if let Some(excluded) = self.except.iter().find(|pattern| mentions(rest, pattern)) {
            return Some(format!("it excludes {}", quote(excluded)));
        }
        if let Some(only) = &self.only
            && let Some(extra) = rest.iter().find(|word| !only.contains(word))
        {
            return Some(format!("{} is not in its `only` list", quote(extra)));
        }
        let spelled_out = words.len() > 1 && (rest.is_empty() || self.only.is_some());
        (shell::steers(words) && !spelled_out).then(|| {
            format!(
                "{} decides what else runs, so a rule must name its arguments",
                quote(&words[0])
            )
        })
    }

    /// Whether the command may be the one meant, however it is spelled: the program by any path,
    /// other options before a subcommand, and the rule's own options anywhere.
    pub fn touches(&self, words: &[String]) -> bool {
        let ([programs, wanted @ ..], [program, arguments @ ..]) = (&self.leading[..], words)
        else {
            return false;
        };
        let program = shell::program_name(program);
        if !programs.iter().any(|named| shell::program_name(named).eq_ignore_ascii_case(program)) {
            return false;
        }
        let mut at = 0;
        wanted.iter().all(|choices| {
            if choices.iter().any(|choice| is_option(choice) && mentions(arguments, choice)) {
                return true;
            }
            // A word after an option may be that option's value.
            let skippable =
                |i: usize| arguments[i.saturating_sub(1)..=i].iter().any(|w| is_option(w));
            let stop =
                (at..arguments.len()).find(|&i| choices.contains(&arguments[i]) || !skippable(i));
            stop.inspect(|i| at = i + 1).is_some_and(|i| choices.contains(&arguments[i]))
        })
    }
}

/// `+` is for the likes of `cargo +nightly`.
fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

/// Whether a program could read any of these arguments as `pattern`. `--` does not end the search,
/// because it can itself be an option's value.
fn mentions(arguments: &[String], pattern: &str) -> bool {
    let names =
        || arguments.iter().map(|word| word.split_once('=').map_or(&**word, |(name, _)| name));
    let bundled = |letter: char| {
        names()
            .any(|name| name.starts_with('-') && !name.starts_with("--") && name.contains(letter))
    };
    arguments.iter().any(|word| word == pattern)
        || match pattern.strip_prefix('-') {
            None | Some("" | "-") => false,
            Some(long) if long.starts_with('-') => {
                names().any(|name| name.len() > 2 && pattern.starts_with(name))
            }
            Some(letters) if letters.len() <= 3 && letters.chars().all(bundled) => true,
            // Go programs take `-exec`, `--exec` and `-exec=x` alike.
            Some(_) => {
                names().any(|name| name == pattern || name.strip_prefix('-') == Some(pattern))
            }
        }
}
