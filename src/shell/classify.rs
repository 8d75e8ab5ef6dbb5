//! Commands that are surely just a read, a search or a listing.

use serde::Serialize;

use super::Script;

/// What a command does to files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum FileOp {
    /// `cat FILE` or `sed -n 10,20p FILE`.
    Read {
        /// The file, as the command names it.
        path: String,
        /// The first line, from 1, unless the whole file is read.
        #[serde(skip_serializing_if = "Option::is_none")]
        start_line: Option<u64>,
        /// The last line, unless the file is read to its end.
        #[serde(skip_serializing_if = "Option::is_none")]
        end_line: Option<u64>,
    },
    /// `rg`, `grep` or `find`.
    Search {
        /// The pattern, if there is exactly one.
        #[serde(skip_serializing_if = "Option::is_none")]
        query: Option<String>,
        /// Where it looks, if it names exactly one place.
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<String>,
    },
    /// `ls`.
    List {
        /// What it lists, if not the working folder.
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<String>,
    },
}

/// The file operation that a script amounts to, if it is one command of literal words whose
/// options are all known to be harmless. The script comes without its shell wrapper.
///
/// ```
/// use codex_headless::shell::{FileOp, classify};
///
/// assert_eq!(classify("ls -la src"), Some(FileOp::List { path: Some("src".into()) }));
/// assert_eq!(classify("cat a > b"), None);
/// ```
pub fn classify(script: &str) -> Option<FileOp> {
    let read: fn(&[String]) -> Option<FileOp> = match script.split_ascii_whitespace().next()? {
        "cat" => cat,
        "sed" => sed,
        "ls" => ls,
        "find" => find,
        "rg" => |arguments| search(&RG, arguments),
        "grep" => |arguments| search(&GREP, arguments),
        _ => return None,
    };
    match Script::parse(script) {
        Script { commands, obstacle: None } if commands.len() == 1 => read(&commands[0][1..]),
        _ => None,
    }
}

/// The harmless options of a program. Long ones are separated by spaces.
struct Options {
    short: &'static str,
    short_with_value: &'static str,
    long: &'static str,
    long_with_value: &'static str,
}

const NONE: Options = Options { short: "", short_with_value: "", long: "", long_with_value: "" };
const CAT: Options = Options { short: "AbEensTtv", long: "number", ..NONE };
const SED: Options = Options { short: "n", short_with_value: "e", long: "quiet silent", ..NONE };
const LS: Options = Options {
    short: "1AaCcdFGghiLlnopRrSstUu",
    long: "all almost-all classify color group-directories-first human-readable recursive",
    ..NONE
};
const RG: Options = Options {
    short: "0.abcFHIiLlNnoPqSsUuvwx",
    short_with_value: "ABCdegMmTt",
    long: "case-sensitive column count files files-with-matches files-without-match fixed-strings \
           follow heading hidden ignore-case invert-match json line-number multiline no-filename \
           no-heading no-ignore no-ignore-vcs no-line-number no-messages only-matching pcre2 \
           smart-case vimgrep with-filename word-regexp",
    long_with_value: "after-context before-context color context glob iglob max-columns max-count \
                      max-depth regexp sort type type-not",
};
const GREP: Options = Options {
    short: "abcEFGHhIiLlnoPqRrsvwx",
    short_with_value: "ABCem",
    long: "color count extended-regexp files-with-matches fixed-strings ignore-case invert-match \
           line-number only-matching recursive word-regexp",
    long_with_value: "after-context before-context context exclude exclude-dir include max-count \
                      regexp",
};

fn among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

#[derive(Default)]
struct Arguments<'a> {
    /// Each option's name, without dashes, and its value.
    options: Vec<(&'a str, &'a str)>,
    operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    fn read(known: &Options, words: &'a [String]) -> Option<Self> {
        let mut read = Self::default();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                read.operands.extend(words.by_ref());
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |(n, v)| (n, Some(v)));
                let value = match among(known.long_with_value, name) {
                    true => value.or_else(|| words.next())?,
                    false => among(known.long, name).then_some("")?,
                };
                read.options.push((name, value));
            } else if let Some(mut letters) = word.strip_prefix('-').filter(|l| !l.is_empty()) {
                while !letters.is_empty() {
                    let (name, rest) = letters.split_at_checked(1)?;
                    if known.short_with_value.contains(name) {
                        read.options
                            .push((name, if rest.is_empty() { words.next()? } else { rest }));
                        break;
                    }
                    read.options.push((known.short.contains(name).then_some(name)?, ""));
                    letters = rest;
                }
            } else {
                read.operands.push(word);
            }
        }
        Some(read)
    }

    fn values(&self, names: &str) -> Vec<&'a str> {
        self.options
            .iter()
            .filter(|(name, _)| among(names, name))
            .map(|&(_, value)| value)
            .collect()
    }

    /// The values of these options, or else the first operand.
    fn take_patterns(&mut self, names: &str) -> Option<Vec<&'a str>> {
        match self.values(names) {
            values if !values.is_empty() => Some(values),
            _ => (!self.operands.is_empty()).then(|| vec![self.operands.remove(0)]),
        }
    }

    fn file(&self) -> Option<String> {
        single(&self.operands).filter(|path| !matches!(path.as_str(), "" | "-"))
    }
}

fn single(words: &[impl AsRef<str>]) -> Option<String> {
    if let [word] = words { Some(word.as_ref().into()) } else { None }
}

fn cat(words: &[String]) -> Option<FileOp> {
    let path = Arguments::read(&CAT, words)?.file()?;
    Some(FileOp::Read { path, start_line: None, end_line: None })
}

fn sed(words: &[String]) -> Option<FileOp> {
    let mut arguments = Arguments::read(&SED, words)?;
    arguments.values("n quiet silent").first()?;
    let program = single(&arguments.take_patterns("e")?)?;
    let range = program.strip_suffix('p')?;
    let (first, last) = range.split_once(',').unwrap_or((range, range));
    // `+3` is an offset to sed.
    let line = |text: &str| text.parse().ok().filter(|&n: &u64| n > 0 && !text.starts_with('+'));
    let start = line(first)?;
    let end_line = if last == "$" { None } else { Some(line(last)?.max(start)) };
    Some(FileOp::Read { path: arguments.file()?, start_line: Some(start), end_line })
}

fn ls(words: &[String]) -> Option<FileOp> {
    let operands = Arguments::read(&LS, words)?.operands;
    (operands.len() <= 1).then(|| FileOp::List { path: single(&operands) })
}

fn search(known: &Options, words: &[String]) -> Option<FileOp> {
    let mut arguments = Arguments::read(known, words)?;
    let query = match arguments.values("files").is_empty() {
        true => single(&arguments.take_patterns("e regexp")?),
        false => None,
    };
    Some(FileOp::Search { query, path: single(&arguments.operands) })
}

fn find(words: &[String]) -> Option<FileOp> {
    const ALONE: &str = "! ( ) -a -and -empty -not -o -or -print -print0 -prune";
    const PATTERNS: &str = "-iname -ipath -iregex -name -path -regex";
    const WITH_VALUE: &str = "-maxdepth -mindepth -mmin -mtime -newer -printf -size -type";

    let places = words.iter().take_while(|word| !word.starts_with(['-', '!', '('])).count();
    let mut patterns = Vec::new();
    let mut tests = words[places..].iter();
    while let Some(test) = tests.next() {
        if among(PATTERNS, test) {
            patterns.push(tests.next()?);
        } else if among(WITH_VALUE, test) {
            tests.next()?;
        } else if !among(ALONE, test) {
            return None;
        }
    }
    // A pattern that is negated or pruned is not what the search is for.
    let inverted = words.iter().any(|word| among("! -not -prune", word));
    let query = single(&patterns).filter(|_| !inverted);
    Some(FileOp::Search { query, path: single(&words[..places]) })
}
