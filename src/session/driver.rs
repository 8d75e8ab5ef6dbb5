//! The session's task: its timer, its rollout, and its end.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::core::Shared;
use super::discover;
use super::launch::Backend;
use super::pty::Managed;
use crate::engine::{Cause, Errand, Exit, Input};
use crate::history::{RolloutFile, Start, Tail, Tailed};

/// How long the PTY may stay open after Codex has exited, as it does if a stray child holds it.
const DRAIN: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) enum Message {
    Errand(Errand),
    /// The engine's deadline moved up.
    Alarm,
    /// Codex is running in a PTY of ours.
    Manage(Arc<Managed>),
    End(Exit),
}

pub(super) struct Driver {
    pub shared: Arc<Shared>,
    pub backend: Arc<Backend>,
    pub messages: mpsc::UnboundedReceiver<Message>,
    pub last: Last,
}

/// Ends the session when it is dropped, as it is even if the task dies with its runtime.
pub(super) struct Last(Arc<Shared>, Exit);

impl Last {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self(shared, Exit { cause: Cause::Stopped, ..Exit::default() })
    }
}

impl Drop for Last {
    fn drop(&mut self) {
        self.0.input(Input::Exit(std::mem::take(&mut self.1)));
        self.0.core().release();
    }
}

impl Driver {
    pub async fn run(self) {
        // `last` is bound first, so that all else is gone by the time that it ends the session.
        let Self { mut last, shared, backend, mut messages } = self;
        let (mut tail, mut managed) = (None::<Tail>, None::<Arc<Managed>>);
        let mut link_lost = std::pin::pin!(or_never(backend.link.as_ref().map(|link| link.lost())));
        let mut exit = loop {
            let wait = {
                let mut core = shared.core();
                core.alarm = core.engine.deadline();
                core.alarm
                    .map(|alarm| Duration::from_millis(alarm.saturating_sub(core.clock.now())))
            };
            let next_line = tail.as_mut().map(async |tail| {
                shared.room().await;
                tail.next().await
            });
            tokio::select! {
                biased;
                Some(message) = messages.recv() => match message {
                    Message::Errand(errand) => run_errand(errand, &mut tail, &shared).await,
                    Message::Alarm => {}
                    Message::Manage(codex) => managed = Some(codex),
                    Message::End(exit) => break exit,
                },
                _ = or_never(managed.as_ref().map(|codex| codex.process.exited())) => break Exit::default(),
                why = &mut link_lost => break Exit { cause: Cause::LinkLost(why), ..Exit::default() },
                next = or_never(next_line) => {
                    backend.caught_up().await;
                    take(next, &shared);
                }
                () = or_never(wait.map(sleep)) => shared.input(Input::Tick),
            }
        };
        shared.hurry();
        if let Some(codex) = &managed {
            let status = codex.process.end().await;
            if exit.cause == Cause::Exited {
                (exit.code, exit.signal) = (status.code, status.signal);
            }
            let _ = timeout(DRAIN, or_never(codex.take_drained())).await;
        }
        // A host's Codex keeps its backend past a stop.
        if let (Some(link), true) =
            (&backend.link, managed.is_some() || exit.cause != Cause::Stopped)
        {
            if exit.cause == Cause::Exited && exit.code != Some(0) && link.server.has_exited() {
                exit.cause = Cause::LinkLost(link.lost().await);
            }
            link.server.end().await;
        }
        backend.caught_up().await;
        while let Ok(message) = messages.try_recv() {
            if let Message::Errand(errand @ Errand::Follow { .. }) = message {
                run_errand(errand, &mut tail, &shared).await;
            }
        }
        drain(&mut tail, &shared);
        tracing::debug!(?exit, "the session ends");
        last.1 = exit;
    }
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

async fn run_errand(errand: Errand, tail: &mut Option<Tail>, shared: &Arc<Shared>) {
    let home = shared.options.codex_home();
    match errand {
        Errand::Expect => tail.iter_mut().for_each(Tail::expect_more),
        Errand::Follow { prefix, file, old } => {
            tracing::debug!(thread = prefix, old, "following a thread");
            drain(tail, shared);
            let start = if old { Start::Recent } else { Start::Whole };
            *tail = Some(match file.and_then(RolloutFile::from_path) {
                Some(file) => Tail::rollout(&home, file, start),
                None => Tail::thread(&home, &prefix, start),
            });
        }
        Errand::Discover { since, replied, prompt, screen } => {
            let query = discover::Query {
                home,
                cwd: shared.options.cwd.clone(),
                pid: shared.core().pid,
                since,
                replied,
                prompt,
                screen,
            };
            let found = tokio::task::spawn_blocking(move || query.run()).await;
            shared.input(Input::Discovered(found.unwrap_or_default()));
        }
    }
}

fn drain(tail: &mut Option<Tail>, shared: &Shared) {
    let Some(tail) = tail else { return };
    tail.expect_more();
    std::iter::from_fn(|| tail.try_next()).for_each(|next| take(next, shared));
}

fn take(next: Tailed, shared: &Shared) {
    shared.input(match next {
        Tailed::Opened(path) => Input::RolloutOpened(path),
        Tailed::Line(line) => Input::Rollout(line.into()),
        Tailed::Error(message) => Input::RolloutError(message),
    });
}
