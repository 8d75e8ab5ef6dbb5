//! The `exec.*` methods.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::sync::Mutex;

use tokio::sync::watch;

use super::Call;
use super::files::{blocking, unreadable};
use super::params::{Done, ExecOpened, ExecParams, ExecStart, FileParams, SavedExec, StepNotice};
use super::rpc::Fault;
use super::wire::notification;
use crate::exec::{Canceller, Outcome, Run, Saved};
use crate::lock;

/// How many runs that have ended keep their outcome.
const ENDED: u64 = 256;

type Handle = (Canceller, watch::Receiver<Option<Outcome>>);

#[derive(Default)]
pub(super) struct Execs(Mutex<(HashMap<u64, Handle>, u64)>);

impl Execs {
    pub async fn cancel_all(&self) {
        let runs: Vec<Handle> = lock(&self.0).0.values().cloned().collect();
        runs.iter().for_each(|(canceller, _)| canceller.cancel());
        for (_, mut outcome) in runs {
            let _ = outcome.wait_for(Option::is_some).await;
        }
    }

    fn get(&self, id: u64) -> Result<Handle, Fault> {
        lock(&self.0)
            .0
            .get(&id)
            .cloned()
            .ok_or_else(|| Fault::params(format!("there is no run {id}")))
    }
}

pub(super) async fn start(
    call: Call,
    ExecStart { options, task }: ExecStart,
) -> Result<ExecOpened, Fault> {
    // A client must not believe that a run is guarded or recorded when it is not.
    let unused = [
        ("trust", options.trust),
        ("policy", options.policy.is_some()),
        ("policyText", options.policy_text.is_some()),
        ("source", options.source.is_some()),
        ("upstream", options.upstream.is_some()),
        ("record", options.record.is_some()),
    ];
    if let Some((name, _)) = unused.iter().find(|(_, is_given)| *is_given) {
        return Err(Fault::params(format!("`{name}` does not apply to an exec run")));
    }
    let (options, _) = blocking(|| options.read()).await?;
    let mut run = Run::start(&options, task).await?;
    let (ended, outcome) = watch::channel(None);
    let exec_id = {
        let (runs, count) = &mut *lock(&call.server.execs.0);
        *count += 1;
        runs.retain(|id, (_, outcome)| id + ENDED > *count || outcome.borrow().is_none());
        runs.insert(*count, (run.canceller(), outcome));
        *count
    };
    let (outbox, mut replied) = (call.server.outbox.clone(), call.replied);
    tokio::spawn(async move {
        let _ = replied.changed().await;
        while let Some(step) = run.next().await {
            outbox.send(notification("exec.step", &StepNotice { exec_id, step })).await;
        }
        ended.send_replace(Some(run.outcome().await));
    });
    Ok(ExecOpened { exec_id })
}

pub(super) async fn outcome(call: Call, params: ExecParams) -> Result<Outcome, Fault> {
    let (_, mut outcome) = call.server.execs.get(params.exec_id)?;
    let outcome = outcome.wait_for(Option::is_some).await.map_err(Fault::internal)?;
    Ok(outcome.clone().unwrap_or_default())
}

pub(super) async fn cancel(call: Call, params: ExecParams) -> Result<Done, Fault> {
    call.server.execs.get(params.exec_id)?.0.cancel();
    Ok(Done {})
}

pub(super) async fn read(_: Call, FileParams { file }: FileParams) -> Result<SavedExec, Fault> {
    let read = move || {
        let mut saved = Saved::new(BufReader::new(File::open(&file)?));
        let steps = saved.by_ref().collect::<std::io::Result<_>>()?;
        Ok::<_, std::io::Error>(SavedExec { steps, outcome: saved.outcome()? })
    };
    blocking(move || read().map_err(unreadable)).await
}
