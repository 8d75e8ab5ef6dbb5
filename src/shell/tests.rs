//! The parser against real shells, and the classifier.

use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{Script, classify};

#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    " ", " ", " ", " a", " -b", "c", "1", "é", " 'x y'", " \"x y\"", "; f ", " && f ", " | f ", "\nf ",
];

#[rustfmt::skip]
const ODD: &[&str] = &[
    "'", "\"", "''", "\"\"", "\\", "\\\\", "\\ ", "\\\t", "\\\n", " \\\n", "\\'", "\\\"", "\\$", "\\!",
    "\t", "\n", "\r", "\u{b}", "\u{c}", "\u{1}", "\u{7f}", "\u{85}", "\u{a0}", "\u{2003}", "\u{2028}",
    "\u{feff}", "\u{10ffff}", "#", " #", "$", "$x", "$\"", "`", "~", " ~", "=", " x=", "==", "=~", ":",
    "*", "?", "[", "]", "{", "}", "{a,b}", ",", "..", "(", ")", "!", "^", "%", "@", "+", "-", "/", ".",
    ";", "&", "|", "<", "<<", "f", " in", " do", " esac", "0x", "ls",
];

/// Each call has a log of its own, so that the commands of a pipeline do not mix their output.
const STAND_IN: &str =
    r#"f() { { printf f; for w; do printf '\037%s' "$w"; done; } >"$(mktemp "$LOG/XXXXXX")"; }"#;

fn scripts() -> impl Strategy<Value = String> {
    let piece = || prop_oneof![3 => select(ORDINARY), 2 => select(ODD)];
    let quoted = (select(&["'", "\""][..]), prop::collection::vec(piece(), 0..4))
        .prop_map(|(quote, pieces)| format!("{quote}{}{quote}", pieces.concat()));
    let part = prop_oneof![6 => piece().prop_map(String::from), 1 => quoted];
    prop::collection::vec(part, 1..9).prop_map(|parts| format!("f {}", parts.concat()))
}

/// Every script that is called plain must pass the stand-in `f` exactly the reported words.
fn agrees_with(shell: &str, setup: &str) {
    let folder = tempfile::tempdir().unwrap();
    // Something for a glob to match.
    std::fs::write(folder.path().join("a"), "").unwrap();
    let cases = std::env::var("SHELL_CASES").map_or(600, |cases| cases.parse().unwrap());
    let (strategy, mut runner) = (scripts(), TestRunner::deterministic());
    let plain = std::iter::repeat_with(|| strategy.new_tree(&mut runner).unwrap().current())
        .take(cases * 20)
        .map(|text| (Script::parse(&text), text))
        .filter(|(script, _)| script.obstacle.is_none())
        // `||` would skip a command.
        .filter(|(script, text)| {
            script.commands.iter().all(|c| c[0] == "f") && !text.contains("||")
        });
    let mut compared = 0;
    for (script, text) in plain.take(cases) {
        let logs = tempfile::tempdir().unwrap();
        let output = Command::new(shell)
            .args(["-c", &format!("{setup}\n{STAND_IN}\neval \"$1\""), shell, &text])
            .env("LOG", logs.path())
            .env("LC_ALL", "C.UTF-8")
            .current_dir(folder.path())
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{text:?}: {output:?}");
        let read = |log: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(log?.path());
        let mut ran: Vec<_> =
            logs.path().read_dir().unwrap().map(|log| read(log).unwrap()).collect();
        let mut reported: Vec<_> =
            script.commands.iter().map(|words| words.join("\u{1f}")).collect();
        ran.sort();
        reported.sort();
        assert_eq!(reported, ran, "{text:?}");
        compared += 1;
    }
    assert_eq!(compared, cases);
}

#[test]
fn plain_words_are_the_words_that_bash_passes() {
    agrees_with("bash", "");
}

#[test]
fn plain_words_are_the_words_that_sh_passes() {
    agrees_with("sh", "");
}

#[test]
#[ignore = "needs zsh"]
fn plain_words_are_the_words_that_zsh_passes() {
    agrees_with("zsh", "");
    agrees_with("zsh", "setopt extended_glob rc_quotes magic_equal_subst brace_ccl");
}

#[test]
fn everyday_scripts_are_plain() {
    for (text, commands) in [
        ("git diff HEAD~1 -- 'a b'", json!([["git", "diff", "HEAD~1", "--", "a b"]])),
        ("a | b && c || d; e\n\nf;", json!([["a"], ["b"], ["c"], ["d"], ["e"], ["f"]])),
        ("# why\na \\\n  --b=c # d\ne &&\n f", json!([["a", "--b=c"], ["e"], ["f"]])),
        (r#"rg "fn \w+$" 'a<<b' it\'s 日本"#, json!([["rg", r"fn \w+$", "a<<b", "it's", "日本"]])),
    ] {
        let script = Script::parse(text);
        assert_eq!((script.obstacle, json!(script.commands)), (None, commands), "{text}");
    }
}

#[test]
fn scripts_that_strain_the_grammar_are_survived_and_not_plain() {
    let heredocs = (1..40).map(|width| format!("a <<{} $(", "E".repeat(width)).repeat(300));
    let nested = ["$(", "(", "\"${a:-", "a <(", "if a; then ", "[[ ", "{ ", "`a ", "a=("];
    let nested = nested.map(|open| open.repeat(8000 / open.len()));
    for text in heredocs.chain(nested).chain(["a {\u{10ffff}".into(), "a ".repeat(40_000)]) {
        assert!(Script::parse(&text).obstacle.is_some(), "{text:.40}");
    }
}

#[test]
fn reads_searches_and_listings_are_classified() {
    let read =
        |start, end| json!({"type": "read", "path": "a", "startLine": start, "endLine": end});
    let search = json!({"type": "search", "query": "x y", "path": "src"});
    for (script, expected) in [
        ("cat 'a b'", json!({"type": "read", "path": "a b"})),
        (" cat -n -- -a\n", json!({"type": "read", "path": "-a"})),
        ("sed -n '10,20p' a", read(10, 20)),
        ("sed -ne 7p a", read(7, 7)),
        ("sed -n 9,3p a", read(9, 9)),
        ("sed -n '5,$p' a", json!({"type": "read", "path": "a", "startLine": 5})),
        ("rg -n -g '*.rs' -C2 'x y' src", search.clone()),
        ("rg src --max-count 3 -e 'x y'", search.clone()),
        ("grep -rn --include='*.rs' --color \"x y\" src", search.clone()),
        ("find src -maxdepth 2 -type f -name 'x y'", search),
        ("rg x a b", json!({"type": "search", "query": "x"})),
        ("rg --files src", json!({"type": "search", "path": "src"})),
        ("find . -not -name x", json!({"type": "search", "path": "."})),
        ("ls", json!({"type": "list"})),
        ("ls -la src", json!({"type": "list", "path": "src"})),
    ] {
        assert_eq!(json!(classify(script)), expected, "{script}");
    }
}

#[test]
fn anything_less_than_sure_stays_a_command() {
    #[rustfmt::skip]
    let scripts = [
        "", "cat", "cat -", "cat a b", "cat a > b", "cat a && rm b", "cat a\nrm b", "cat a | sh",
        "cat a &", "cat $a", "cat *.rs", "cat ~/a", "cat <<E\na\nE", "cat --help", "./cat a", "cats a",
        "sed -i 1p a", "sed -ni 1p a", "sed -n 1p a -i", "sed 1p a", "sed -n '1w b' a", "sed -n 1,+3p a",
        "sed -n -e 1p -e 'w b' a", "sed -n 1p", "sed -n 0p a", "find . -delete", "find . -fprint b",
        "find . -exec rm '{}' +", "rg --pre sh x", "rg --pre=sh x", "rg -z x", "rg", "rg -é", "grep -e",
        "ls a b", "ls --version",
    ];
    for script in scripts {
        assert_eq!(classify(script), None, "{script}");
    }
}
