//! Telling output that leaves every cell alone, as most of Codex's frames do. `vt100` does not say.

/// Whether it only sets the pen, the cursor or the title. A sequence that is cut in two does not.
pub(super) fn is_still(mut output: &[u8]) -> bool {
    while !output.is_empty() {
        let Some(rest) = skip(output) else { return false };
        output = rest;
    }
    true
}

fn skip(output: &[u8]) -> Option<&[u8]> {
    let (is_title, rest) = match output.strip_prefix(b"\x1b")? {
        [b'[', b'?', b'2', b'5', b'h' | b'l', rest @ ..]
        | [b'[', b'?', b'2', b'0', b'2', b'6', b'h' | b'l', rest @ ..] => return Some(rest),
        [b'[', rest @ ..] => (false, rest),
        [b']', b'0', b';', rest @ ..] => (true, rest),
        _ => return None,
    };
    let is_inside = |byte: &u8| if is_title { *byte >= b' ' } else { matches!(byte, b'0'..=b';') };
    match (is_title, &rest[rest.iter().position(|byte| !is_inside(byte))?..]) {
        (true, [b'\x07', rest @ ..]) | (false, [b'm' | b'H', rest @ ..]) => Some(rest),
        _ => None,
    }
}
