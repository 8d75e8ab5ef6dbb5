//! The window title.

/// What the window title hints at. Configuration can remove any part, and a thread's name can
/// imitate it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Title {
    /// Whether there is a title. Codex sets none before its start-up dialogs are over.
    pub is_set: bool,
    /// Whether it shows the spinner of a running turn, or asks for attention.
    pub is_busy: bool,
    /// Whether it has only the run state, which comes a moment before the thread's id.
    pub(crate) awaits_thread: bool,
    /// Whether Codex is still starting its MCP servers.
    pub is_starting: bool,
    /// The start of the thread's id, if the title ends with it.
    pub thread_prefix: Option<String>,
}

impl Title {
    /// The setting under which the title names the thread, and holds no text of the user's.
    pub(crate) const CONFIG: &str = r#"tui.terminal_title=["spinner","run-state","thread-id"]"#;

    /// Reads a title.
    pub fn parse(title: &str) -> Self {
        let spinning = title.starts_with(is_spinner);
        let run_state = title.trim_start_matches(is_spinner).trim_start().split(" | ").next();
        let asking = title.starts_with('[') && title.contains("] Action Required");
        let last = title.rsplit(' ').next().unwrap_or_default().trim_end_matches('.');
        let is_id = (29..=36).contains(&last.len())
            && last.char_indices().all(|(at, c)| match at {
                8 | 13 | 18 | 23 => c == '-',
                _ => c.is_ascii_hexdigit(),
            });
        let is_starting = run_state == Some("Starting");
        // With animations off there is no spinner.
        let running = is_id && matches!(run_state, Some("Working" | "Thinking" | "Waiting"));
        Self {
            is_set: !title.is_empty(),
            awaits_thread: title == "Ready",
            is_busy: (spinning && !is_starting) || running || asking,
            is_starting,
            thread_prefix: is_id.then(|| last.into()),
        }
    }
}

pub(super) fn is_spinner(c: char) -> bool {
    ('\u{2800}'..='\u{28ff}').contains(&c)
}
