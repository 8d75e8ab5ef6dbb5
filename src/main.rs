//! The `codex-headless` command.

mod cli;
mod private_file;

fn main() -> std::process::ExitCode {
    cli::main()
}
