//! Whatever has the keyboard in the composer's place.

use super::list::{List, Row};
use super::{approval, squeeze};
use crate::event::{Action, Approval, ConditionState, Menu, Question, TrustDialog, TrustOption};
use crate::terminal::Terminal;

/// The Esc key, in the one encoding that the bytes after it cannot turn into another key.
pub(crate) const ESC: &str = "\x1b[27u";

/// Screens that are known by a phrase of theirs: the name, and the phrase.
const MENUS: &[(&str, &str)] = &[
    ("login", "Welcome to Codex"),
    ("login", "Sign in with ChatGPT"),
    ("update", "Update available"),
    ("model-migration", "Try new model"),
    ("implement-plan", "Implement this plan?"),
    ("resume-picker", "Resume a previous session"),
    ("rewind", "Browsing transcript"),
    ("rewind", "to edit prev"),
    ("pager", "pgup/pgdn to page"),
];

/// A blocking screen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dialog {
    /// What it asks.
    pub state: ConditionState,
    pub(crate) choices: Vec<Choice>,
    /// The highlighted entry, if it has a list.
    pub(crate) selected: Option<usize>,
    /// The part of its text that moving the highlight leaves alone.
    pub(crate) identity: String,
    certain: bool,
}

/// An action, and how to take it: by `key`, or else by Enter on the entry at `index`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Choice {
    pub action: Action,
    pub index: usize,
    pub key: Option<String>,
}

impl Choice {
    pub(super) fn key(action: Action, key: &str) -> Self {
        Self { action, index: 0, key: Some(key.into()) }
    }
}

impl Dialog {
    /// The answers that it shows.
    pub fn actions(&self) -> Vec<Action> {
        self.choices.iter().map(|choice| choice.action.clone()).collect()
    }

    /// Whether it has a list or key hints. Without them it may be a passing frame.
    pub fn is_certain(&self) -> bool {
        self.certain
    }

    pub(super) fn read(terminal: &Terminal) -> Option<Self> {
        let row = |(text, index): (String, u16)| {
            let indent = text.bytes().position(|byte| byte != b' ');
            let first = indent.and_then(|indent| terminal.cell(index, indent as u16));
            Row { text, bold: first.is_some_and(|c| c.bold), dim: first.is_some_and(|c| c.dim) }
        };
        Self::parse(terminal.rows().zip(0..).map(row).collect())
    }

    /// Without the cursor, a prompt marker as the last thing in column 0 is taken for the composer.
    pub(super) fn from_text(screen: &str) -> Option<Self> {
        let row = |text: &str| Row { text: text.trim_end().into(), bold: true, dim: false };
        let rows: Vec<Row> = screen.lines().map(row).collect();
        let marker = rows.iter().rposition(|row| row.text.starts_with(['›', '»']));
        let dialog_below = List::find(&rows).is_some_and(|list| {
            let entry = format!("› {}. ", list.selected + 1);
            marker.is_none_or(|at| at < list.top || rows[at].text.starts_with(&entry))
        });
        let has_footer = has_key_hints(&footer(&rows));
        ((marker.is_none() || dialog_below) && has_footer).then(|| Self::parse(rows)).flatten()
    }

    fn parse(mut rows: Vec<Row>) -> Option<Self> {
        while rows.pop_if(|row| row.text.is_empty()).is_some() {}
        rows.first()?;
        // The composer gives up the cursor while Codex quits, which can take seconds.
        if rows.iter().rev().take(6).any(|row| row.text.starts_with("› Shutting down")) {
            return None;
        }
        let Some(list) = List::find(&rows) else { return Some(menu(&rows, None)) };
        let listed = |state, choices, top: usize| Self {
            state,
            choices,
            selected: Some(list.selected),
            identity: squeeze(&joined(&rows[top..list.top])),
            certain: true,
        };
        let known = if list.indented {
            form(&rows, &list).map(|(state, top, choices)| {
                // Its first row counts the unanswered, which the highlight changes.
                let place: String = rows[top].text.split_whitespace().take(2).collect();
                let dialog = listed(state, choices, top + 1);
                Self { identity: place + &dialog.identity, ..dialog }
            })
        } else if let Some((state, choices)) = trust(&rows, &list) {
            Some(Self { identity: "trust".into(), ..listed(state, choices, list.top) })
        } else {
            approval::parse(&rows, &list).map(|(approval, top, choices)| {
                listed(ConditionState::Approval(approval.into()), choices, top)
            })
        };
        known.or_else(|| Some(menu(&rows, Some(&list).filter(|list| !list.indented))))
    }
}

/// The rows as one paragraph.
pub(super) fn joined(rows: &[Row]) -> String {
    let rows = rows.iter().map(|row| row.text.trim()).filter(|text| !text.is_empty());
    rows.collect::<Vec<_>>().join(" ")
}

fn footer(rows: &[Row]) -> String {
    let rows = &rows[..rows.iter().rposition(|row| !row.text.is_empty()).map_or(0, |at| at + 1)];
    let last = &rows[rows.len().saturating_sub(2)..];
    joined(last).to_lowercase()
}

fn has_key_hints(footer: &str) -> bool {
    let footer = footer.replace("esc to interrupt", "");
    footer.split([' ', '/']).any(|word| matches!(word, "enter" | "esc" | "q"))
}

fn labels(list: &List) -> Vec<String> {
    list.entries.iter().map(|entry| entry.label.clone()).collect()
}

fn options(list: &List) -> Vec<Choice> {
    let choice = |index, label| Choice { action: Action::option(index, label), index, key: None };
    list.entries.iter().map(|entry| choice(entry.index, &entry.label)).collect()
}

fn trust(rows: &[Row], list: &List) -> Option<(ConditionState, Vec<Choice>)> {
    let [yes, no] = &list.entries[..] else { return None };
    let is_trust = yes.label == "Trust and continue"
        || (yes.label == "Yes, continue" && no.label == "No, quit");
    is_trust.then_some(())?;
    // A long path wraps at any character.
    let workspace = rows[..list.top].split(|row| row.text.is_empty()).find_map(|paragraph| {
        let text: String = paragraph.iter().map(|row| row.text.trim_start()).collect();
        let path =
            text.strip_prefix("> You are in").or_else(|| text.strip_prefix("Folder access"))?;
        Some(path.trim().to_owned())
    });
    let (mut options, mut choices) = (Vec::new(), Vec::new());
    for (entry, action) in [(yes, Action::ACCEPT), (no, Action::REJECT)] {
        options
            .push(TrustOption { key: (entry.index + 1).to_string(), label: entry.label.clone() });
        choices.push(Choice {
            action: Action::new(action, &entry.label),
            index: entry.index,
            key: None,
        });
    }
    Some((ConditionState::Trust(TrustDialog { visible: true, workspace, options }), choices))
}

/// A question of the model's (`Question 1/2`), or a field of an MCP server's form (`Field 1/1`).
fn form(rows: &[Row], list: &List) -> Option<(ConditionState, usize, Vec<Choice>)> {
    let (top, is_field, number, total) =
        rows[..list.top].iter().enumerate().rev().find_map(|(at, row)| {
            let mut words = row.text.split_whitespace();
            let kind = words.next().filter(|kind| matches!(*kind, "Question" | "Field"))?;
            let (number, total) = words.next()?.split_once('/')?;
            Some((at, kind == "Field", number.parse().ok()?, total.parse().ok()?))
        })?;
    let body = &rows[top + 1..list.top];
    if is_field && let Some((approval, choices)) = approval::parse_form(&joined(body), list) {
        return Some((ConditionState::Approval(approval.into()), top, choices));
    }
    let question =
        Question { question: joined(body), number, total, options: labels(list), schema: None };
    let mut choices = options(list);
    if !footer(rows).contains("clear notes") {
        let action = if is_field { Action::DENY } else { Action::ABORT };
        choices.push(Choice::key(Action::new(action, "Do not answer"), ESC));
    }
    Some((ConditionState::Question(question), top, choices))
}

fn menu(rows: &[Row], list: Option<&List>) -> Dialog {
    let footer = footer(rows);
    let above = &rows[..list.map_or(rows.len(), |list| list.top)];
    // The conversation may still be on screen above a menu, and can quote any phrase.
    let is_chat = |row: &Row| row.text.starts_with('•') || (row.dim && row.text.starts_with('›'));
    let top = above.iter().rposition(is_chat).map_or(0, |at| at + 1);
    let is_text = |row: &&Row| row.text.contains(char::is_alphabetic);
    let heading = || above[top..].iter().filter(is_text).rfind(|row| row.bold && list.is_some());
    let known = MENUS.iter().find_map(|&(name, phrase)| {
        let from = if name == "login" && top > 0 { rows.len() } else { top };
        Some((name, rows[from..].iter().find(|row| row.text.contains(phrase))?))
    });
    let first = above[top..].iter().find(is_text);
    let (name, title) = match known {
        Some((name @ "model-migration", _)) => (name, first),
        Some((name, row)) => (name, Some(row)),
        None => ("unknown", heading().or(first)),
    };
    let title = title.map(|row| row.text.trim().to_owned()).unwrap_or_default();
    let mut choices = list.map(options).unwrap_or_default();
    let leaves = |key: &str, verbs: &[&str]| {
        let hint = |verb| [" ", " to ", " to go "].map(|to| format!("{key}{to}{verb}"));
        verbs.iter().flat_map(hint).any(|hint| format!(" {footer}").contains(&format!(" {hint}")))
    };
    if leaves("q", &["close", "quit"]) {
        choices.push(Choice::key(Action::new(Action::DISMISS, "Close"), "q"));
    } else if leaves("esc", &["back", "cancel", "close", "skip", "start new"]) {
        choices.push(Choice::key(Action::new(Action::DISMISS, "Close"), ESC));
    }
    let selected = list.map(|list| list.selected);
    let options = list.map(labels).unwrap_or_default();
    Dialog {
        // The steps of a login share their heading.
        identity: format!(
            "{name} {} {:?}",
            squeeze(&title),
            list.map(|_| options.first().filter(|_| name == "login"))
        ),
        certain: list.is_some() || known.is_some() || has_key_hints(&footer),
        state: ConditionState::Menu(Menu {
            name: name.into(),
            title,
            options,
            selected_index: selected.unwrap_or(0),
        }),
        choices,
        selected,
    }
}

/// The approval overlay at the end of a plain snapshot. One that is only quoted there is not found.
pub fn detect_approval(screen: &str) -> Option<Approval> {
    match Dialog::from_text(screen)?.state {
        ConditionState::Approval(approval) => Some(*approval),
        _ => None,
    }
}

/// Whether a plain snapshot ends with an approval overlay.
pub fn is_approval_visible(screen: &str) -> bool {
    detect_approval(screen).is_some()
}

/// The trust dialog in a plain snapshot.
pub fn detect_trust_dialog(screen: &str) -> TrustDialog {
    match Dialog::from_text(screen).map(|dialog| dialog.state) {
        Some(ConditionState::Trust(trust)) => trust,
        _ => TrustDialog::default(),
    }
}
