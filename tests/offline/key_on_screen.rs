//! A credential that is painted in pieces, with no link to tell of it.

use codex_headless::history::CodexHome;
use codex_headless::terminal::Window;
use codex_headless::{HostPty, Options, Session};

const KEY: &str = "sk-proj-Zq8vN2xKp4LmT7toRb9YcD3fHj6Ue1AsG5oViX0n";

#[tokio::test]
async fn it_is_starred_once_its_start_grows_and_until_its_end() {
    let dir = tempfile::tempdir().unwrap();
    let options = Options::new(dir.path()).home(CodexHome::new(dir.path()));
    let session = Session::new(options.env("OPENAI_API_KEY", KEY));
    let feed = session.attach(HostPty::new(std::io::sink(), |_| Ok(()))).unwrap();
    let output = format!("{KEY}\r\n{}\r\n", &KEY[..12]);
    let frames = [output.as_bytes(), b"go to\r\n\x1b[2;1H\x1b[K"].into_iter();
    for frame in frames.chain(KEY.as_bytes().chunks(4)).chain([&b" to"[..]]) {
        feed.output(frame).await;
    }
    let stars = "*".repeat(KEY.len());
    assert_eq!(
        session.screen(Window::Viewport),
        format!("{stars}\n{}{} to\ngo to", &KEY[..12], &stars[12..])
    );
}
