//! Putting a condition to the person at the terminal.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write as _};

use codex_headless::event::{Action, Condition, ConditionState};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use super::output::{note, printable};

pub struct Person(Lines<BufReader<Stdin>>);

pub enum Reply {
    Action(String),
    Text(String),
}

impl Person {
    /// `None` without a terminal.
    pub fn present() -> Option<Self> {
        (io::stdin().is_terminal() && io::stderr().is_terminal())
            .then(|| Self(BufReader::new(tokio::io::stdin()).lines()))
    }

    /// Shows the question. What was typed before it is no answer to it.
    pub fn ask(&mut self, condition: &Condition) {
        super::tty::discard_input();
        let mut text = describe(condition);
        for (number, action) in (1..).zip(&condition.actions) {
            let _ = write!(text, "\n  {number}. {}", action.label.replace('\n', " "));
        }
        note(text);
        prompt();
    }

    /// `None` once the terminal is closed. Cancelling the wait loses nothing.
    pub async fn reply(&mut self, condition: &Condition) -> Option<Reply> {
        loop {
            let line = self.0.next_line().await.ok()??;
            let numbered = line
                .trim()
                .parse::<usize>()
                .ok()
                .and_then(|number| condition.actions.get(number.checked_sub(1)?));
            let meant = |action: &&Action| match line.trim().to_lowercase().as_str() {
                "y" | "yes" => [Action::APPROVE, Action::ACCEPT].contains(&action.id.as_str()),
                "n" | "no" => [Action::DENY, Action::REJECT].contains(&action.id.as_str()),
                word => word == action.id,
            };
            match numbered.or_else(|| condition.actions.iter().find(meant)) {
                Some(action) if action.id == Action::TEXT => note("Type your answer."),
                Some(action) => return Some(Reply::Action(action.id.clone())),
                None if condition.offers(Action::TEXT) && !line.trim().is_empty() => {
                    return Some(Reply::Text(line));
                }
                None => note(format_args!("Type a number from 1 to {}.", condition.actions.len())),
            }
            prompt();
        }
    }
}

fn prompt() {
    let _ = write!(io::stderr(), "? ");
}

/// What a condition asks, in full. Each row of the model's text is marked, so none can pass for ours.
pub fn describe(condition: &Condition) -> String {
    let mut text = condition.title().replace('\n', " ");
    let mut add = |label: &str, value: &dyn std::fmt::Display| {
        let _ = write!(
            text,
            "\n  {label}: {}",
            printable(&value.to_string()).replace('\n', "\n    | ")
        );
    };
    match &condition.state {
        ConditionState::Trust(trust) => {
            trust.workspace.iter().for_each(|folder| add("folder", folder))
        }
        ConditionState::Approval(approval) => {
            approval.agent.iter().for_each(|agent| add("subagent", agent));
            approval.reason.iter().for_each(|reason| add("reason", reason));
            approval.environment.iter().for_each(|environment| add("environment", environment));
            approval.workdir.iter().for_each(|folder| add("folder", &folder.display()));
            approval.command_parts.first().iter().for_each(|shell| add("run by", shell));
            approval.command.iter().for_each(|command| add("command", command));
            approval.paths.iter().for_each(|path| add("file", &path.display()));
            approval.permissions.iter().for_each(|permissions| add("with", permissions));
            if !approval.exact {
                add("note", &"this is not known exactly; part of it may be hidden");
            }
        }
        ConditionState::Question(question) => {
            question.schema.iter().for_each(|schema| add("form", schema))
        }
        ConditionState::Menu(_) => {}
    }
    text
}
