//! `show`: the transcript of one session.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use codex_headless::event::{Event, Kind, Tool, ToolCall, ToolResult, ToolStatus, TurnStatus};
use codex_headless::history::{CodexHome, Entry, Reader};
use futures_util::FutureExt;

use super::Failure;
use super::output::printable_json;
use super::output::{self, printable};

/// How much of a tool's input and output is shown without `--all`.
const BRIEF_LINES: usize = 10;
const BRIEF_CHARS: usize = 200;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-headless show last --markdown > transcript.md
  codex-headless show 01a2d615-996f --json --follow")]
pub struct Args {
    /// A session's id, a unique prefix of one, a rollout file, or "last"
    #[arg(value_name = "ID|FILE")]
    session: String,
    /// Print committed events, a JSON object a line
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Leave nothing out: whole tool output and compaction summaries, or with --json the raw lines
    #[arg(long)]
    all: bool,
    /// Keep printing as the session goes on
    #[arg(long, short)]
    follow: bool,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let thread = CodexHome::from_env().read(&args.session).map_err(Failure::bad_input)?;
    match args.json {
        true => print(thread.events(), args.follow, |event| args.event(&event)).await,
        false => print(thread.entries(), args.follow, |entry| args.entry(entry)).await,
    }
}

async fn print<T>(
    items: Reader<T>,
    follow: bool,
    render: impl Fn(T) -> Option<String>,
) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout());
    if !follow {
        items.filter_map(render).try_for_each(|text| writeln!(out, "{text}"))?;
        return Ok(out.flush()?);
    }
    let mut items = items.follow();
    loop {
        let item = match items.next().now_or_never() {
            Some(item) => item,
            None => {
                out.flush()?;
                items.next().await
            }
        };
        render(item).map_or(Ok(()), |text| writeln!(out, "{text}"))?;
    }
}

impl Args {
    fn event(&self, event: &Event) -> Option<String> {
        if let Kind::Error { message, file } = &event.kind {
            output::note(format_args!("warning: {file}: {message}"));
        }
        let json = (self.all || !event.is_verbose()).then(|| event.to_json())?;
        Some(match printable_json(&json) {
            Cow::Owned(escaped) => escaped,
            Cow::Borrowed(_) => json,
        })
    }

    fn entry(&self, entry: Entry) -> Option<String> {
        Some(match entry {
            Entry::TurnStarted { at, inherited, .. } => {
                let time = at.map(|at| format!(" · {}", local_time(at))).unwrap_or_default();
                let origin = if inherited { " · before the fork" } else { "" };
                format!("{} Turn{time}{origin}\n", if self.markdown { "##" } else { "──" })
            }
            Entry::User { text } => self.said("User", &text),
            Entry::Assistant { text } => self.said("Codex", &text),
            Entry::Agent { author, text } => {
                self.said(&format!("Agent {}", one_line(&author, BRIEF_CHARS)), &text)
            }
            Entry::Reasoning { text } => self.said("Thinking", &text),
            Entry::Tool { call, input, result } => self.tool(&call, input.as_deref(), &result),
            Entry::Plan { steps, .. } => {
                let lines = steps.iter().map(|step| {
                    let mark = if step.status == "completed" { 'x' } else { ' ' };
                    format!("- [{mark}] {}\n", step.step)
                });
                self.said("Plan", &lines.collect::<String>())
            }
            Entry::Compacted { summary } if self.all => self.said("Compacted", &summary),
            Entry::Compacted { .. } => self.aside("history compacted"),
            Entry::TurnEnded { status, error, usage, .. } => {
                let mut text = String::from(match status {
                    Some(TurnStatus::Completed) => "completed",
                    Some(TurnStatus::Failed) => "failed",
                    Some(TurnStatus::Interrupted) => "interrupted",
                    None => "no end recorded",
                });
                text.extend(error.map(|error| format!(": {}", error.message)));
                text.extend(usage.map(|usage| {
                    format!(" · {} tokens in, {} out", usage.input_tokens, usage.output_tokens)
                }));
                self.aside(&text)
            }
            Entry::Undone { turns: Some(1) } => self.aside("the last turn was undone"),
            Entry::Undone { turns: Some(n) } => {
                self.aside(&format!("the last {n} turns were undone"))
            }
            Entry::Undone { turns: None } => self.aside("reverted to an earlier turn"),
            Entry::Problem(problem) => {
                output::note(format_args!("warning: {problem}"));
                return None;
            }
            _ => return None,
        })
    }

    fn said(&self, who: &str, text: &str) -> String {
        format!("{}{}", self.heading(who), self.body(text.trim_end()))
    }

    fn heading(&self, title: &str) -> String {
        if self.markdown { format!("### {title}\n\n") } else { format!("{title}:\n") }
    }

    /// Every line is set off, so that no text can pass for a heading or swallow what follows it.
    fn body(&self, text: &str) -> String {
        let margin = if self.markdown { "> " } else { "  " };
        printable(text).lines().flat_map(|line| [margin, line, "\n"]).collect()
    }

    fn aside(&self, text: &str) -> String {
        let text = one_line(text, usize::MAX);
        if self.markdown { format!("*{text}*\n") } else { format!("({text})\n") }
    }

    fn tool(&self, call: &ToolCall, input: Option<&str>, result: &ToolResult) -> String {
        let ending = match (result.status, result.exit_code) {
            (_, Some(code)) if code != 0 => format!(" (exit {code})"),
            (ToolStatus::Completed, _) => String::new(),
            (ToolStatus::Failed, _) => " (failed)".into(),
            (ToolStatus::Declined, _) => " (declined)".into(),
            (ToolStatus::Unfinished, _) => " (unfinished)".into(),
        };
        let (title, input) = match (call.tool, input) {
            (Tool::Exec, _) => ("Command".into(), format!("$ {}", call.label)),
            (_, input) => (
                format!("Tool {}", one_line(&call.label, BRIEF_CHARS)),
                input.map_or_else(
                    || call.paths.iter().map(|path| format!("{}\n", path.display())).collect(),
                    |input| self.brief(input).into(),
                ),
            ),
        };
        let output = self.brief(result.output.as_deref().unwrap_or_default());
        let text = [input.trim_end(), output.trim_end()].join("\n");
        let body = match self.markdown {
            true => {
                let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest.max(2) + 1);
                format!("{fence}\n{}\n{fence}\n", printable(text.trim_matches('\n')))
            }
            false => self.body(text.trim_matches('\n')),
        };
        self.heading(&format!("{title}{ending}")) + &body
    }

    fn brief<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.all {
            return text.into();
        }
        let mut lines = text.lines();
        let mut shown: String =
            lines.by_ref().take(BRIEF_LINES).map(|line| clip(line, BRIEF_CHARS) + "\n").collect();
        match lines.count() {
            0 => {}
            more => shown += &format!("… {more} more lines"),
        }
        shown.into()
    }
}

fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Text for a cell or a heading: printable, on one line, and no longer than about `chars`.
pub fn one_line(text: &str, chars: usize) -> String {
    clip(&printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")), chars)
}

/// Epoch milliseconds as the local date and time.
pub fn local_time(millis: u64) -> String {
    let time = i64::try_from(millis).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    time.map_or("-".into(), |time| {
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
    })
}
