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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::terminal::{Size, Terminal};

    const PIECES: &str = "\x1b[?2026h|\x1b[?2026l|\x1b[?25l|\x1b[?25h|\x1b[2;3H|\x1b[1m|\x1b[m|\x1b[K|\
        \x1b[2J|\x1b[?1049h|\x1b[?2004h|\x1b]0;é\x07|\x1b]0;a\x1bcb\x07|\x1b[1\nm|\x1b[|\x1b|m|x|\n";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn the_stamp_changes_whenever_the_screen_does(
            writes in prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 1..4), 40),
        ) {
            let pieces: Vec<_> = PIECES.split('|').collect();
            let mut terminal = Terminal::new(Size { cols: 4, rows: 3 });
            let look = |t: &Terminal| (t.styled(), t.cursor(), t.takes_pastes());
            for write in writes {
                let before = (terminal.stamp(), look(&terminal));
                let bytes: String = write.iter().map(|index| *index.get(&pieces)).collect();
                terminal.feed(bytes.as_bytes(), |_, _| {});
                prop_assert!(terminal.stamp() != before.0 || look(&terminal) == before.1, "{bytes:?}");
            }
        }
    }
}
