//! Tests against the real Codex, which they fetch with npm. `CODEX_VERSION` picks the release.

mod approvals;
mod binding;
mod cli;
mod link;
mod prompts;
mod rig;
mod turns;
mod wrap;
