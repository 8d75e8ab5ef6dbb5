//! Telling the conversation from the furniture around it, in a plain or Markdown snapshot.

use super::title::is_spinner;
use super::{Dialog, WorkingState, detect_activity};

/// How the bullets begin that report a tool rather than an answer.
const NOT_ANSWERS: &[&str] = &[
    "Ran ",
    "Running ",
    "You ran ",
    "Explored",
    "Exploring",
    "Edited ",
    "Added ",
    "Deleted ",
    "Called ",
    "Calling ",
    "Spawned",
    "Closed",
    "Updated Plan",
    "Finished waiting",
    "Booting MCP",
];

fn unstyled(line: &str) -> String {
    line.replace('*', "")
}

/// Whether a line is a horizontal rule.
pub fn is_divider_line(line: &str) -> bool {
    let rule = line.chars().filter(|c| matches!(c, '─' | '━' | '═' | '▔')).count();
    rule >= 10 && rule * 5 >= line.chars().filter(|c| !c.is_whitespace()).count() * 4
}

/// Whether a line is a bare prompt marker.
pub fn is_prompt_line(line: &str) -> bool {
    matches!(unstyled(line).trim(), "›" | "»")
}

/// Whether a line is a prompt marker with text: a past prompt, a draft or the placeholder.
pub fn is_user_prompt_line(line: &str) -> bool {
    starts_prompt(line) && !is_prompt_line(line)
}

fn starts_prompt(line: &str) -> bool {
    line.trim_start_matches('*').starts_with(['›', '»'])
}

/// Whether a line looks like the footer under the composer.
pub fn is_status_line(line: &str) -> bool {
    let line = unstyled(line).to_lowercase();
    let hints = ["context left", "tab to queue", "/model to change", "? for shortcuts"];
    hints.iter().any(|hint| line.contains(hint))
        || (line.trim_start().starts_with("gpt-") && line.contains(" · "))
}

/// Whether a line is furniture: blank, a rule, a border, the bare prompt or the footer.
pub fn is_chrome_line(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || ('\u{2500}'..='\u{257f}').contains(&c))
        || is_divider_line(line)
        || is_prompt_line(line)
        || is_status_line(line)
}

/// Whether a line reports progress: a tool, its output, a spinner or the status row.
pub fn is_intermediate_chrome_line(line: &str) -> bool {
    let line = unstyled(line);
    let line = line.trim_start();
    let is_tool =
        |label: &str| NOT_ANSWERS.iter().any(|start| label.trim_start().starts_with(start));
    line.starts_with(|c| matches!(c, '│' | '└' | '▸' | '↳') || is_spinner(c))
        || line.starts_with("Worked for ")
        || is_queue_note(line)
        || line.strip_prefix(['•', '◦']).is_some_and(is_tool)
        || WorkingState::parse(line).is_some()
}

pub(super) fn is_queue_note(line: &str) -> bool {
    line.starts_with("• Queued follow-up") || line.starts_with("• Messages to be submitted")
}

/// Whether the model, a tool or an error has had its say since the last prompt.
pub(crate) fn shows_a_reply(screen: &str) -> bool {
    let text = streaming_text(screen);
    let mut turn = text.lines().rev().take_while(|line| !starts_prompt(line));
    turn.any(|line| {
        let is_progress = is_queue_note(line)
            || line.contains("MCP server")
            || WorkingState::parse(line).is_some();
        line.trim_start().starts_with(['•', '◦', '■', '▸']) && !is_progress
    })
}

/// Everything above the composer. It is empty while a dialog is up.
pub fn streaming_text(screen: &str) -> String {
    if Dialog::from_text(screen).is_some_and(|dialog| dialog.is_certain()) {
        return String::new();
    }
    let mut lines: Vec<&str> = screen.lines().collect();
    let is_message = |line: &&str| line.trim_start_matches('*').starts_with(['•', '◦']);
    if let Some(composer) = lines.iter().rposition(|line| starts_prompt(line))
        && !lines[composer..].iter().any(is_message)
    {
        lines.truncate(composer);
    }
    while lines.pop_if(|line| is_chrome_line(line)).is_some() {}
    lines.join("\n")
}

/// The model's latest message since the last prompt, without its bullet and indentation. Before
/// there is one, this is the activity label if the status row is up, and else empty.
pub fn assistant_in_progress(screen: &str) -> String {
    let text = streaming_text(screen);
    let lines: Vec<&str> = text.lines().collect();
    let turn = &lines[lines.iter().rposition(|line| starts_prompt(line)).unwrap_or(0)..];
    let is_answer =
        |line: &&str| line.starts_with(['•', '◦']) && !is_intermediate_chrome_line(line);
    let Some(start) = turn.iter().rposition(is_answer) else {
        return detect_activity(screen).unwrap_or_default();
    };
    let is_more = |line: &&&str| {
        let indented = line.is_empty() || line.starts_with("  ");
        indented && !line.trim_start().starts_with(['▸', '└']) && !line.starts_with("  Worked for ")
    };
    let rows = turn[start..=start].iter().chain(turn[start + 1..].iter().take_while(is_more));
    let rows: Vec<String> = rows.map(|row| row.chars().skip(2).collect()).collect();
    rows.join("\n").trim_end().into()
}
