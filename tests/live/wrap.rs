//! `wrap`, and `run` on a terminal, as a person meets them: under tmux.

use std::process::Command;

use crate::rig::{Rig, codex, eventually, kill, version};

/// A tmux server of the test's own, running one script in the project folder.
struct Tmux<'a>(&'a Rig);

impl<'a> Tmux<'a> {
    /// After the command the pane tells its status and whether the
    /// terminal's settings are as before, and then echoes what is typed.
    fn start(rig: &'a Rig, args: &str) -> Self {
        let (ours, codex) = (env!("CARGO_BIN_EXE_codex-headless"), codex());
        let (verb, rest) = args.split_once(' ').unwrap();
        let script = format!(
            r#"before=$(stty -g); '{ours}' {verb} --codex '{}' {rest}; echo "status $?"; [ "$before" = "$(stty -g)" ] && echo restored; exec cat"#,
            codex.display()
        );
        let tmux = Self(rig);
        tmux.run(&[
            "-f",
            "/dev/null",
            "-u",
            "new-session",
            "-d",
            "-x",
            "100",
            "-y",
            "30",
            "sh",
            "-c",
            &script,
        ]);
        tmux
    }

    fn run(&self, args: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-S", "../tmux"])
            .args(args)
            .envs(self.0.sandbox.env())
            .current_dir(self.0.sandbox.project());
        String::from_utf8(tmux.output().expect("these tests need tmux").stdout).unwrap()
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(text, || self.run(&["capture-pane", "-p"]).contains(text));
    }

    fn submit(&self, text: &str) {
        self.run(&["send-keys", "-l", &format!("\x1b[200~{text} \x1b[201~")]);
        self.shows(&format!("› {text}"));
        self.run(&["send-keys", "Enter"]);
    }

    fn is_tidy(&self) -> bool {
        self.run(&["display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"]).trim()
            == "001"
    }

    fn logged(&self, text: &str, times: usize) {
        eventually(text, || {
            std::fs::read_to_string(self.0.file("events")).unwrap_or_default().matches(text).count()
                >= times
        });
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.run(&["capture-pane", "-p"]));
        }
        self.run(&["kill-server"]);
    }
}

#[test]
fn the_policy_answers_what_it_can_and_the_person_the_rest() {
    let rig = Rig::new();
    std::fs::write(
        rig.file("policy.toml"),
        "default = 'ask'\n[[rule]]\ncommand = ['touch', 'a']\ndecision = 'allow'",
    )
    .unwrap();
    let tmux = Tmux::start(&rig, "wrap --policy policy.toml --events events");
    tmux.logged(r#""type":"ready""#, 1);
    for (turn, (file, asked)) in (1..).zip([("a", !version().supports_link()), ("b", true)]) {
        tmux.submit(&format!("ask: touch {file}"));
        if asked {
            tmux.shows(&format!("$ touch {file}"));
            assert!(!rig.file(file).exists());
            tmux.run(&["send-keys", "y"]);
        }
        tmux.logged(r#""type":"turn_completed""#, turn);
        assert!(rig.file(file).exists());
    }
    tmux.run(&["resize-window", "-x", "30", "-y", "30"]);
    tmux.submit("words: 6");
    tmux.shows("• word0 word1 word2 word3\n");
    tmux.logged(r#""type":"turn_completed""#, 3);
    tmux.submit("/quit");
    tmux.shows("status 0\nrestored");
    assert!(tmux.is_tidy());
}

#[test]
fn the_proxy_streams_blocks_of_what_a_person_types() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, "wrap --source proxy --events events");
    tmux.logged(r#""type":"ready""#, 1);
    tmux.submit("say: a b");
    tmux.logged(r#""type":"text_delta""#, 2);
    tmux.logged(r#""type":"turn_completed""#, 1);
}

#[test]
fn the_terminal_is_restored_when_codex_or_the_wrapper_is_killed() {
    let signals = [
        ("/bin/codex -c", rustix::process::Signal::KILL, 137),
        ("codex-headless wrap", rustix::process::Signal::TERM, 143),
    ];
    for (victim, signal, status) in signals {
        let rig = Rig::new();
        let tmux = Tmux::start(&rig, "wrap --source rollout --events events");
        tmux.logged(r#""type":"ready""#, 1);
        kill(rig.pid_of(victim), signal);
        tmux.shows(&format!("status {status}\nrestored"));
        assert!(tmux.is_tidy());
    }
}

#[test]
fn on_a_terminal_run_asks_the_person() {
    let rig = Rig::untrusted();
    let tmux = Tmux::start(&rig, "run 'ask: touch made'");
    for question in ["Trust this folder?", "command: touch made"] {
        tmux.shows(question);
        tmux.run(&["send-keys", "y", "Enter"]);
    }
    tmux.shows("tool finished\nstatus 0");
    assert!(rig.file("made").exists());
}
