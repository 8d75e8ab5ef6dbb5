//! Writing to standard output and standard error.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use serde::Serialize;

use super::Failure;

/// Text from a user, a model or a file, with nothing in it that a terminal would act on or that
/// would reorder a line. Line breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match acts(c) {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown.into()
}

/// Prints a line on standard output as it is.
pub fn print(line: impl Display) -> Result<(), Failure> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// Prints a line on standard error, made printable. A closed standard error stops nothing.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

/// The same JSON, with escapes for the control characters that JSON itself lets through.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    // The lead bytes of everything that `printable` escapes and that JSON may hold raw.
    let bytes = json.as_bytes();
    let suspect = memchr::memchr3(0x7f, 0xc2, 0xe2, bytes).or(memchr::memchr(b'\r', bytes));
    if suspect.is_none() {
        return json.into();
    }
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // Raw, it can only lie between tokens.
            '\r' => shown.push(' '),
            '\u{7f}'.. if matches!(printable(c.encode_utf8(&mut [0; 4])), Cow::Owned(_)) => {
                let _ = write!(shown, "\\u{:04x}", c as u32);
            }
            _ => shown.push(c),
        }
    }
    shown.into()
}

/// Prints a value as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print_events([value])
}

/// Prints many values at once, a line of JSON each.
pub fn print_events(values: impl IntoIterator<Item = impl Serialize>) -> Result<(), Failure> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    for value in values {
        let json = serde_json::to_string(&value).map_err(io::Error::from)?;
        writeln!(stdout, "{}", printable_json(&json))?;
    }
    Ok(stdout.flush()?)
}
