//! Terminal output, in which the byte 0xff and the two that follow it are a resize.
#![no_main]

use codex_headless::terminal::{Size, Terminal, Window};
use codex_headless::tui::{self, Title, View};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut terminal = Terminal::with_scrollback(Size::default(), 50);
    for (n, mut piece) in data.split(|byte| *byte == 0xff).enumerate() {
        if let (1.., [cols, rows, rest @ ..]) = (n, piece) {
            terminal.resize(Size { cols: (cols % 128).into(), rows: (rows % 32).into() });
            piece = rest;
        }
        terminal.feed(piece, |_, _| {});
    }
    let text = terminal.plain(Window::Full);
    let _ = (View::read(&terminal), Title::parse(terminal.title()), terminal.repaint());
    let _ = (terminal.markdown(Window::Recent(60)), tui::assistant_in_progress(&text));
    let _ = (tui::detect_approval(&text), tui::detect_trust_dialog(&text));
});
