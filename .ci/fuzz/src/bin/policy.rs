//! The same text as a policy, and as a script for the starter policy to judge. Nothing is run.
#![no_main]

use std::sync::LazyLock;

use codex_headless::policy::{Policy, Scope};

static STARTER: LazyLock<Policy> =
    LazyLock::new(|| include_str!("../../../../examples/starter-policy.toml").parse().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let scope = Scope::new("/project");
    if let Ok(policy) = text.parse::<Policy>() {
        let _ = policy.check_script("git status -s && sudo ls", &scope);
        let _ = policy.check_edit(&["src/main.rs".into()], &scope);
    }
    let _ = (STARTER.check_script(text, &scope), codex_headless::shell::classify(text));
});
