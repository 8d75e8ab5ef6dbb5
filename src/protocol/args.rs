//! Codex's command line.

use std::ffi::OsString;

/// A flag with its value, or a word that is no flag.
#[derive(Debug)]
pub(crate) struct Arg {
    pub name: String,
    /// Empty if it has none.
    pub value: String,
    /// The place of the argument after it.
    #[cfg_attr(not(feature = "proxy"), expect(dead_code))]
    pub end: usize,
}

/// The arguments up to any `--`. `takes_value` says which flags do.
pub(crate) fn read_args(args: &[OsString], takes_value: impl Fn(&str) -> bool) -> Vec<Arg> {
    let mut words = args.iter().take_while(|arg| *arg != "--").map(|arg| arg.to_string_lossy());
    let (mut read, mut end) = (Vec::new(), 0);
    while let Some(word) = words.next() {
        let attached = match word.as_bytes() {
            [b'-', b'-', ..] => word.split_once('='),
            [b'-', _, _, ..] => word.split_at_checked(2),
            _ => None,
        };
        let (name, value) = attached.unwrap_or((&word, ""));
        let next = (attached.is_none() && takes_value(name)).then(|| words.next()).flatten();
        end += 1 + usize::from(next.is_some());
        let value = next.map_or_else(|| value.trim_start_matches('=').into(), Into::into);
        read.push(Arg { name: name.into(), value, end });
    }
    read
}
