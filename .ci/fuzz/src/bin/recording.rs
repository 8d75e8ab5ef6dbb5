//! A recording or an asciicast. A recording can carry any input of the engine, the link's included.
#![no_main]

use codex_headless::recording::Recording;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(recording) = Recording::read(data) else { return };
    recording.to_asciicast().write(std::io::sink()).unwrap();
    recording.replay().with_snapshots().for_each(|event| drop(event.to_json()));
});
