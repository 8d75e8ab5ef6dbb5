//! The engine's state machines, and what each tells the others.

use std::path::PathBuf;
use std::sync::Arc;

use super::binding::Binding;
use super::conditions::Conditions;
use super::interrupt::Interrupter;
use super::io::{Cause, Command, CommandId, Context, Delivery, Errand, Exit, Input, Output, Setup};
use super::readiness::{Change, Readiness};
use super::retraction::Retraction;
use super::screen::Screen;
use super::silence::{Alarm, UNENDED, UNREADABLE};
use super::submit::{Situation, Submitter};
use super::turns::Turns;
use crate::Error;
use crate::event::{Channel, Confidence, Draft, Kind, Payload, Source, TurnError};
use crate::protocol::ThreadId;
use crate::protocol::rollout::RolloutLine;
use crate::source::link::{Heard, LinkSource};
use crate::source::proxy::{Findings, ProxySource};
use crate::source::rollout::RolloutSource;
use crate::source::{Ending, Observation, committed};
use crate::terminal::Terminal;
use crate::tui::View;

/// Why a session is over that its user ended.
pub(crate) const STOPPED: &str = "the session was stopped";

#[derive(Debug)]
pub(super) struct Parts {
    pub source: Source,
    pub screen: Screen,
    pub readiness: Readiness,
    pub binding: Binding,
    pub turns: Turns,
    pub conditions: Conditions,
    pub submitter: Submitter,
    interrupter: Interrupter,
    retraction: Retraction,
    link: LinkSource,
    proxy: ProxySource,
    rollout: RolloutSource,
    file: Arc<str>,
    pub meta: Option<Payload>,
    /// The link's thread and file, while it may yet be swapped for another.
    provisional: Option<(ThreadId, Option<PathBuf>)>,
    /// Whether a source has accounted for the screen's present busy spell.
    accounted: bool,
    was_busy: bool,
    unended: Alarm,
    unreadable: Alarm,
    pub exit: Option<String>,
}

impl Parts {
    pub fn new(setup: &Setup, now: u64) -> Self {
        Self {
            source: setup.source,
            screen: Screen::new(setup.snapshot_interval_ms),
            readiness: Readiness::new(setup.source == Source::Link),
            binding: Binding::default(),
            turns: Turns::new(setup.source, now),
            conditions: Conditions::new(setup.source == Source::Link),
            submitter: Submitter::default(),
            interrupter: Interrupter::default(),
            retraction: Retraction::default(),
            link: LinkSource::default(),
            proxy: ProxySource::default(),
            rollout: RolloutSource::default(),
            file: "".into(),
            meta: None,
            provisional: None,
            accounted: false,
            was_busy: false,
            unended: Alarm::default(),
            unreadable: Alarm::default(),
            exit: None,
        }
    }

    pub fn start(&mut self, setup: &Setup, cx: &mut Context) {
        *self = Self::new(setup, cx.now);
        self.binding.is_named = setup.source == Source::Link;
        if let Some(thread) = setup.resume.as_ref().filter(|_| !self.binding.is_named) {
            self.binding.follow(thread.as_str(), None, &mut self.turns, cx);
        }
    }

    pub fn take(&mut self, input: Input, cx: &mut Context) {
        match input {
            Input::RolloutOpened(path) => {
                (self.rollout, self.meta) = (RolloutSource::default(), None);
                self.file = self.binding.bind(path, cx);
            }
            Input::Rollout(line) => self.rollout_line(line, cx),
            Input::RolloutError(message) => {
                cx.emit(Channel::Committed, Kind::Error { message, file: self.file.clone() })
            }
            Input::Discovered(files) => {
                if let Err(why) = self.binding.discovered(files, &mut self.turns, cx) {
                    self.submitter
                        .fail_unconfirmed(&format!("the prompt was submitted, but we {why}"), cx);
                }
            }
            Input::LinkThread { id, file, fresh } if self.link.thread.as_ref() != Some(&id) => {
                self.turns.close(Ending::interrupted("thread_switched"), cx);
                self.link.thread = Some(id.clone());
                self.provisional = Some((id, file));
                if self.readiness.keeps(fresh, cx) {
                    self.adopt_thread(cx);
                }
            }
            Input::Link(message) => {
                let mut link = std::mem::take(&mut self.link);
                link.read(message, cx.now, |heard| self.hear(heard, cx));
                self.link = link;
            }
            Input::Proxy(traffic) => {
                let found = self.proxy.read(traffic, cx.now);
                self.take_findings(found, cx);
            }
            Input::LinkAnswered(id) => self.conditions.resolved(&id, cx),
            Input::Command(id, command) => {
                if let Err(error) = self.command(id, command, cx) {
                    cx.reply(id, Err(error));
                }
            }
            Input::Cancel(id) => self.submitter.cancel(id),
            Input::Watch(watched) => {
                self.screen.watched = watched;
                self.screen.mark_changed();
            }
            Input::Warning { code, message } => cx.publish(Draft::warning(&code, message)),
            _ => {}
        }
    }

    fn adopt_thread(&mut self, cx: &mut Context) {
        let Some((id, file)) = self.provisional.take() else { return };
        self.binding.follow(id.as_str(), file.clone(), &mut self.turns, cx);
        if let Some(file) = file {
            self.binding.bind(file, cx);
        }
    }

    fn rollout_line(&mut self, line: Arc<RolloutLine>, cx: &mut Context) {
        committed::events(&line, &self.file).for_each(|kind| cx.emit(Channel::Committed, kind));
        // A fork in the older layout repeats its parent's first line after its own.
        if self.meta.is_none() && line.session_meta().is_some() {
            self.meta = Some(Payload(line.clone()));
        }
        self.proxy.rollout_line(&line);
        for observation in self.rollout.read(&line, cx.now) {
            self.observe(observation, cx);
        }
    }

    fn hear(&mut self, heard: Heard, cx: &mut Context) {
        match heard {
            Heard::Observation(observation) => self.observe(observation, cx),
            Heard::Request(request) => self.conditions.requested(*request, cx),
            Heard::Resolved(id) => self.conditions.resolved(&id, cx),
            Heard::TurnOver(turn) => self.conditions.turn_over(&turn, cx),
            Heard::Warning(message) => cx.publish(Draft::warning("codex", message)),
        }
    }

    fn take_findings(&mut self, Findings { observations, ignored }: Findings, cx: &mut Context) {
        for kind in ignored {
            cx.publish(Draft::semantic(kind, Source::Proxy, Confidence::High));
        }
        observations.into_iter().for_each(|observation| self.observe(observation, cx));
    }

    fn observe(&mut self, observation: Observation, cx: &mut Context) {
        let (from, was_open) = (cx.out.len(), self.turns.open.is_some());
        self.turns.observe(observation, cx);
        self.unended = Alarm::default();
        self.submitter.confirm(from, cx);
        if was_open != self.turns.open.is_some() {
            self.accounted = self.screen.is_busy() || !was_open;
            self.binding.reassure();
            cx.out.push(Output::Rollout(Errand::Expect));
            self.screen.set_active(self.is_active(), cx);
        }
    }

    fn command(&mut self, id: CommandId, command: Command, cx: &mut Context) -> Result<(), Error> {
        match command {
            Command::Submit(Delivery::Steer, _) if !self.is_working() => Err(Error::NoTurn),
            Command::Submit(delivery, text) => self.submitter.push(id, delivery, &text),
            Command::Answer(answer) => {
                self.conditions.answer(id, answer, self.screen.view.dialog(), cx)
            }
            Command::Interrupt | Command::Settle => {
                if command == Command::Settle {
                    self.submitter.close(|| Error::Exited(STOPPED.into()), cx);
                }
                self.interrupter.begin(id, command == Command::Settle, &self.turns, cx);
                Ok(())
            }
        }
    }

    /// Whether a turn is running. The screen's word counts only where no source can be relied on.
    fn is_active(&self) -> bool {
        self.turns.open.is_some()
            || (!self.binding.is_named && !self.accounted && self.screen.is_busy())
    }

    pub fn is_working(&self) -> bool {
        self.is_active() || self.submitter.unconfirmed().is_some()
    }

    /// Runs after each frame, title and status report. It presses no key, since the rest of the
    /// same chunk of output may show that the screen has moved on.
    pub fn observe_screen(&mut self, cx: &mut Context) {
        if self.source != Source::Link
            && self.turns.open.is_none()
            && let Some(prefix) = &self.screen.title.thread_prefix
        {
            self.binding.is_named = true;
            self.binding.follow(prefix, None, &mut self.turns, cx);
        }
        let configured = match self.source {
            Source::Link => self.link.thread.is_some(),
            _ => self.screen.title.is_set && !self.screen.title.awaits_thread,
        };
        match self.readiness.advance(&self.screen, configured, self.is_working(), cx) {
            Some(Change::Renew) => {
                drop(self.submitter.push(CommandId::OWN, Delivery::Slash, "/clear"))
            }
            Some(Change::Ready) => {
                self.adopt_thread(cx);
                cx.emit(Channel::Session, Kind::Ready { source: self.source });
            }
            None => {}
        }
        let busy = self.screen.is_busy() && self.readiness.is_ready();
        if std::mem::replace(&mut self.was_busy, busy) != busy {
            self.busy_changed(busy, cx);
        }
        self.screen.set_active(self.is_active(), cx);
        self.conditions.watch(self.screen.view.dialog(), cx);
    }

    fn busy_changed(&mut self, busy: bool, cx: &mut Context) {
        if busy {
            self.screen.begin_shadow(cx);
            cx.out.push(Output::Rollout(Errand::Expect));
            if self.turns.open.is_none() {
                self.binding.suspect(cx);
            }
        } else {
            self.screen.end_shadow(cx);
            self.accounted = false;
        }
        if !self.binding.is_named {
            self.turns.screen_is_busy(self.screen.shadow_turn(), cx);
        }
    }

    /// Runs after each input.
    pub fn advance(&mut self, terminal: &Terminal, cx: &mut Context) {
        let found = self.proxy.advance(self.binding.bound.as_ref().map(|(id, _)| id), cx.now);
        self.take_findings(found, cx);
        let from = cx.out.len();
        self.turns.advance(cx);
        self.check_silence(cx);
        self.submitter.confirm(from, cx);
        self.observe_screen(cx);
        self.conditions.press(self.screen.view.dialog(), cx);
        let working = self.is_working();
        self.interrupter.advance(working, &self.turns, &self.screen, self.link.thread.as_ref(), cx);
        if self.source != Source::Link {
            self.retraction.advance(self.screen.view.composer(), terminal, cx);
        }
        let was_unconfirmed = self.submitter.unconfirmed().is_some();
        let mut submitter = std::mem::take(&mut self.submitter);
        submitter.advance(self.situation(), cx);
        self.submitter = submitter;
        // A quick turn can be over before the screen shows it.
        if !was_unconfirmed && self.submitter.unconfirmed().is_some() {
            self.binding.suspect(cx);
        }
    }

    fn check_silence(&mut self, cx: &mut Context) {
        let shows_ours = self
            .screen
            .title
            .thread_prefix
            .as_ref()
            .is_none_or(|prefix| self.binding.follows(prefix));
        let is_over = self.turns.open.is_some() && shows_ours && self.screen.is_surely_idle();
        if self.unended.advance(is_over, UNENDED, cx) {
            let why = "Codex is idle, but no source has said how its turn ended";
            cx.publish(Draft::warning("evidence_lost", why));
            self.turns.close(Ending::failed(TurnError::new("evidence_lost", why)), cx);
        }
        let why =
            "Codex shows nothing that is understood; `codex-headless doctor` checks this release";
        if self.unreadable.advance(self.screen.view == View::Blank, UNREADABLE, cx) {
            cx.publish(Draft::warning("screen_unreadable", why));
        }
        if self.unreadable.has_rung() {
            self.submitter.close(|| Error::Unconfirmed(why.into()), cx);
        }
    }

    fn situation(&self) -> Situation<'_> {
        Situation {
            screen: &self.screen,
            ready: self.readiness.is_ready() && self.retraction.until.is_none(),
            settled: self.readiness.is_settled(),
            renewing: self.readiness.is_renewing(),
            turn_open: self.turns.open.is_some(),
            working: self.is_active(),
            requested: self.conditions.has_requests(),
        }
    }

    pub fn deadline(&self) -> Option<u64> {
        let deadlines = [
            self.unended.deadline(),
            self.unreadable.deadline(),
            self.readiness.deadline(),
            self.binding.deadline(),
            self.proxy.deadline(),
            self.turns.deadline(),
            self.conditions.deadline(),
            self.interrupter.deadline(),
            self.retraction.until,
            self.submitter.deadline(self.situation()),
        ];
        deadlines.into_iter().flatten().min()
    }

    pub fn exit(&mut self, Exit { code, signal, cause }: Exit, screen: &str, cx: &mut Context) {
        let (why, ending) = match cause {
            Cause::Stopped => (STOPPED.into(), Ending::interrupted("stopped")),
            Cause::LinkLost(why) => {
                cx.publish(Draft::warning("link_lost", &why));
                (why.clone(), Ending::failed(TurnError::new("link_lost", why)))
            }
            Cause::Exited => {
                let why = obituary(code, signal, screen);
                (why.clone(), Ending::failed(TurnError::new("codex_exited", why)))
            }
        };
        let from = cx.out.len();
        self.turns.close(ending, cx);
        self.submitter.confirm(from, cx);
        self.submitter.close(|| Error::Exited(why.clone()), cx);
        self.interrupter.close(cx);
        self.conditions.close(cx);
        self.busy_changed(false, cx);
        self.screen.view = View::Blank;
        self.screen.set_active(false, cx);
        self.accounted = true;
        cx.emit(Channel::Session, Kind::Exit { exit_code: code, signal });
        self.exit = Some(why);
    }

    /// Nothing happens after the exit.
    pub fn refuse(&self, input: Input, cx: &mut Context) {
        if let Input::Command(id, _) = input {
            cx.reply(id, Err(Error::Exited(self.exit.clone().unwrap_or_default())));
        }
    }
}

/// Says how Codex exited. If it gave an error, that is on its screen.
pub(crate) fn obituary(code: Option<i32>, signal: Option<i32>, screen: &str) -> String {
    let how = match (code, signal) {
        (_, Some(signal)) => return format!("Codex was killed by signal {signal}"),
        (Some(0) | None, None) => return "Codex exited".into(),
        (Some(code), None) => format!("Codex exited with status {code}"),
    };
    let rows: Vec<&str> = screen.lines().map(str::trim).filter(|row| !row.is_empty()).collect();
    let error = rows.iter().position(|row| row.to_lowercase().contains("error"));
    let words: Vec<&str> =
        rows[error.unwrap_or(rows.len().saturating_sub(3))..].iter().take(3).copied().collect();
    if words.is_empty() { how } else { format!("{how}: {}", words.join(" ")) }
}
