//! Where a request goes.

use hyper::{HeaderMap, Uri};
use reqwest::Url;
use serde::Serialize;

use super::ProxyOptions;
use crate::{Error, secrets};

const API_BASE: &str = "/v1";
/// Codex turns some features off for a base URL that does not end in this.
const CHATGPT_BASE: &str = "/backend-api/codex";

/// How Codex is logged in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AuthMode {
    /// With an API key. The default upstream is `https://api.openai.com/v1`.
    ApiKey,
    /// With ChatGPT. The default upstream is `https://chatgpt.com/backend-api/codex`.
    ChatGpt,
}

impl AuthMode {
    fn upstream(self) -> Url {
        let url = match self {
            Self::ApiKey => format!("https://api.openai.com{API_BASE}"),
            Self::ChatGpt => format!("https://chatgpt.com{CHATGPT_BASE}"),
        };
        url.parse().expect("a valid URL")
    }

    fn stored(auth: &serde_json::Value) -> Option<Self> {
        match auth["auth_mode"].as_str() {
            Some("apikey") => Some(Self::ApiKey),
            Some(_) => Some(Self::ChatGpt),
            None if auth["OPENAI_API_KEY"].is_string() => Some(Self::ApiKey),
            None => auth["tokens"].is_object().then_some(Self::ChatGpt),
        }
    }

    fn shown_by(headers: &HeaderMap) -> Option<Self> {
        let is_key =
            |value: &hyper::header::HeaderValue| value.as_bytes().starts_with(b"Bearer sk-");
        match headers.contains_key("chatgpt-account-id") {
            true => Some(Self::ChatGpt),
            false => headers.get("authorization").is_some_and(is_key).then_some(Self::ApiKey),
        }
    }
}

pub(super) struct Route {
    fixed: Option<Url>,
    /// Unknown for a login that is in a keyring, or is still to be made.
    login: Option<AuthMode>,
}

impl Route {
    pub fn new(options: &ProxyOptions, configured: Option<&str>) -> Result<Self, Error> {
        let fixed = options.upstream.as_deref().or(configured).map(parse).transpose()?;
        Ok(Self {
            fixed: fixed.or(options.auth_mode.map(AuthMode::upstream)),
            login: options
                .auth_mode
                .or_else(|| AuthMode::stored(&secrets::login(options.codex_home().path()))),
        })
    }

    pub fn auth_mode(&self) -> AuthMode {
        self.login.unwrap_or(AuthMode::ApiKey)
    }

    pub fn is_secure(&self) -> bool {
        self.fixed.as_ref().is_none_or(|url| url.scheme() == "https")
    }

    /// The path of the base URL that Codex is given.
    pub fn local_base(&self) -> &'static str {
        let is_chatgpt = match &self.fixed {
            Some(url) => url.path().trim_end_matches('/').ends_with(CHATGPT_BASE),
            None => self.login != Some(AuthMode::ApiKey),
        };
        if is_chatgpt { CHATGPT_BASE } else { API_BASE }
    }

    pub fn base(&self, headers: &HeaderMap) -> Url {
        let default = || AuthMode::shown_by(headers).unwrap_or(self.auth_mode()).upstream();
        self.fixed.clone().unwrap_or_else(default)
    }

    /// `relative` comes from [`relative`], so the result is always below the base.
    pub fn url(&self, relative: &str, query: Option<&str>, headers: &HeaderMap) -> Url {
        let mut url = self.base(headers);
        let query = url.query().into_iter().chain(query).collect::<Vec<_>>().join("&");
        url.set_path(&format!("{}/{relative}", url.path().trim_end_matches('/')));
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
        url
    }
}

/// The error leaves the URL out, since it may hold a credential.
fn parse(url: &str) -> Result<Url, Error> {
    let problem = match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) => "it is not an http or https URL".into(),
        Err(error) => error.to_string(),
    };
    Err(Error::BadOption(format!(
        "the proxy's upstream cannot be used: {problem}. Give a base URL such as https://example.com/v1"
    )))
}

/// The path below the base, if it is one of the API's. No server can read such a path as another.
pub(super) fn relative(uri: &Uri) -> Option<&str> {
    let path = uri.path();
    let below =
        |base| path.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let relative = below(API_BASE).or(below(CHATGPT_BASE)).unwrap_or(path).strip_prefix('/')?;
    let is_plain = |segment: &str| {
        !matches!(segment, "" | "." | "..")
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~:".contains(&byte))
    };
    let is_api = uri.authority().is_none() && !relative.starts_with("favicon");
    (is_api && relative.split('/').all(is_plain)).then_some(relative)
}

/// A URL without the parts that may hold a credential.
pub(super) fn shown(url: Url) -> String {
    url.origin().ascii_serialization() + url.path().trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_login_that_a_request_shows_picks_the_default_upstream() {
        let (api, chatgpt) =
            ("https://api.openai.com/v1/models", "https://chatgpt.com/backend-api/codex/models");
        for (login, (name, value), expected) in [
            (None, ("chatgpt-account-id", "a"), chatgpt),
            (None, ("authorization", "Bearer other"), api),
            (Some(AuthMode::ApiKey), ("chatgpt-account-id", "a"), chatgpt),
            (Some(AuthMode::ChatGpt), ("authorization", "Bearer sk-1"), api),
            (Some(AuthMode::ChatGpt), ("authorization", "Bearer other"), chatgpt),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(
                Route { fixed: None, login }.url("models", None, &headers).as_str(),
                expected
            );
        }
    }
}
