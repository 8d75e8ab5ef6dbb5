//! The `bash -lc SCRIPT` wrapper that Codex puts around a command.

use std::path::Path;

/// The shell and the script of an argument vector that is exactly `SHELL -c SCRIPT` or
/// `SHELL -lc SCRIPT`, for a shell of the POSIX family.
pub fn unwrap_shell(argv: &[String]) -> Option<(&Path, &str)> {
    let [shell, flag, script] = argv else { return None };
    let shell = Path::new(shell);
    let is_shell = matches!(shell.file_name()?.to_str()?, "sh" | "bash" | "zsh" | "dash");
    (is_shell && matches!(flag.as_str(), "-c" | "-lc")).then_some((shell, script))
}

/// The script that an argument vector runs: the one it wraps, or else its own words, quoted.
pub fn script_of(argv: &[String]) -> String {
    match unwrap_shell(argv) {
        Some((_, script)) => script.into(),
        None => shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| argv.join(" ")),
    }
}

/// The script of a command line as Codex prints it: the one it wraps, or else the line itself.
pub(crate) fn unwrapped(command: &str) -> String {
    let argv = shlex::split(command).unwrap_or_default();
    unwrap_shell(&argv).map_or(command, |(_, script)| script).into()
}
