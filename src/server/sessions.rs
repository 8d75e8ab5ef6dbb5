//! The `session.*` methods.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::Call;
use super::files::{blocking, open_recording};
use super::hosted::Hosted;
use super::params::*;
use super::rpc::Fault;
use crate::event::{Action, Outcome};
use crate::terminal::{Size, Window};
use crate::{Error, Options, Session, State, lock};

/// How many sessions that have ended keep their events.
const ENDED: usize = 16;

#[derive(Default)]
pub(super) struct Sessions(Mutex<(Vec<Arc<Hosted>>, u64)>);

impl Sessions {
    pub async fn stop_all(&self) {
        let sessions = std::mem::take(&mut lock(&self.0).0);
        join_all(sessions.iter().map(|hosted| hosted.stop())).await;
    }
}

type Reply<T = Done> = Result<T, Fault>;

fn done(result: Result<(), Error>) -> Reply {
    result.map(|()| Done {}).map_err(Fault::from)
}

impl Call {
    fn hosted(&self, id: &str) -> Reply<Arc<Hosted>> {
        let found = lock(&self.server.sessions.0).0.iter().find(|hosted| hosted.id == id).cloned();
        found.ok_or_else(|| Fault::params(format!("there is no session `{id:.100}`")))
    }

    async fn start(&self, session: Session, events: Selection) -> Reply<Opened> {
        let (session_id, ()) = self.open(session.clone(), events, session.start()).await?;
        Ok(Opened { session_id, pid: session.pid() })
    }

    /// The session is the client's only if `start` succeeds; otherwise it sends no event.
    async fn open<T>(
        &self,
        session: Session,
        events: Selection,
        start: impl Future<Output = Result<T, Error>>,
    ) -> Reply<(String, T)> {
        let id = {
            let (_, count) = &mut *lock(&self.server.sessions.0);
            *count += 1;
            format!("s{count}")
        };
        let (hosted, pump) = Hosted::new(
            id.clone(),
            session,
            events,
            self.server.outbox.clone(),
            self.replied.clone(),
        );
        let started = start.await?;
        tokio::spawn(pump);
        let (sessions, _) = &mut *lock(&self.server.sessions.0);
        let is_over = |hosted: &Arc<Hosted>| hosted.has_ended() && lock(&hosted.feed).is_none();
        let mut excess =
            sessions.iter().filter(|hosted| is_over(hosted)).count().saturating_sub(ENDED);
        sessions.retain(|hosted| {
            !(is_over(hosted) && excess.checked_sub(1).map(|left| excess = left).is_some())
        });
        sessions.push(hosted.into());
        Ok((id, started))
    }
}

async fn new_session(options: SessionOptions) -> Reply<(Session, Selection)> {
    blocking(|| options.read()).await.map(|(options, events)| (Session::new(options), events))
}

pub(super) async fn start(call: Call, options: SessionOptions) -> Reply<Opened> {
    let (session, events) = new_session(options).await?;
    call.start(session, events).await
}

pub(super) async fn create(call: Call, options: SessionOptions) -> Reply<Opened> {
    let (session, events) = new_session(options).await?;
    Ok(Opened { session_id: call.open(session, events, async { Ok(()) }).await?.0, pid: None })
}

pub(super) async fn prepare(call: Call, options: SessionOptions) -> Reply<Prepared> {
    let (session, events) = new_session(options).await?;
    let (session_id, launch) = call.open(session.clone(), events, session.prepare()).await?;
    let text = |text: OsString| text.to_string_lossy().into_owned();
    let env = launch.env.into_iter().map(|(name, value)| (text(name), text(value))).collect();
    Ok(Prepared {
        session_id,
        program: launch.program,
        args: launch.args.into_iter().map(text).collect(),
        env,
        cwd: launch.cwd,
    })
}

pub(super) async fn replay(
    call: Call,
    ReplayParams { file, unattended, options }: ReplayParams,
) -> Reply<Opened> {
    let (session, events) = blocking(move || {
        let recording = open_recording(&file, None)?;
        let recorded =
            || Ok((Options::new(recording.cwd().unwrap_or(".".as_ref())), Selection::default()));
        let (options, events) = options.map_or_else(recorded, SessionOptions::read)?;
        Ok((
            Session::replay(if unattended { recording.unattended() } else { recording }, options),
            events,
        ))
    })
    .await?;
    call.start(session, events).await
}

pub(super) async fn replayed(call: Call, params: SessionParams) -> Reply {
    let hosted = call.hosted(&params.session_id)?;
    let verdict = hosted.session.replayed().await;
    hosted.stop().await;
    done(verdict)
}

pub(super) async fn attach(call: Call, params: AttachParams) -> Reply {
    done(call.hosted(&params.session_id)?.attach(&call.server.outbox, params.pid))
}

pub(super) async fn output(call: Call, params: BytesParams) -> Reply {
    let feed = lock(&call.hosted(&params.session_id)?.feed).clone();
    feed.ok_or(Error::WrongStage("has no PTY attached"))?.output(&params.bytes()?).await;
    Ok(Done {})
}

pub(super) async fn exited(call: Call, params: ExitedParams) -> Reply {
    let feed = lock(&call.hosted(&params.session_id)?.feed).take().and_then(Arc::into_inner);
    feed.ok_or(Error::WrongStage("has no PTY attached"))?.exited(params.exit_code, params.signal);
    Ok(Done {})
}

pub(super) async fn ready(call: Call, params: SessionParams) -> Reply {
    done(call.hosted(&params.session_id)?.session.ready().await)
}

pub(super) async fn prompt(call: Call, params: TextParams) -> Reply<Prompted> {
    let turn = call.hosted(&params.session_id)?.session.prompt(&params.text).await?;
    Ok(Prompted { turn_id: turn.id().clone() })
}

pub(super) async fn outcome(call: Call, params: TurnParams) -> Reply<Outcome> {
    let outcome = call.hosted(&params.session_id)?.outcome(&params.turn_id).await;
    outcome.ok_or_else(|| {
        Fault::params(format!("`{:.100}` is not one of the session's latest turns", params.turn_id))
    })
}

pub(super) async fn steer(call: Call, params: TextParams) -> Reply {
    done(call.hosted(&params.session_id)?.session.steer(&params.text).await)
}

pub(super) async fn queue(call: Call, params: TextParams) -> Reply {
    done(call.hosted(&params.session_id)?.session.queue(&params.text).await)
}

pub(super) async fn slash(call: Call, params: TextParams) -> Reply {
    done(call.hosted(&params.session_id)?.session.slash(&params.text).await)
}

pub(super) async fn interrupt(call: Call, params: SessionParams) -> Reply {
    done(call.hosted(&params.session_id)?.session.interrupt().await)
}

pub(super) async fn answer(call: Call, params: AnswerParams) -> Reply {
    let session = &call.hosted(&params.session_id)?.session;
    let AnswerParams { condition_id, action, text, by, rule, .. } = &params;
    done(match text {
        Some(text) if action == Action::TEXT && by.is_none() && rule.is_none() => {
            session.answer_text(condition_id, text).await
        }
        Some(_) => {
            return Err(Fault::params("`text` needs the action `text`, and no `by` or `rule`"));
        }
        None => {
            let by = by.as_deref().unwrap_or("user");
            session.answer_by(condition_id, action, by, rule.as_deref()).await
        }
    })
}

pub(super) async fn write(call: Call, params: BytesParams) -> Reply {
    done(call.hosted(&params.session_id)?.session.write(params.bytes()?))
}

pub(super) async fn resize(
    call: Call,
    ResizeParams { session_id, cols, rows }: ResizeParams,
) -> Reply {
    done(call.hosted(&session_id)?.session.resize(Size { cols, rows }))
}

pub(super) async fn state(call: Call, params: SessionParams) -> Reply<State> {
    Ok(call.hosted(&params.session_id)?.session.state())
}

pub(super) async fn screen(call: Call, params: ScreenParams) -> Reply<Screen> {
    let session = &call.hosted(&params.session_id)?.session;
    let window = params.rows.map_or(Window::Viewport, Window::Recent);
    // The PTY is read on another thread, so output can come between any two of these reads.
    let (seq, (repaint, size)) = loop {
        let seq = session.state().seq;
        let screen = session.with_terminal(|terminal| (terminal.repaint(), terminal.size()));
        if session.state().seq == seq {
            break (seq, screen);
        }
    };
    let (plain, markdown) = (session.screen(window), session.screen_markdown(window));
    Ok(Screen {
        plain,
        markdown,
        assistant_in_progress: session.assistant_in_progress(),
        repaint,
        seq,
        size,
    })
}

pub(super) async fn subscribe(call: Call, params: SubscribeParams) -> Reply {
    call.hosted(&params.session_id)?.select(params.events);
    Ok(Done {})
}

pub(super) async fn events(call: Call, params: EventsParams) -> Reply<Backlog> {
    Ok(call.hosted(&params.session_id)?.backlog(params.from_seq))
}

pub(super) async fn list(call: Call, _: NoParams) -> Reply<SessionIds> {
    Ok(SessionIds {
        session_ids: lock(&call.server.sessions.0)
            .0
            .iter()
            .map(|hosted| hosted.id.clone())
            .collect(),
    })
}

pub(super) async fn stop(call: Call, params: SessionParams) -> Reply {
    call.hosted(&params.session_id)?.stop().await;
    Ok(Done {})
}
