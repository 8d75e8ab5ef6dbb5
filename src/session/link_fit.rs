//! Whether Codex would behave the same with the link as without.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use super::Options;
use crate::protocol::{Arg, Version, read_args};

/// What a flag means for the link. Any flag that is not listed rules it out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flag {
    /// The TUI passes it on, or it is the TUI's own business.
    Passed,
    /// Passed on for a new thread, and refused for a resumed one.
    Permission,
    /// The TUI does not pass it on, so the server needs it too.
    Config,
}

/// The names of each flag, whether it takes a value, and what it means.
const FLAGS: &[(&[&str], bool, Flag)] = &[
    (&["-m", "--model"], true, Flag::Passed),
    (&["--no-alt-screen", "--last", "--all"], false, Flag::Passed),
    (&["-s", "--sandbox", "-a", "--ask-for-approval"], true, Flag::Permission),
    (&["--dangerously-bypass-approvals-and-sandbox", "--yolo"], false, Flag::Permission),
    (&["-c", "--config", "--enable", "--disable"], true, Flag::Config),
];

/// The arguments that the app-server needs, or why there can be no link.
pub(super) fn server_args(options: &Options, version: Version) -> Result<Vec<OsString>, String> {
    if !version.supports_link() {
        return Err(format!("Codex {version} would skip the trust dialog"));
    }
    let (mut server, mut resumes, mut permissions) =
        (Vec::new(), options.setup.resume.is_some(), false);
    let known = |name: &str| FLAGS.iter().find(|(names, ..)| names.contains(&name));
    let takes_value = |name: &str| known(name).is_some_and(|&(_, takes_value, _)| takes_value);
    for Arg { name, value, .. } in read_args(&options.args, takes_value) {
        if !name.starts_with('-') {
            resumes |= name == "resume" || name == "fork";
            continue;
        }
        let &(.., flag) = known(&name)
            .ok_or_else(|| format!("`{name}` is not known to work the same over it"))?;
        permissions |= flag == Flag::Permission;
        if flag == Flag::Config {
            let key = value.split('=').next().unwrap_or_default();
            if key.contains("permissions") || key.trim() == "profile" {
                return Err(PROFILES.into());
            }
            permissions |= key.contains("sandbox") || key.contains("approval");
            server.extend([name.into(), value.into()]);
        }
    }
    if resumes && permissions {
        return Err("Codex refuses sandbox and approval settings when it resumes over it".into());
    }
    match config_files(options).any(uses_permission_profiles) {
        true => Err(PROFILES.into()),
        false => Ok(server),
    }
}

const PROFILES: &str = "Codex would replace the configured permission profile with a plain sandbox";

fn config_files(options: &Options) -> impl Iterator<Item = PathBuf> {
    let system = ["config", "managed_config", "requirements"]
        .map(|name| format!("/etc/codex/{name}.toml").into());
    let project = options.cwd.ancestors().map(|dir| dir.join(".codex/config.toml"));
    project.chain(system).chain([options.codex_home().path().join("config.toml")])
}

fn uses_permission_profiles(file: PathBuf) -> bool {
    let config = fs::read_to_string(file).ok().and_then(|text| text.parse::<toml::Table>().ok());
    config.is_some_and(|config| config.keys().any(|key| key.contains("permission")))
}
