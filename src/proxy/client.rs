//! The client for the upstream, under the network settings that Codex would have gone by.

use std::error::Error as _;
use std::fs;

use reqwest::{Certificate, Client, NoProxy, Proxy, redirect};

use super::ProxyOptions;
use crate::Error;

type Scheme = fn(String) -> reqwest::Result<Proxy>;

/// The first that applies to a URL is used.
const PROXIES: [(&str, Scheme); 3] =
    [("HTTPS_PROXY", Proxy::https), ("HTTP_PROXY", Proxy::http), ("ALL_PROXY", Proxy::all)];
const AUTHORITIES: [&str; 2] = ["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"];

pub(super) fn build(options: &ProxyOptions, is_secure: bool) -> Result<Client, Error> {
    // This fails only if the program has chosen a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum exchange, but it builds everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder().redirect(redirect::Policy::none());
    let mut needs_roots = is_secure;
    // The system's settings are left in force unless a variable speaks, if only to say "none".
    if options
        .env
        .iter()
        .any(|(name, _)| PROXIES.iter().any(|(known, _)| name.eq_ignore_ascii_case(known)))
    {
        builder = builder.no_proxy();
    }
    for (name, proxy) in PROXIES {
        let Some(url) = options.var(name) else { continue };
        needs_roots |= url.starts_with("https");
        let proxy = proxy(url).map_err(|_| Error::BadOption(format!("{name} is not a URL")))?;
        let exempt = options.var("NO_PROXY").and_then(|hosts| NoProxy::from_string(&hosts));
        builder = builder.proxy(proxy.no_proxy(exempt));
    }
    builder = match needs_roots {
        true => builder.tls_certs_merge(authorities(options)?),
        false => builder.tls_certs_only([]),
    };
    builder
        .build()
        .map_err(|error| Error::BadOption(format!("cannot set up TLS: {}", describe(error))))
}

fn authorities(options: &ProxyOptions) -> Result<Vec<Certificate>, Error> {
    let set = AUTHORITIES.into_iter().find_map(|name| Some((name, options.var(name)?)));
    let Some((name, file)) = set else { return Ok(Vec::new()) };
    let pem = fs::read(&file).map_err(Error::io(format!("read {file}, which {name} names")))?;
    let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| {
        Error::BadOption(format!("{file}, which {name} names, holds no PEM certificate"))
    })
}

/// An error and its causes, without the URL.
pub(super) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
