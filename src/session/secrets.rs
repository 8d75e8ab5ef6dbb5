//! Keeping the login's own credentials out of events and recordings, should a command print them.

use super::Options;
use crate::Error;
use crate::engine::Input;
use crate::protocol::app_server::ServerMessage;
use crate::protocol::rollout::RolloutLine;
pub(crate) use crate::secrets::Secrets;

impl Secrets {
    pub fn of(options: &Options) -> Self {
        Self::new(crate::secrets::of_login(options.codex_home().path(), &options.env))
    }

    /// Fails for a text that is meant for the model and holds a credential.
    pub fn refuse(&self, text: &str) -> Result<(), Error> {
        match self.are_in(text) {
            true => Err(Error::BadText("the text holds the credential of this Codex login".into())),
            false => Ok(()),
        }
    }

    /// Says whether it found any. The proxy masks its own inputs, since it also knows what each
    /// request carries.
    pub fn mask(&self, input: &mut Input) -> bool {
        match input {
            // Cell for cell, or the screen would shift.
            Input::Pty(bytes) => self.blot(bytes),
            Input::Rollout(line) => {
                let masked = self.masked(line.raw().as_bytes());
                let masked = masked.and_then(|masked| RolloutLine::parse(masked).ok());
                masked.map(|masked| *line = masked.into()).is_some()
            }
            Input::Link(message) if message.delta().is_none_or(|it| self.are_in(&it.delta)) => {
                let masked = self.masked(message.raw());
                masked.map(|masked| *message = ServerMessage::parse(masked.into())).is_some()
            }
            _ => false,
        }
    }
}
