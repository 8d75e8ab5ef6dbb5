//! The methods that read files: history, recordings and policies.

use std::path::Path;
use std::time::Duration;

use super::Call;
use super::params::{CheckParams, ListParams, Played, RecordingParams, home};
use super::rpc::Fault;
use crate::history::SessionPage;
use crate::policy::{Policy, Scope, Verdict};
use crate::recording::Recording;
use crate::terminal::Window;

/// Keeps slow reading from holding up other calls.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await.map_err(Fault::internal)?
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> Fault {
    Fault::failed("unreadable", error)
}

pub(super) async fn list(_: Call, params: ListParams) -> Result<SessionPage, Fault> {
    blocking(move || home(params.home).list(&params.options).map_err(unreadable)).await
}

pub(super) fn open_recording(file: &Path, rollout: Option<&Path>) -> Result<Recording, Fault> {
    let in_file = |file: &Path, error| unreadable(format!("{}: {error}", file.display()));
    let recording = Recording::open(file).map_err(|error| in_file(file, error))?;
    rollout.into_iter().try_fold(recording, |recording, file| {
        recording.with_rollout(file).map_err(|error| in_file(file, error))
    })
}

pub(super) async fn play(_: Call, params: RecordingParams) -> Result<Played, Fault> {
    blocking(move || {
        let replay = open_recording(&params.file, params.rollout.as_deref())?.replay();
        let mut replay = if params.events.snapshots { replay.with_snapshots() } else { replay };
        let events = replay.run_until(params.until_ms.map_or(Duration::MAX, Duration::from_millis));
        Ok(Played {
            events: params.events.pick(&events),
            screen: replay.terminal().plain(Window::Viewport),
        })
    })
    .await
}

pub(super) async fn check(_: Call, params: CheckParams) -> Result<Verdict, Fault> {
    blocking(move || {
        Ok(Policy::load(params.policy)
            .map_err(Fault::params)?
            .check_script(&params.script, &Scope::new(params.cwd)))
    })
    .await
}
