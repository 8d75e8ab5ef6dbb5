//! Messages for the server. Calls that could start a program or touch a file are left out.
#![no_main]

use std::io::{Cursor, sink};

/// An escape could spell any of the others.
const LEFT_OUT: [&str; 10] = [
    "\\u",
    "\"file\"",
    ".start",
    ".prepare",
    "exec.",
    "history.",
    "replay",
    "\"record\"",
    "\"policy\"",
    "\"home\"",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let is_harmless = |line: &&[u8]| {
        let text = String::from_utf8_lossy(line);
        !LEFT_OUT.iter().any(|name| text.contains(name))
    };
    let lines: Vec<_> = data.split_inclusive(|byte| *byte == b'\n').filter(is_harmless).collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let input = Cursor::new(lines.concat());
    runtime
        .block_on(codex_headless::server::serve(input, sink(), std::future::pending::<()>()))
        .unwrap();
});
