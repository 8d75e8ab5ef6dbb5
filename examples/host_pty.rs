//! Codex in a PTY that the host owns, as in an IDE.
//!
//!     cargo run --example host_pty -- "Say hello in three words."

use std::io::{self, Read};

use codex_headless::{HostPty, Options, Session};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = std::env::args().nth(1).ok_or("usage: host_pty TEXT")?;
    // With a terminal widget of its own, a host adds `.real_terminal(true)`.
    let session = Session::new(Options::new("."));

    // Without this step the session is bare: any `codex` will do, and there is no link.
    let launch = session.prepare().await?;
    let mut command = CommandBuilder::new(&launch.program);
    command.args(&launch.args);
    command.cwd(&launch.cwd);
    launch.env.iter().for_each(|(name, value)| command.env(name, value));

    let size = |cols, rows| PtySize { cols, rows, ..PtySize::default() };
    let pty = native_pty_system().openpty(size(120, 40))?;
    let (mut reader, writer) = (pty.master.try_clone_reader()?, pty.master.take_writer()?);
    let mut codex = pty.slave.spawn_command(command)?;
    let feed = session.attach(HostPty::new(writer, move |new| {
        pty.master.resize(size(new.cols, new.rows)).map_err(io::Error::other)
    }))?;

    // The host reads the PTY once, for its own terminal and for the session.
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            feed.output_blocking(&buffer[..length]);
        }
    });

    let outcome =
        async { Ok::<_, codex_headless::Error>(session.prompt(&prompt).await?.outcome().await) }
            .await;
    session.stop().await;
    codex.kill()?;
    println!("{:?}", outcome?.full_text);
    Ok(())
}
