use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;

use codex_headless::Session;
use codex_headless::event::Source;
use codex_headless::proxy::{AuthMode, ProxyInfo, ProxyOptions, ResponsesProxy};

use crate::support::{Site, base_url, request};

/// A proxy sends nothing until it gets a request, and these get none.
async fn info(options: ProxyOptions) -> Result<ProxyInfo, String> {
    let proxy = ResponsesProxy::start(options).await.map_err(|error| error.to_string())?;
    Ok(proxy.info().clone())
}

#[tokio::test]
async fn the_upstream_is_the_option_then_the_override_then_the_profile_then_the_configuration() {
    let site = Site::new().await;
    let at = |path| format!("{}/{path}", site.origin);
    let config = format!(
        "\u{feff}openai_base_url = '{}'\r\n\r\n[model_providers.own]\r\nbase_url = '{}'",
        at("file"),
        at("own")
    );
    site.write("config.toml", &config);
    site.write("work.config.toml", &format!("openai_base_url = '{}'", at("profile")));
    let flag = format!("--config=openai_base_url={}", at("flag"));
    for (args, upstream, key) in [
        (vec![], "file", "openai_base_url"),
        (vec!["-p", "work"], "profile", "openai_base_url"),
        (vec![&flag, "-pwork"], "flag", "openai_base_url"),
        (vec!["--", &flag], "file", "openai_base_url"),
        (vec!["-c", "model_provider=\"own\""], "own", "model_providers.own.base_url"),
    ] {
        let found = info(site.options().args(&args)).await.unwrap();
        assert_eq!(found.upstream_base_url, at(upstream));
        assert_eq!(found.config_override, format!("{key}=\"{}\"", found.proxy_base_url));
        let given = at("given/?key=hidden").replace("//", "//user:hidden@");
        let found = info(site.options().args(&args).upstream(given)).await.unwrap();
        assert_eq!(found.upstream_base_url, at("given"));
    }
}

#[tokio::test]
async fn the_stored_login_names_the_default_and_the_path_that_codex_is_given() {
    let site = Site::new().await;
    site.write("config.toml", "");
    for (auth, mode, path) in [
        (r#"{"auth_mode":"apikey","tokens":{}}"#, AuthMode::ApiKey, "/v1"),
        (r#"{"OPENAI_API_KEY":"k"}"#, AuthMode::ApiKey, "/v1"),
        (
            r#"{"auth_mode":"chatgpt","OPENAI_API_KEY":"k"}"#,
            AuthMode::ChatGpt,
            "/backend-api/codex",
        ),
        (r#"{"OPENAI_API_KEY":null,"tokens":{}}"#, AuthMode::ChatGpt, "/backend-api/codex"),
        ("", AuthMode::ApiKey, "/backend-api/codex"),
    ] {
        site.write("auth.json", auth);
        let found = info(site.options()).await.unwrap();
        assert!(
            found.auth_mode == mode && found.proxy_base_url.ends_with(path),
            "{auth}: {found:?}"
        );
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_and_its_value_is_not_quoted() {
    let site = Site::new().await;
    let secure = site.options().upstream(site.origin.replace("http", "https"));
    for (options, cause) in [
        (site.options().upstream("hidden"), "upstream cannot be used"),
        (site.options().upstream("file:///hidden"), "not an http or https URL"),
        (site.options().args(["--oss"]), "provider `oss`"),
        (site.options().args(["-p", "bad"]), "bad.config.toml, line 2"),
        (site.options().events_file(site.file("no/events")), "write the proxy's events"),
        (secure.env("CODEX_CA_CERTIFICATE", site.file("config.toml")), "no PEM certificate"),
    ] {
        site.write("bad.config.toml", "\nkey = hidden");
        let error = info(options).await.unwrap_err();
        assert!(error.contains(cause) && !error.contains("hidden"), "{error}");
    }
    let session =
        Session::new(site.session_options().source(Source::Rollout).upstream(&site.origin));
    assert!(session.prepare().await.unwrap_err().to_string().contains("needs the source `proxy`"));
}

#[tokio::test]
async fn a_network_proxy_carries_our_requests_and_not_those_of_codex_to_us() {
    let (site, network) = (Site::new().await, Site::new().await);
    let options = site.session_options().source(Source::Proxy).env("HTTP_PROXY", &network.origin);
    let session = Session::new(options.env("NO_PROXY", "other").args(["-c", "a=1", "--", "-c"]));
    let launch = session.prepare().await.unwrap();
    assert_eq!(launch.env.last(), Some(&("no_proxy".into(), "other,127.0.0.1".into())));
    let ours = format!("openai_base_url=\"{}\"", base_url(&launch));
    assert!(launch.args.ends_with(&["a=1", "-c", &ours, "--", "-c"].map(Into::into)));
    let _client = request(&base_url(&launch), "GET /v1/models", "").await;
    let head = network.accept().await.head().await;
    assert!(head.starts_with(&format!("GET {}/api/models ", site.origin)), "{head}");
}

#[tokio::test]
async fn a_tls_upstream_is_trusted_only_under_a_known_authority() {
    let site = Site::new().await;
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    site.write("ca.pem", &made.cert.pem());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let options = site.options().upstream(format!("https://{}", listener.local_addr().unwrap()));
    let trusting = options.clone().env("CODEX_CA_CERTIFICATE", site.file("ca.pem"));
    let wary = ResponsesProxy::start(options).await.unwrap();
    let trusting = ResponsesProxy::start(trusting).await.unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().take(2) {
            let connection = rustls::ServerConnection::new(config.clone()).unwrap();
            let mut tls = BufReader::new(rustls::StreamOwned::new(connection, socket.unwrap()));
            if (&mut tls).lines().map_while(Result::ok).any(|line| line.is_empty()) {
                tls.get_mut()
                    .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nsafe")
                    .unwrap();
            }
        }
    });
    for (proxy, expected) in [(wary, "invalid peer certificate"), (trusting, "\r\n\r\nsafe")] {
        let answer = request(&proxy.info().proxy_base_url, "GET /v1/models", "").await.rest().await;
        assert!(answer.contains(expected), "{answer}");
    }
}
