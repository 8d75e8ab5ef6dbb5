//! The binary, driven through its pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::rig::{self, BINARY};

/// The time of a piece of work, and the most memory that its process has held, in kB.
pub type Cost = (Duration, f64);

pub struct Front {
    child: Child,
    output: BufReader<ChildStdout>,
    line: String,
}

/// `codex-headless ARGS`, with `dir` as its folder and as Codex's home.
pub fn command(dir: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(args).current_dir(dir).env("CODEX_HOME", dir).env("NO_PROXY", "127.0.0.1");
    command.env("OPENAI_API_KEY", rig::key());
    command
}

/// From its start to its exit, with its output thrown away.
pub fn time(mut command: Command) -> Duration {
    let start = Instant::now();
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
    start.elapsed()
}

pub fn notification(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string() + "\n"
}

impl Front {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::with_capacity(64 << 10, child.stdout.take().unwrap());
        Self { child, output, line: String::new() }
    }

    /// A server that has answered once.
    pub fn serve(dir: &Path) -> Self {
        let mut server = Self::spawn(command(dir, &["serve"]));
        server.call("session.list", json!({}));
        server
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// The next line that has this text.
    pub fn until(&mut self, text: &str) -> &str {
        loop {
            self.line.clear();
            assert!(self.output.read_line(&mut self.line).unwrap() > 0, "no {text}");
            if self.line.contains(text) {
                return &self.line;
            }
        }
    }

    /// The response, unparsed.
    pub fn ask(&mut self, method: &str, params: Value) -> &str {
        self.write(&notification(method, params).replacen('{', r#"{"id":1,"#, 1));
        self.until(r#""id":1,"#)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut response: Value = self.ask(method, params).parse().unwrap();
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// A bare session on a PTY of ours, with only the events of these channels.
    pub fn bare(&mut self, channels: &[&str]) -> Value {
        let options = json!({"cwd": ".", "realTerminal": true, "events": {"channels": channels}});
        let id = self.call("session.create", options)["sessionId"].take();
        self.call("session.attach", json!({"sessionId": id}));
        id
    }

    pub fn cost(&self, time: Duration) -> Cost {
        (time, rig::status_of(self.child.id(), "VmHWM"))
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        let _ = std::io::copy(&mut self.output, &mut std::io::sink());
        self.child.wait().unwrap();
    }
}

/// The two commands that run a session and print its events.
#[derive(Clone, Copy)]
pub enum Runner {
    Run,
    Serve,
}

impl Runner {
    pub const ALL: [(&str, Self); 2] = [("`run --json`", Self::Run), ("`serve`", Self::Serve)];

    /// Starts a session of the stand-in in `dir`. Gives the arguments that the stand-in got.
    pub fn start(self, dir: &Path, options: &[(&str, &str)]) -> (Front, String) {
        let _ = std::fs::remove_file(dir.join("args"));
        let options = options.iter().copied().chain([("codex", "./codex")]);
        let front = match self {
            Self::Run => {
                let mut run = command(dir, &["run", "--json", "go"]);
                run.args(options.map(|(name, value)| format!("--{name}={value}")));
                Front::spawn(run)
            }
            Self::Serve => {
                let mut server = Front::serve(dir);
                server.call("session.start", Value::from_iter(options.chain([("cwd", ".")])));
                server
            }
        };
        (front, rig::once_there(&dir.join("args")))
    }
}
