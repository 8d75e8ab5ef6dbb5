//! Requests to widen the sandbox, in the shape that the app-server gives them.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::request::{Need, Request};
use super::{Scope, quote, scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Access {
    Network,
    Read,
    Write,
}

/// One permission that is asked for.
pub(super) struct Grant {
    access: Access,
    /// Resolved. It stands for all that lies below it, and is the root if it is not known.
    path: PathBuf,
    folder: PathBuf,
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.access {
            Access::Network => f.write_str("permission to use the network"),
            Access::Read => write!(f, "permission to read {}", quote(self.path.display())),
            Access::Write => write!(f, "permission to write {}", quote(self.path.display())),
        }
    }
}

/// The `permission` and `under` of a rule.
#[derive(Debug, Clone)]
pub(super) struct PermissionPattern {
    pub access: Access,
    pub under: Vec<PathBuf>,
}

impl PermissionPattern {
    pub fn covers(&self, grant: &Grant) -> bool {
        self.access == grant.access && self.roots(grant).any(|root| grant.path.starts_with(root))
    }

    /// Permission to write includes reading.
    pub fn touches(&self, grant: &Grant) -> bool {
        let path = scope::lowercase(&grant.path);
        (self.access == grant.access
            || (self.access, grant.access) == (Access::Read, Access::Write))
            && self.roots(grant).any(|root| scope::overlap(&scope::lowercase(&root), &path))
    }

    fn roots(&self, grant: &Grant) -> impl Iterator<Item = PathBuf> {
        self.under.iter().filter_map(|root| {
            let root = grant.folder.join(root);
            // The model can replace a folder of the session with a symlink to anywhere.
            if root.starts_with(&grant.folder) { Some(root) } else { scope::physical(&root).ok() }
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Profile {
    network: Option<Network>,
    file_system: Option<FileSystem>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Network {
    enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileSystem {
    read: Option<Vec<PathBuf>>,
    write: Option<Vec<PathBuf>>,
    entries: Option<Vec<Entry>>,
    #[serde(rename = "globScanMaxDepth")]
    _depth: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    access: Access,
    path: Value,
}

pub(super) fn add_needs(permissions: &Value, scope: &Scope, request: &mut Request) {
    let Ok(profile) = Profile::deserialize(permissions) else {
        return request.doubt("it asks for permissions of an unknown kind");
    };
    let files = profile.file_system.unwrap_or_default();
    let network = profile.network.and_then(|network| network.enabled) == Some(true);
    let mut asked = Vec::from_iter(network.then(|| (Access::Network, Some("/".into()))));
    asked.extend(files.read.into_iter().flatten().map(|path| (Access::Read, Some(path))));
    asked.extend(files.write.into_iter().flatten().map(|path| (Access::Write, Some(path))));
    asked.extend(files.entries.into_iter().flatten().map(|Entry { access, path }| {
        (access, path["path"].as_str().filter(|_| path["type"] == "path").map(PathBuf::from))
    }));
    for (access, path) in asked {
        let path = path.filter(|path| path.is_absolute());
        let places = path.and_then(|path| scope::places(&path).ok()).unwrap_or_else(|| {
            request.doubt("it asks for permission on something other than a plain path");
            vec![Path::new("/").into()]
        });
        for path in places {
            if access == Access::Write && scope.is_protected(&path) {
                request
                    .doubt(format_args!("{} is or holds a protected path", quote(path.display())));
            }
            request.needs.push(Need::Grant(Grant { access, path, folder: scope.folder().into() }));
        }
    }
}
