//! The approval overlay. Its text is wrapped, clipped and partly the model's, so it is never exact.

use super::dialog::{Choice, ESC, joined};
use super::list::{Entry, List, Row};
use crate::event::{Action, Approval, Subject};

/// How each heading begins. A narrow window wraps the rest.
const HEADINGS: &[(&str, Subject)] = &[
    ("Would you like to run", Subject::Command),
    ("Would you like to make", Subject::Edit),
    ("Would you like to grant", Subject::Permissions),
    ("Would you like to send", Subject::Other),
    ("Do you want to approve network", Subject::Network),
];

/// What each label means. One that ends in `*` is a prefix.
const LABELS: &[(&str, &str)] = &[
    ("Yes, proceed", Action::APPROVE),
    ("Yes, just this once", Action::APPROVE),
    ("Yes, grant these permissions", Action::APPROVE),
    ("Yes, grant these permissions for this turn", Action::APPROVE),
    ("Allow", Action::APPROVE),
    ("Yes, and don't ask again for commands*", Action::APPROVE_ALWAYS),
    ("Yes, and allow this host in the future", Action::APPROVE_ALWAYS),
    ("Always allow", Action::APPROVE_ALWAYS),
    ("Yes, and don't ask again for these files", Action::APPROVE_SESSION),
    ("Yes, and don't ask again for this command in this session", Action::APPROVE_SESSION),
    ("Yes, and allow this host for this conversation", Action::APPROVE_SESSION),
    ("Yes, and allow these permissions for this session", Action::APPROVE_SESSION),
    ("Yes, grant these permissions for this session", Action::APPROVE_SESSION),
    ("Allow for this session", Action::APPROVE_SESSION),
    ("No, continue without*", Action::DENY),
    ("Deny", Action::DENY),
    ("Cancel", Action::DENY),
    ("No, and tell Codex*", Action::ABORT),
];

fn meaning(label: &str) -> Option<&'static str> {
    let fits =
        |known: &str| known.strip_suffix('*').map_or(known == label, |k| label.starts_with(k));
    LABELS.iter().find(|(known, _)| fits(known)).map(|&(_, action)| action)
}

/// The approval, the row where it begins, and its choices.
pub(super) fn parse(rows: &[Row], list: &List) -> Option<(Approval, usize, Vec<Choice>)> {
    let above = &rows[..list.top];
    let heading =
        above.iter().enumerate().rev().filter(|(_, row)| row.bold).find_map(|(at, row)| {
            let known =
                HEADINGS.iter().find(|(start, _)| row.text.trim_start().starts_with(start))?;
            Some((at, known.1))
        });
    // The labels decide: a small window hides the heading, and a message can imitate it.
    let is_its =
        |entry: &Entry| entry.label.contains(',') && meaning(split_hotkey(entry).0).is_some();
    if !list.entries.iter().any(is_its) {
        return None;
    }
    let (top, subject) = heading.unwrap_or((list.top.saturating_sub(2), Subject::Other));
    let body = &above[top..];
    let mut paragraphs = body.split(|row| row.text.is_empty()).map(joined);
    let title = heading.and_then(|_| paragraphs.next()).unwrap_or_default();
    let reason = paragraphs.find_map(|text| Some(text.strip_prefix("Reason: ")?.to_owned()));
    let paths = body.iter().filter_map(|row| row.text.strip_prefix("  Destination: "));
    let approval = Approval {
        title,
        subject,
        reason,
        command: command(body),
        paths: paths.filter(|_| subject == Subject::Edit).map(Into::into).collect(),
        ..of_list(list)
    };
    Some((approval, top, choices(list)))
}

/// An MCP server's request to run a tool is a form whose first choice is `Allow`.
pub(super) fn parse_form(title: &str, list: &List) -> Option<(Approval, Vec<Choice>)> {
    (list.entries.first()?.label == "Allow").then(|| {
        (Approval { title: title.into(), subject: Subject::Mcp, ..of_list(list) }, choices(list))
    })
}

fn of_list(list: &List) -> Approval {
    let options = list.entries.iter().map(|entry| split_hotkey(entry).0.into()).collect();
    Approval { options, selected_index: list.selected, ..Approval::default() }
}

/// From the first `$` row that starts a paragraph, down to the list.
fn command(body: &[Row]) -> Option<String> {
    let start =
        body.windows(2).position(|w| w[0].text.is_empty() && w[1].text.starts_with("  $ "))?;
    let rows = body[start + 1..].iter().map(|row| row.text.strip_prefix("  ").unwrap_or(&row.text));
    Some(rows.collect::<Vec<_>>().join("\n")[2..].trim_end().into())
}

/// An entry's label, and the key in brackets after it.
fn split_hotkey(entry: &Entry) -> (&str, Option<&str>) {
    match entry.text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")) {
        Some((label, "esc")) => (label, Some(ESC)),
        Some((label, key)) if key.len() == 1 => (label, Some(key)),
        // A chord, or a named key: the entry is chosen with the arrows instead.
        Some((label, key)) if !key.contains('`') && key.len() < 20 => (label, None),
        _ if entry.text.contains("  ") => (&entry.label, None),
        _ => (&entry.text, None),
    }
}

fn choices(list: &List) -> Vec<Choice> {
    let choice = |entry: &Entry| {
        let (label, key) = split_hotkey(entry);
        let action = match meaning(label) {
            Some(action) => Action::new(action, label),
            None => Action::option(entry.index, label),
        };
        Choice { action, index: entry.index, key: key.map(Into::into) }
    };
    let mut choices: Vec<Choice> = list.entries.iter().map(choice).collect();
    let find = |choices: &[Choice], id| choices.iter().find(|c| c.action.id == id).cloned();
    // A small window clips the last entry, but Esc still cancels.
    if !list.indented && find(&choices, Action::ABORT).or(find(&choices, Action::DENY)).is_none() {
        choices.push(Choice::key(Action::new(Action::ABORT, "Cancel"), ESC));
    }
    if let (None, Some(abort)) = (find(&choices, Action::DENY), find(&choices, Action::ABORT)) {
        choices
            .push(Choice { action: Action::new(Action::DENY, "No, which ends the turn"), ..abort });
    }
    choices
}
