//! The value of one word, where bash, dash and zsh agree on it whatever the files and variables.

use std::str::Chars;

const EXPANSION: &str = "a variable or substitution";
const OPEN_QUOTE: &str = "an unfinished quote";

/// The word without its quoting, or what keeps it from having a fixed value.
pub(super) fn literal(word: &str) -> Result<String, &'static str> {
    let mut value = String::with_capacity(word.len());
    let mut chars = word.chars();
    while let Some(c) = chars.next() {
        match c {
            '\'' => {
                let (quoted, rest) = chars.as_str().split_once('\'').ok_or(OPEN_QUOTE)?;
                // Under zsh's RC_QUOTES this is a quote character.
                if rest.starts_with('\'') {
                    return Err("a doubled quote");
                }
                value.push_str(quoted);
                chars = rest.chars();
            }
            '"' => double_quoted(&mut chars, &mut value)?,
            '\\' => value.push(chars.next().filter(|&c| c != '\n').ok_or("a split word")?),
            '$' | '`' => return Err(EXPANSION),
            // `^` and `#` are patterns under zsh's EXTENDED_GLOB.
            '*' | '?' | '[' | ']' | '^' | '#' => return Err("a glob"),
            '{' | '}' => return Err("a brace expansion"),
            // zsh turns `=ls` into the path of `ls`, in the places where `~` is a home folder.
            '~' | '=' if value.is_empty() || value.ends_with(['=', ':']) => {
                return Err("a `~` or `=` expansion");
            }
            _ if c.is_whitespace() => return Err("unusual whitespace"),
            _ if c.is_ascii_alphanumeric() || "-_./:,+@%=~".contains(c) || !c.is_ascii() => {
                value.push(c);
            }
            _ => return Err("an unquoted special character"),
        }
    }
    Ok(value)
}

fn double_quoted(chars: &mut Chars, value: &mut String) -> Result<(), &'static str> {
    loop {
        match chars.next().ok_or(OPEN_QUOTE)? {
            '"' => return Ok(()),
            '$' if chars.as_str().starts_with('"') => value.push('$'),
            '$' | '`' => return Err(EXPANSION),
            '\\' => match chars.next().ok_or(OPEN_QUOTE)? {
                '\n' => {}
                c @ ('$' | '`' | '"' | '\\') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}

/// The likely value of a word that is not literal.
pub(super) fn guess(word: &str) -> String {
    word.replace("$'", "").replace(['\'', '"', '\\'], "")
}
