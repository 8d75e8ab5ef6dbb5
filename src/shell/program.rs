//! Programs whose name says little about what will run.

use super::Script;

/// `sh -c` and `eval` are followed at least this deep.
const MAX_NESTING: usize = 8;

/// These read their arguments as a script.
const INTERPRETERS: &[&str] =
    &["bash", "dash", "eval", "fish", "ksh", "sh", "ssh", "su", "trap", "watch", "zsh"];

/// These run the command that follows their own options.
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "-", "builtin", "busybox", "chroot", "command", "coproc", "doas", "env", "exec", "flock",
    "ionice", "nice", "nocorrect", "noglob", "nohup", "repeat", "setsid", "stdbuf", "strace",
    "sudo", "time", "timeout", "xargs",
];

/// Builtins that can set the folder, a variable or the meaning of a name for later commands.
#[rustfmt::skip]
const STATEFUL: &[&str] = &[
    ".", "alias", "autoload", "cd", "chdir", "declare", "emulate", "enable", "export", "getopts",
    "hash", "let", "local", "mapfile", "popd", "print", "pushd", "read", "readarray", "readonly",
    "set", "setopt", "shopt", "source", "test", "typeset", "unset", "wait",
];

/// The last component of a program's path.
pub(crate) fn program_name(word: &str) -> &str {
    word.rsplit_once('/').map_or(word, |(_, name)| name)
}

fn launches(program: &str, arguments: &[String]) -> bool {
    let runs = |word: &String| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
    LAUNCHERS.contains(&program) || (program == "find" && arguments.iter().any(runs))
}

/// Whether the command runs another one, or changes what later ones do.
pub(crate) fn steers(words: &[String]) -> bool {
    let [program, arguments @ ..] = words else { return false };
    let program = program_name(program);
    // `printf -v` and `%n` assign, and so does the arithmetic behind zsh's `%d`.
    let assigns = |format: &String| {
        format.starts_with('-') || format.replace("%%", "").replace("%s", "").contains('%')
    };
    launches(program, arguments)
        || INTERPRETERS.contains(&program)
        || STATEFUL.contains(&program)
        || (program == "printf" && arguments.first().is_some_and(assigns))
}

/// A guess at the commands that this one runs in turn, which errs towards too many.
pub(crate) fn launched(words: &[String]) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut texts = Vec::from_iter(unwrap(words, &mut found));
    // A guess can hold the same text twice, which must not double the work at each level.
    let mut budget = MAX_NESTING * words.iter().map(|word| word.len() + 1).sum::<usize>();
    while let Some(text) = texts.pop() {
        let Some(left) = budget.checked_sub(text.len() + 1) else { break };
        budget = left;
        for command in Script::parse(&text).commands {
            texts.extend(unwrap(&command, &mut found));
            found.push(command);
        }
    }
    found
}

/// Adds what a launcher may run, and returns what an interpreter may read.
fn unwrap(words: &[String], found: &mut Vec<Vec<String>>) -> Option<String> {
    /// A launcher's command is looked for among this many words, and read this far.
    const WINDOW: usize = 32;

    let (program, arguments) = words.split_first()?;
    let searched = if launches(program_name(program), arguments) { WINDOW } else { 1 };
    let starts = 1..words.len().min(searched);
    found.extend(starts.map(|at| words[at..].iter().take(WINDOW).cloned().collect()));
    let interprets = |word: &String| INTERPRETERS.contains(&program_name(word));
    let at = words.iter().take(searched).position(interprets)?;
    Some(words[at + 1..].join(if words[at] == "eval" { " " } else { "\n" }))
}
