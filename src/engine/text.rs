//! Making text safe to paste, and recognising it again.

use super::io::Delivery;
use crate::Error;
use crate::tui::squeeze;

/// The longest prompt that Codex takes, in characters.
pub const MAX_PROMPT_CHARS: usize = 1 << 20;
/// Codex shows a longer paste as a placeholder.
const INLINE_CHARS: usize = 1000;

/// Checks that a prompt can be delivered, and gives the text that the model will receive.
///
/// Outer white space goes, since Codex trims it. Line endings become `\n`. Other control
/// characters, which could end the paste or be dropped, become their pictures, such as `␛`.
pub fn normalize_prompt(text: &str) -> Result<String, Error> {
    let text = text.trim_start_matches('\u{feff}').trim();
    check_prompt(text)?;
    let picture = |c: char| match c {
        '\n' | '\t' => c,
        '\r' => '\n',
        '\0'..='\x1f' => {
            char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        '\x7f' => '␡',
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    let text: String = text.replace("\r\n", "\n").chars().map(picture).collect();
    if text.starts_with('!') {
        let why = "Codex would run a prompt that starts with `!` as a shell command, with no \
                   approval; put a word before it";
        return Err(Error::BadText(why.into()));
    }
    Ok(text)
}

/// Fails for a prompt that Codex takes in no mode. `\r\n` counts as one character.
pub(crate) fn check_prompt(text: &str) -> Result<(), Error> {
    Err(Error::BadText(if text.trim_start_matches('\u{feff}').trim().is_empty() {
        "the prompt is empty".into()
    } else if text.chars().count() - text.matches("\r\n").count() > MAX_PROMPT_CHARS {
        format!("the prompt is longer than Codex's limit of {MAX_PROMPT_CHARS} characters")
    } else {
        return Ok(());
    }))
}

/// The pastes that put `text` in the composer.
///
/// A space before it keeps a `/` from being a command, and one after it closes any `@` or `$`
/// popup. A single word is cut in two, or it could be taken for the path of an image to attach.
pub(super) fn pastes(delivery: Delivery, text: &str) -> Result<Vec<String>, Error> {
    if delivery == Delivery::Slash {
        return match text.starts_with('/') && text.len() > 1 && !text.contains('\n') {
            true => Ok(vec![format!("{text} ")]),
            false => Err(Error::BadText("a slash command is one line that starts with `/`".into())),
        };
    }
    // A long paste is a placeholder in the composer, which would hide the space.
    if text.starts_with('/') && text.len() + 2 > INLINE_CHARS {
        return Ok(vec![" ".into(), format!("{text} ")]);
    }
    let may_be_path = text.len() <= INLINE_CHARS
        && text.contains(['.', '/'])
        && (!text.contains(char::is_whitespace)
            || text.starts_with(['/', '~', '\'', '"'])
            || text.contains("\\ "));
    let cut = text.rfind('.').map(|dot| dot + 1).filter(|&cut| cut < text.len());
    Ok(match cut.filter(|_| may_be_path) {
        Some(cut) => vec![format!(" {}", &text[..cut]), format!("{} ", &text[cut..])],
        None => vec![format!(" {text} ")],
    })
}

pub(super) fn bracketed(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// Whether a draft on screen is `pasted` and nothing else. A tall one shows only its end, and
/// only ASCII is sure to come back from the screen as it went in.
pub(super) fn is_draft_of(draft: &str, pasted: &str) -> bool {
    let ascii = |text: &str| text.chars().filter(char::is_ascii_graphic).collect::<String>();
    if pasted.len() > INLINE_CHARS && squeeze(draft).starts_with("[PastedContent") {
        return draft.matches('[').count() == 1;
    }
    let (shown, end) = (
        ascii(draft),
        ascii(&pasted[pasted.floor_char_boundary(pasted.len().saturating_sub(8 * INLINE_CHARS))..]),
    );
    let is_blank = |text: &str| text.trim().is_empty();
    end.ends_with(&shown) && (is_blank(pasted) || !is_blank(draft))
}

/// Whether the message that Codex took is the one that was sent.
pub(crate) fn is_echo_of(taken: &str, sent: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
    taken == sent || letters(taken) == letters(sent)
}
