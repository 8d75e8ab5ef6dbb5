//! `policy check`: what a policy decides, and why.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use codex_headless::policy::{Policy, Scope, Verdict};

use super::{Failure, output};

#[derive(Subcommand)]
pub enum Command {
    /// Print allow, deny or ask for a script, an edit or a host, and then why
    Check(Check),
}

#[derive(Args)]
#[command(group = ArgGroup::new("request").required(true))]
#[command(
    override_usage = "codex-headless policy check [OPTIONS] <FILE> \
                      <--edit <PATH>|--host <HOST>|-- <SCRIPT>...>",
    after_help = "Examples:
  codex-headless policy check policy.toml -- 'git status && ls'
  codex-headless policy check policy.toml --edit src/main.rs"
)]
pub struct Check {
    /// The policy file
    file: PathBuf,
    /// The session's folder
    #[arg(short = 'C', long = "cd", value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Check an edit of this path; repeat it for an edit of several, or a move
    #[arg(long, value_name = "PATH", group = "request")]
    edit: Vec<PathBuf>,
    /// Check a request to reach this host
    #[arg(long, group = "request")]
    host: Option<String>,
    /// Print the decision, the rule and the reason as JSON
    #[arg(long)]
    json: bool,
    /// The script to check, which is never run; several words are joined with spaces
    #[arg(last = true, group = "request")]
    script: Vec<String>,
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        let Self::Check(check) = self;
        let policy = Policy::load(&check.file).map_err(Failure::bad_input)?;
        if !check.folder.is_dir() {
            return Err(Failure::bad_input(format!("{} is not a folder", check.folder.display())));
        }
        let scope = Scope::new(&check.folder);
        let verdict = match &check.host {
            Some(host) => policy.check_host(host, &scope),
            None if check.edit.is_empty() => policy.check_script(&check.script.join(" "), &scope),
            None => policy.check_edit(&check.edit, &scope),
        };
        if check.json {
            return output::print_json(&verdict);
        }
        let Verdict { decision, rule, reason } = verdict;
        output::print(output::printable(&format!("{decision} by {rule}: {reason}")))
    }
}
