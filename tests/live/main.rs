//! Tests against the real Codex, which they fetch with npm. `CODEX_VERSION` picks the release.

mod approvals;
mod binding;
mod cli;
#[path = "../support/digest.rs"]
mod digest;
mod exec;
mod link;
mod prompts;
mod proxy;
mod rig;
mod scenarios;
mod serve;
mod turns;
mod wrap;
