//! A Codex home and a project folder that are thrown away.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::{ScriptedModel, install::cache_dir};
use crate::Options;
use crate::history::CodexHome;

/// A Codex home that is logged in to a scripted model, and a project folder that it trusts. Both are
/// removed on drop.
#[derive(Debug)]
pub struct Sandbox {
    root: PathBuf,
    _dir: TempDir,
}

impl Sandbox {
    /// Makes them in the user's cache folder: Codex refuses a home in the temporary folder.
    pub fn new(model: &ScriptedModel) -> io::Result<Self> {
        let sandbox = Self::create(model)?;
        let project = toml::Value::from(sandbox.project().to_string_lossy().as_ref());
        sandbox.configure(&format!("[projects.{project}]\ntrust_level = \"trusted\""))?;
        Ok(sandbox)
    }

    /// Like [`Sandbox::new`], but Codex will show the trust dialog.
    pub fn untrusted(model: &ScriptedModel) -> io::Result<Self> {
        let sandbox = Self::create(model)?;
        // Some releases ask only about a folder that has settings of its own.
        fs::create_dir(sandbox.project().join(".codex"))?;
        fs::write(sandbox.project().join(".codex/config.toml"), "")?;
        Ok(sandbox)
    }

    fn create(model: &ScriptedModel) -> io::Result<Self> {
        fs::create_dir_all(cache_dir())?;
        let dir = tempfile::Builder::new().prefix("sandbox-").tempdir_in(cache_dir())?;
        let sandbox = Self { root: dir.path().canonicalize()?, _dir: dir };
        fs::create_dir(sandbox.project())?;
        fs::create_dir(sandbox.home().path())?;
        fs::write(
            sandbox.home().path().join("auth.json"),
            r#"{"auth_mode":"apikey","OPENAI_API_KEY":"placeholder"}"#,
        )?;
        let (api, origin) = (model.base_url(), model.base_url().replace("/v1", ""));
        sandbox.configure(&format!(
            "openai_base_url = \"{api}\"\nchatgpt_base_url = \"{origin}/backend-api/\"\n\
             check_for_update_on_startup = false\nanalytics.enabled = false\n\
             notice.model_migrations = {{ \"gpt-5.3-codex\" = \"gpt-5.4\" }}\n\
             features = {{ plugins = false, apps = false }}"
        ))?;
        Ok(sandbox)
    }

    /// Merges TOML into the home's `config.toml`.
    pub fn configure(&self, toml: &str) -> io::Result<()> {
        fn merge(into: &mut toml::Table, from: toml::Table) {
            for (key, value) in from {
                match (into.get_mut(&key), value) {
                    (Some(toml::Value::Table(into)), toml::Value::Table(from)) => merge(into, from),
                    (_, value) => drop(into.insert(key, value)),
                }
            }
        }
        let file = self.home().path().join("config.toml");
        let parse = |text: &str| text.parse::<toml::Table>().map_err(io::Error::other);
        let mut config = parse(&fs::read_to_string(&file).unwrap_or_default())?;
        merge(&mut config, parse(toml)?);
        fs::write(file, config.to_string())
    }

    /// The folder that holds both, and stands in for the user's home folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The Codex home.
    pub fn home(&self) -> CodexHome {
        CodexHome::new(self.root.join("codex-home"))
    }

    /// The project folder.
    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// The variables that keep Codex in here. They send all traffic but loopback to a closed port,
    /// which releases before 0.160 ignore for one request to GitHub.
    pub fn env(&self) -> Vec<(OsString, OsString)> {
        let closed =
            ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].map(|name| (name, "http://127.0.0.1:9"));
        let proxies = closed.into_iter().chain([("NO_PROXY", "127.0.0.1")]);
        let proxies = proxies.flat_map(|(name, value)| {
            [name.to_owned(), name.to_lowercase()].map(|name| (name.into(), value.into()))
        });
        let keys = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"].into_iter();
        let keys = keys
            .filter(|name| std::env::var_os(name).is_some())
            .map(|name| (name.into(), "".into()));
        let homes = [
            ("HOME".into(), self.root.clone().into()),
            ("CODEX_HOME".into(), self.home().path().into()),
        ];
        proxies.chain(keys).chain(homes).collect()
    }

    /// The options for a session of this Codex in the project folder.
    pub fn options(&self, codex: impl Into<PathBuf>) -> Options {
        let options = Options::new(self.project()).codex(codex);
        self.env().into_iter().fold(options, |options, (name, value)| options.env(name, value))
    }
}
