//! `serve`: the library for hosts in other languages.

use std::io;

use clap::Args;
use codex_headless::server;

use super::output::print;
use super::{Failure, input};

/// Speak JSON-RPC 2.0 on standard input and output, a message a line
#[derive(Args)]
#[command(after_help = r#"Examples:
  echo '{"jsonrpc":"2.0","id":1,"method":"history.list"}' | codex-headless serve
  codex-headless serve --schema"#)]
pub struct Serve {
    /// Print the protocol's JSON Schema instead
    #[arg(long)]
    schema: bool,
}

impl Serve {
    pub async fn run(self) -> Result<(), Failure> {
        if self.schema {
            return print(format_args!("{:#}", server::schema()));
        }
        let (cut_short, mut signalled) = (input::cut_short(None)?, None);
        server::serve(io::stdin(), io::stdout(), async { signalled = Some(cut_short.await) })
            .await?;
        signalled.map_or(Ok(()), Err)
    }
}
