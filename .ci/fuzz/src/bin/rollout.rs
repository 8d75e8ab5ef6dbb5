//! A rollout, read as a transcript and as events.
#![no_main]

use codex_headless::history::{CodexHome, Thread};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("rollout.jsonl");
    std::fs::write(&file, data).unwrap();
    let open = || Thread::open(&CodexHome::new(dir.path()), &file).into_iter();
    open().flat_map(Thread::entries).for_each(drop);
    open().flat_map(Thread::events).for_each(|event| drop(event.to_json()));
});
