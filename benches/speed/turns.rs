//! Whole turns of the real Codex, through the library, the command line and the server.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use codex_headless::Session;
use codex_headless::protocol::Version;
use codex_headless::terminal::{Signal, Size, Terminal};
use codex_headless::testing::{self, Sandbox, ScriptedModel};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use crate::Row;
use crate::front::Front;
use crate::rig::{self, BINARY, median};

const TURNS: usize = 15;

struct Bench {
    sandbox: Sandbox,
    codex: PathBuf,
}

pub fn rows() -> Vec<Row> {
    let model = ScriptedModel::start().unwrap();
    let mut rows = Vec::new();
    for version in [Version::PINNED, Version(0, 160, 1)] {
        let bench = Bench {
            sandbox: Sandbox::new(&model).unwrap(),
            codex: testing::install(version).unwrap(),
        };
        let time = |source| {
            let start = Instant::now();
            assert!(
                bench
                    .command(&["run", "--source", source, "say: hi", "--codex"])
                    .arg(&bench.codex)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
            start.elapsed()
        };
        let rounds: Vec<[Duration; 3]> = (0..=TURNS)
            .map(|_| [time("link"), time("rollout"), bench.bare_codex()])
            .skip(1)
            .collect();
        let [link, rollout, bare] =
            [0, 1, 2].map(|n| median(rounds.iter().map(|round| round[n]).collect()));
        for (source, ours) in [("link", link), ("rollout", rollout)] {
            rows.push(Row::millis(
                format!(
                    "`run`, one turn, start to exit (p50; {version}, {source}), against bare Codex"
                ),
                ours,
                bare,
                1.2,
            ));
        }
        let sdk = bench.sdk();
        for (interface, ours) in
            [("library", bench.library()), ("`run`", bench.cli()), ("`serve`", bench.serve())]
        {
            rows.push(Row::millis(
                format!(
                    "Each later turn (p50; {version}, {interface}), against `@openai/codex-sdk`"
                ),
                ours,
                sdk,
                0.5,
            ));
        }
    }
    rows
}

impl Bench {
    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(args)
            .envs(self.sandbox.env())
            .current_dir(self.sandbox.project())
            .stdin(Stdio::null());
        command
    }

    /// From its start, with the prompt as its argument, until the answer is on its screen.
    fn bare_codex(&self) -> Duration {
        let start = Instant::now();
        let pty = native_pty_system()
            .openpty(PtySize { cols: 120, rows: 40, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new(&self.codex);
        command.args(["--no-daemon", "say: hi"]);
        command.cwd(self.sandbox.project());
        command.env("TERM", "xterm-256color");
        self.sandbox.env().iter().for_each(|(name, value)| command.env(name, value));
        let mut child = pty.slave.spawn_command(command).unwrap();
        let (mut reader, mut writer) =
            (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
        let (mut terminal, mut buffer) = (Terminal::new(Size::default()), [0; 16 << 10]);
        while !terminal.rows().any(|row| row.starts_with("  Worked for")) {
            let length = reader.read(&mut buffer).unwrap();
            terminal.feed(&buffer[..length], |_, signal| {
                if let Signal::Reply(reply) = signal {
                    writer.write_all(reply.as_bytes()).unwrap();
                }
            });
        }
        let time = start.elapsed();
        child.kill().unwrap();
        child.wait().unwrap();
        time
    }

    fn sdk(&self) -> Duration {
        const MODULE: &str = "import {Codex} from '@openai/codex-sdk';
            const codex = new Codex({codexPathOverride: process.env.CODEX});
            const thread = codex.startThread({workingDirectory: process.env.PROJECT, skipGitRepoCheck: true});
            for (let turn = 0; turn <= 7; turn++) {
                const start = performance.now();
                if ((await thread.run('say: hi')).finalResponse !== 'hi') throw new Error('no answer');
                console.log(performance.now() - start);
            }";
        let times = rig::node("@openai/codex-sdk@0.169.0", MODULE, |node| {
            node.envs(self.sandbox.env())
                .env("CODEX", &self.codex)
                .env("PROJECT", self.sandbox.project());
        });
        median(
            times
                .lines()
                .skip(1)
                .map(|time| Duration::from_secs_f64(time.parse::<f64>().unwrap() / 1e3))
                .collect(),
        )
    }

    fn library(&self) -> Duration {
        rig::runtime().block_on(async {
            let session = Session::new(self.sandbox.options(&self.codex));
            session.start().await.unwrap();
            let mut ends = Vec::new();
            for _ in 0..=TURNS {
                assert_eq!(
                    session.prompt("say: hi").await.unwrap().outcome().await.full_text,
                    "hi"
                );
                ends.push(Instant::now());
            }
            session.stop().await;
            between(&ends)
        })
    }

    fn cli(&self) -> Duration {
        let mut command = self.command(&["run", "--codex"]);
        let mut run = command
            .arg(&self.codex)
            .args(["say: hi"; TURNS + 1])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let ends: Vec<Instant> =
            BufReader::new(run.stdout.take().unwrap()).lines().map(|_| Instant::now()).collect();
        assert!(run.wait().unwrap().success());
        between(&ends)
    }

    fn serve(&self) -> Duration {
        let mut server = Front::spawn(self.command(&["serve"]));
        let mut call = |method, params| server.call(method, params);
        let session =
            call("session.start", json!({"cwd": ".", "codex": self.codex}))["sessionId"].take();
        let turns = (0..=TURNS).map(|_| {
            let turn =
                call("session.prompt", json!({"sessionId": session, "text": "say: hi"}))["turnId"]
                    .take();
            assert_eq!(
                call("session.outcome", json!({"sessionId": session, "turnId": turn}))["fullText"],
                "hi"
            );
            Instant::now()
        });
        between(&turns.collect::<Vec<_>>())
    }
}

fn between(ends: &[Instant]) -> Duration {
    median(ends.windows(2).map(|pair| pair[1] - pair[0]).collect())
}
