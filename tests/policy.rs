//! Policies: what they allow, what they refuse, and `policy check`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use codex_headless::event::{Approval, Subject};
use codex_headless::policy::Decision::{self, Allow, Ask, Deny};
use codex_headless::policy::{Policy, Scope};
use serde_json::{Value, json};

const STARTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/starter-policy.toml");

/// The default is `ask`, so that each of the three decisions has one cause.
const RULES: &str = r#"default = "ask"
rule = [
    { decision = "allow", command = ["git", ["status", "push", "stash"]] },
    { decision = "allow", command = ["git", "diff"], except = ["--output", "-O", "secret"] },
    { decision = "allow", command = [["echo", "printf", "cd", "env", "bash", "./check.sh"]] },
    { decision = "allow", command = ["find"], except = "-delete" },
    { decision = "allow", command = ["timeout", "5", "make"], only = ["all"] },
    { decision = "deny", command = ["rm"] },
    { decision = "deny", command = ["git", "push", ["--force", "-f"]] },
    { decision = "allow", edit = ["./src/**", "*.md"] },
    { decision = "deny", edit = "**/*.pem" },
    { decision = "allow", host = ["example.com", "*.example.org"] },
    { decision = "deny", host = "bad.example.org" },
    { decision = "allow", permission = "write", under = "out" },
    { decision = "deny", permission = "read", under = "out/keys" },
]"#;

struct Project {
    root: tempfile::TempDir,
    folder: PathBuf,
    policy: Policy,
}

impl Project {
    fn new(rules: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("project");
        fs::create_dir_all(folder.join("src/deep/er")).unwrap();
        fs::write(folder.join("policy.toml"), rules).unwrap();
        Self { policy: Policy::load(folder.join("policy.toml")).unwrap(), root, folder }
    }

    fn link(&self, name: &str, target: impl AsRef<Path>) {
        symlink(target, self.folder.join(name)).unwrap();
    }

    fn scripts(&self, expected: Decision, scripts: &[&str]) {
        for script in scripts {
            let verdict = self.policy.check_script(script, &Scope::new(&self.folder));
            assert_eq!(verdict.decision, expected, "{script:.80?}: {verdict:?}");
        }
    }

    /// Each edit is its paths, separated by spaces.
    fn edits(&self, expected: Decision, edits: &[&str]) {
        for edit in edits {
            let paths: Vec<_> = edit.split_whitespace().map(PathBuf::from).collect();
            let verdict = self.policy.check_edit(&paths, &Scope::new(&self.folder));
            assert_eq!(verdict.decision, expected, "{edit}: {verdict:?}");
        }
    }

    /// Decides an exact `git status` in the session's folder, after a change to it.
    fn decide(&self, change: impl FnOnce(&mut Approval)) -> Decision {
        let mut approval = Approval::default();
        approval.subject = Subject::Command;
        approval.exact = true;
        approval.command = Some("git status".into());
        approval.command_parts = ["/bin/bash", "-lc", "git status"].map(String::from).into();
        approval.workdir = Some(self.folder.clone());
        change(&mut approval);
        self.policy.decide(&approval, &Scope::new(&self.folder)).decision
    }
}

#[test]
#[rustfmt::skip]
fn a_script_is_allowed_only_if_all_of_it_is_plain_and_allowed() {
    let project = Project::new(RULES);
    project.scripts(Allow, &[
        "git status", "'git' \"st\"atus -s # ; rm a", "git status && git diff | echo 'a; rm b'",
        "git \\\n status\n", "./check.sh", "git stash push -f",
    ]);
    project.scripts(Ask, &[
        "", "# git status", "git", "git statusx", "git -c a=b status", "git status\ntouch a",
        "git status; touch a", "git status > a", "git status 2>&1", "git status <<< a", "git status &",
        "git status $a", "git status \"$(echo)\"", "git status `echo`", "git status <(echo)",
        "A=b git status", "A=b; git status", "git status *", "git status {a,b}", "git status ~",
        "git status a=~", "git status =ls", "git status $'a'", "./git status", "/usr/bin/git status",
        "(git status)", "! git status", "git() { echo; }; git status", "git status\\\nx",
        "git status\r", "git\u{a0}status", "git\u{b}status", "git status\\ #; touch a",
        "git status # \\\ntouch a", "git status\n\\\ntouch a", "git status '", "git status;;",
        "git status &&", "git status\0",
    ]);
}

#[test]
#[rustfmt::skip]
fn exclusions_hold_however_they_are_spelled() {
    let project = Project::new(RULES);
    project.scripts(Allow, &["git diff --stat --output-indicator-new=x -- a", "find . -depth -ls"]);
    project.scripts(Ask, &[
        "git diff --output=a", "git diff a --output b", "git diff --outp=a", "git diff --out'put'=a",
        "git diff \\--output=a", "git diff --out\\\nput=a", "git diff -pOa", "git diff -S -- --output=a",
        "git diff secret", "find . -delete",
    ]);
}

#[test]
#[rustfmt::skip]
fn a_command_that_decides_what_else_runs_must_be_spelled_out() {
    let project = Project::new(RULES);
    project.scripts(Allow, &["timeout 5 make", "timeout 5 make all", "printf '%s\\n' a"]);
    project.scripts(Ask, &[
        "timeout 5 make clean", "cd src && git status", "cd; git status", "env touch a",
        "bash -c 'touch a'", "echo 'touch a' | bash", "printf -v PATH .; git status", "printf %n PATH",
        "find . -exec touch a ';'",
    ]);
}

#[test]
#[rustfmt::skip]
fn denials_hold_in_scripts_too_complex_to_allow() {
    let long = format!("{}rm a", "echo a\n".repeat(10_000));
    let deep = format!("{}rm a{}", "echo $(".repeat(3000), ")".repeat(3000));
    Project::new(RULES).scripts(Deny, &[
        "git status; rm a", "rm $a > b &", "/bin/rm a", "\\rm a", "r''m a", "$'rm' a", "r\\\nm a",
        "A=b rm a", "echo \"$(rm a)\"", "for a in b; do rm $a; done", "rm a\necho '", "sudo -u b rm a",
        "echo a | xargs rm", "find . -exec rm {} +", "env bash -c \"sh -c 'rm a'\"", "eval rm a",
        "bash <<E\n# it's\nrm a # '\nE", "git push --force", "git -C . push origin -uf",
        "git push --forc", &long, &deep,
    ]);
}

#[test]
fn the_strictest_match_wins_and_a_loose_match_never_loosens() {
    let project = Project::new(
        r#"rule = [{ decision = "allow", command = ["git"] },
                   { decision = "ask", command = ["git", "push"] },
                   { decision = "ask", command = ["make"] }]"#,
    );
    project.scripts(Ask, &["git push", "git -C . push", "git status; make", "make $a"]);
    project.scripts(Deny, &["./make", "sudo make", "make; touch a", "git status > a; make"]);
}

#[test]
fn a_command_must_be_exact_and_in_the_expected_shell_folder_and_machine() {
    let project = Project::new(RULES);
    project.link("here", ".");
    project.link("down", "src/deep");
    for (shell, expected) in [
        ("/usr/bin/sh", Allow),
        ("/bin/zsh", Allow),
        ("bash", Ask),
        ("./bash", Ask),
        ("/tmp/x/bash", Ask),
        ("/bin/../tmp/bash", Ask),
        ("/bin/fish", Ask),
    ] {
        assert_eq!(project.decide(|a| a.command_parts[0] = shell.into()), expected, "{shell}");
    }
    for (workdir, expected) in
        [("here", Allow), ("src/..", Allow), ("src", Ask), ("..", Ask), ("down/..", Ask)]
    {
        let decision = project.decide(|a| a.workdir = Some(project.folder.join(workdir)));
        assert_eq!(decision, expected, "{workdir}");
    }
    assert_eq!(project.decide(|a| a.command_parts = vec!["git".into(), "status".into()]), Allow);
    let changes: [fn(&mut Approval); 8] = [
        |a| a.exact = false,
        |a| a.workdir = None,
        |a| a.command_parts.clear(),
        |a| a.command = Some("git diff".into()),
        |a| a.environment = Some("remote".into()),
        |a| a.permissions = Some(json!({"network": {"enabled": true}})),
        |a| a.subject = Subject::Mcp,
        |a| a.subject = Subject::Other,
    ];
    assert_eq!(changes.map(|change| project.decide(change)), [Ask; 8]);
}

#[test]
#[rustfmt::skip]
fn edits_are_judged_by_every_place_that_they_could_land() {
    let project = Project::new(RULES);
    project.link("src/out", project.root.path());
    project.link("src/dangling", "../../absent");
    project.link("src/loop", "loop");
    project.link("src/near", "deep/new.rs");
    project.link("src/down", "deep/er");
    project.link("src/key", "a.pem");
    project.link("entry", "src/a.rs");
    project.link("src/proc", Path::new("/proc/self/root").join(project.folder.strip_prefix("/").unwrap()));
    fs::write(project.root.path().join("other"), "").unwrap();
    fs::hard_link(project.root.path().join("other"), project.folder.join("src/twin")).unwrap();
    project.edits(Allow, &["src/a.rs", "src/not/yet/a.rs", "src/x/../a.rs", "src/near", "src/a A.md"]);
    project.edits(Ask, &[
        "", "a.rs", "docs/a.md", "srcx/a", "src/../a.rs", "../a.md", "src/out/a", "src/x/../out/a",
        "src/dangling", "src/loop", "src/down/../../a.rs", "entry", "src/twin", "src/deep",
        "src/a.rs a.rs", "src/proc/src/a.rs",
    ]);
    project.edits(Deny, &["src/a.pem", "src/A.PEM", "src/key", "../a.pem", "src/a src/a.pem"]);
}

#[test]
#[rustfmt::skip]
fn no_glob_reaches_what_configures_git_codex_or_the_policy() {
    let project = Project::new("[[rule]]\nedit = '**'\ndecision = 'allow'");
    project.link(".git", "store");
    project.link("alias", "policy.toml");
    project.edits(Allow, &["a", ".gitignore", "src/HEAD"]);
    project.edits(Deny, &[
        ".git/config", "store/config", "src/.git", "src/.GIT/hooks/a", ".codex/config.toml", "HEAD",
        ".agents/a", "policy.toml", "alias", "../a",
    ]);
    let edit = |scope: Scope| project.policy.check_edit(&["src/a".into()], &scope).decision;
    assert_eq!(edit(Scope::new(&project.folder).protect(project.folder.join("src"))), Deny);
    assert_eq!(edit(Scope::new(&project.folder).protect(project.root.path())), Allow);
}

#[test]
fn hosts_match_by_whole_labels() {
    let Project { policy, folder, .. } = &Project::new(RULES);
    let decide = |host| policy.check_host(host, &Scope::new(folder)).decision;
    assert_eq!(["example.com", "EXAMPLE.com.", "a.b.example.org"].map(decide), [Allow; 3]);
    let others = ["a.example.com", "example.org", "xexample.org", "a.test/.example.org", ""];
    assert_eq!(others.map(decide), [Ask; 5]);
    assert_eq!(decide("Bad.example.org."), Deny);
}

#[test]
fn each_permission_needs_a_rule_of_its_own() {
    let project = Project::new(RULES);
    let write = |path: &str| json!({"fileSystem": {"write": [project.folder.join(path)]}});
    let entry =
        |path: Value| json!({"fileSystem": {"entries": [{"access": "write", "path": path}]}});
    for (permissions, expected) in [
        (write("out/a"), Allow),
        (entry(json!({"type": "path", "path": project.folder.join("out/a")})), Allow),
        (write("out/../src"), Ask),
        (write("out/.git"), Ask),
        (json!({"network": {"enabled": true}}), Ask),
        (json!({"camera": true}), Ask),
        (write("out"), Deny),
        (entry(json!({"type": "special", "value": {"kind": "root"}})), Deny),
    ] {
        for subject in [Subject::Command, Subject::Permissions] {
            let change = |a: &mut Approval| {
                (a.subject, a.permissions) = (subject, Some(permissions.clone()))
            };
            assert_eq!(project.decide(change), expected, "{permissions}");
        }
    }
    assert_eq!(
        project.decide(|a| (a.subject, a.permissions) = (Subject::Edit, Some(write("out/a")))),
        Ask
    );
    project.link("out", "src");
    assert_eq!(project.decide(|a| a.permissions = Some(write("out/a"))), Ask);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let rule = |keys: &str| format!("\n[[rule]]\ndecision = 'allow'\n{keys}");
    for (text, line, cause) in [
        ("\ndefault = 'allow'".into(), 2, "must be"),
        ("\ndefualt = 'ask'".into(), 2, "defualt"),
        ("new = 1\nversion = 2".into(), 2, "version 1, not 2"),
        ("[[rule]]\nedit = 'a'".into(), 1, "decision"),
        ("[[rule]]\ncommand = ['a']\nexcept = 'b'\ndecision = 'deny'".into(), 3, "that allows"),
        ("#".repeat(2 << 20), 1, "1 MiB"),
        (rule(""), 2, "exactly one"),
        (rule("edit = 'a'\nhost = 'b'"), 2, "exactly one"),
        (rule("comand = ['a']"), 4, "comand"),
        (rule("command = []"), 4, "program"),
        (rule("command = ['git status']"), 4, "its own string"),
        (rule("command = ['a',\n[]]"), 5, "empty"),
        (rule("command = ['a', 1]"), 4, "string"),
        (rule("command = ['a']\nexcept = ['--output=*']"), 5, "alone"),
        (rule("edit = '../**'"), 4, "inside"),
        (rule("edit = 'src/'"), 4, "src/**"),
        (rule("edit = 'a['"), 4, "unclosed"),
        (rule("host = 'https://a'"), 4, "example.com"),
        (rule("permission = 'write'"), 4, "under"),
    ] {
        let error = text.parse::<Policy>().unwrap_err().to_string();
        assert!(error.contains(&format!("line {line}:")) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let verdict =
        |text: &str| text.parse::<Policy>().unwrap().check_script("rm a", &Scope::new("."));
    assert_eq!(verdict(RULES).rule, "rule 6 (line 8)");
    assert_eq!(verdict(&format!("\u{feff}{}", RULES.replace('\n', "\r\n"))), verdict(RULES));
}

#[test]
#[rustfmt::skip]
fn the_starter_policy_neither_runs_nor_reveals_anything_else() {
    let project = Project::new(&fs::read_to_string(STARTER).unwrap());
    project.scripts(Allow, &["git status --short && git diff --stat", "git log --oneline -5", "ls -la"]);
    project.scripts(Ask, &[
        "git diff --output=a", "git diff ../a ../b", "git show --ext-diff", "git log --help", "ls ..",
        "cat a", "cargo test", "git push",
    ]);
    project.scripts(Deny, &["sudo ls", "git push origin -f"]);
    project.edits(Allow, &["src/a.rs"]);
    project.edits(Ask, &["src/.env", "src/.cargo/config.toml", "Cargo.toml"]);
}

#[cfg(feature = "cli")]
#[test]
fn policy_check_prints_the_decision_first_and_fails_only_on_bad_input() {
    let project = Project::new(RULES);
    fs::write(project.folder.join("bad.toml"), "\nrules = []").unwrap();
    let check = |args: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_codex-headless"));
        command.current_dir(&project.folder).args(["policy", "check"]).args(args);
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text)
    };
    for (args, status, start) in [
        (&["policy.toml", "--", "git status"][..], 0, "allow by rule 1 (line 3): `git status`"),
        (&["policy.toml", "--", "rm", "-r", "\u{1b}a"], 0, "deny by rule 6 (line 8): `rm -r  a`"),
        (&["policy.toml", "--", "git diff -Oa"], 0, "ask by default: rule 2 (line 4) does not"),
        (&["policy.toml", "--edit", "src/a", "--edit", "b"], 0, "ask by default: no rule matches"),
        (&["policy.toml", "--json", "--host", "example.com"], 0, r#"{"decision":"allow","#),
        (&["bad.toml", "--", "ls"], 2, "error: bad.toml, line 2: unknown field `rules`"),
        (&["absent.toml", "--", "ls"], 2, "error: cannot read the policy absent.toml"),
        (&["policy.toml"], 2, "error: "),
    ] {
        let (code, text) = check(args);
        assert!(code == status && text.starts_with(start), "{args:?}: {code} {text}");
    }
}
