//! `sessions`: past sessions, newest first.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use codex_headless::history::{CodexHome, ListOptions, SessionInfo};

use super::show::{local_time, one_line};
use super::{Failure, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-headless sessions --cwd . --limit 10
  codex-headless sessions --json --archived")]
pub struct Args {
    /// Print a JSON object a line
    #[arg(long)]
    json: bool,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = ListOptions::default().limit)]
    limit: NonZeroUsize,
    /// Only the sessions of this folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Go on from where an earlier list ended
    #[arg(long)]
    cursor: Option<String>,
    /// Include the threads that Codex made for itself
    #[arg(long)]
    subagents: bool,
    /// Include archived sessions
    #[arg(long)]
    archived: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let Args { json, limit, cwd, cursor, subagents, archived } = args;
    let (home, options) =
        (CodexHome::from_env(), ListOptions { limit, cursor, cwd, subagents, archived });
    let page = home.list(&options).map_err(Failure::bad_input)?;
    for problem in &page.problems {
        output::note(format_args!("warning: {problem}"));
    }
    if json {
        output::print_events(&page.sessions)?;
    } else if page.sessions.is_empty() {
        let folder = options.cwd.map(|cwd| format!(" of {}", cwd.display())).unwrap_or_default();
        output::note(format_args!("no sessions{folder} in {}", home.path().display()));
    } else {
        table(&page.sessions)?;
    }
    if let Some(cursor) = page.next_cursor {
        output::note(format_args!("more with --cursor={cursor}"));
    }
    Ok(())
}

fn table(sessions: &[SessionInfo]) -> Result<(), Failure> {
    let heading = ["ID", "UPDATED", "FOLDER", "SUMMARY"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(sessions.iter().map(row)).collect();
    let width = rows.iter().map(|[_, _, folder, _]| folder.chars().count()).max().unwrap_or(0);
    rows.iter().try_for_each(|[id, updated, folder, summary]| {
        output::print(format_args!("{id:36}  {updated:16}  {folder:width$}  {summary}"))
    })
}

fn row(session: &SessionInfo) -> [String; 4] {
    let folder = session.cwd.as_deref().map_or("-".into(), |cwd| {
        let home = std::env::home_dir().and_then(|home| cwd.strip_prefix(home).ok());
        home.map_or_else(|| cwd.display().to_string(), |rest| format!("~/{}", rest.display()))
    });
    let mark = |on, word| if on { word } else { "" };
    let summary = format!(
        "{}{}{}{}",
        mark(session.archived, "[archived] "),
        mark(session.subagent, "[subagent] "),
        session.name.as_ref().map(|name| format!("{name} · ")).unwrap_or_default(),
        session.summary,
    );
    [
        one_line(session.session_id.as_str(), 36),
        local_time(session.last_modified),
        one_line(&folder, 60),
        one_line(&summary, 80),
    ]
}
