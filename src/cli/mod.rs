//! The command line: one file a command, on the library's public API alone.

mod ask;
mod codex_args;
mod demo;
mod doctor;
mod exec;
mod failure;
mod input;
mod out_file;
mod output;
mod policy;
mod progress;
mod replay;
mod run;
mod sandbox;
mod serve;
mod sessions;
mod show;
mod tty;
mod wrap;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use failure::Failure;

/// Drive the real, interactive OpenAI Codex CLI from a program.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  codex-headless demo
  codex-headless run \"Summarize the README\"
  codex-headless wrap --policy policy.toml

Exit status:
  0 done    1 a turn failed or was interrupted    2 bad usage or input
  3 blocked by a dialog that nothing answers      4 timed out
  5 Codex is missing or died                      130 Ctrl+C

Set CODEX_HEADLESS_LOG=debug for a log on standard error.";

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Run(run::Run),
    Wrap(wrap::Wrap),
    Exec(exec::Exec),
    Replay(replay::Command),
    Serve(serve::Serve),
    Doctor(doctor::Doctor),
    Sandbox(sandbox::Command),
    /// Try out a policy file
    #[command(subcommand)]
    Policy(policy::Command),
    /// List past sessions, newest first
    Sessions(sessions::Args),
    /// Print the transcript of a session
    Show(show::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Command {
    async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Demo(command) => command.run().await,
            Self::Run(command) => command.run().await,
            Self::Replay(command) => command.run().await,
            Self::Serve(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
            Self::Sandbox(command) => command.run().await,
            Self::Wrap(command) => command.run().await,
            Self::Exec(command) => command.run().await,
            Self::Policy(command) => command.run(),
            Self::Sessions(args) => sessions::run(args),
            Self::Show(args) => show::run(args).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                let mut command = <Cli as clap::CommandFactory>::command();
                clap_complete::generate(shell, &mut command, "codex-headless", &mut script);
                output::print(String::from_utf8_lossy(&script).trim_end())
            }
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // Only our own log: the libraries below us trace whole messages, credentials included.
    if let Ok(level) = std::env::var("CODEX_HEADLESS_LOG") {
        let filter = EnvFilter::new(format!("codex_headless={}", level.replace(',', "")));
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Failure::from).and_then(|runtime| {
        let result = runtime.block_on(cli.command.run());
        // A read of standard input may still be waiting, and nothing needs its result.
        runtime.shutdown_background();
        result
    });
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
