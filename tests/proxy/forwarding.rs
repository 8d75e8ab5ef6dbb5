use std::os::unix::fs::PermissionsExt;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use codex_headless::proxy::ResponsesProxy;
use serde_json::{Value, json};

use crate::support::{KEY, STREAM, Site, lines, request, sse};

const EMPTY: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

fn kinds(site: &Site) -> Vec<Value> {
    lines(site.file("events")).iter().map(|event| event["kind"].clone()).collect()
}

fn decoded(text: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap()).unwrap()
}

#[tokio::test]
async fn bodies_and_credentials_stream_through_and_no_event_holds_a_credential() {
    let site = Site::new().await;
    site.write("events", "");
    let (proxy, url) = site.proxy().await;
    let body = json!({"model": "m", "input": [KEY]}).to_string();
    let body = zstd::encode_all(body.as_bytes(), 0).unwrap();
    let headers = format!(
        "authorization: Bearer {KEY}\r\ncontent-encoding: zstd\r\ncontent-length: {}\r\n",
        body.len()
    );
    let mut client = request(&url, "POST /v1/responses?key=hidden", &headers).await;
    client.send(&body[..9]).await;
    let mut upstream = site.accept().await;
    let head = upstream.head().await;
    assert!(head.starts_with("POST /api/responses?key=hidden HTTP/1.1\r\n"), "{head}");
    assert!(headers.lines().all(|line| head.contains(line)) && head.contains(&site.origin[7..]));
    upstream.until(&body[..9]).await;
    client.send(&body[9..]).await;
    upstream.until(&body[9..]).await;

    upstream.send(STREAM.replace("OK", "OK\r\nx-codex-turn-state: kept")).await;
    assert!(client.head().await.contains("x-codex-turn-state: kept"));
    for piece in [&format!("a {}", &KEY[..7]), &KEY[7..30], &format!("{} b", &KEY[30..])] {
        upstream.chunks(piece, usize::MAX).await;
        client.until(piece).await;
    }
    upstream.send("0\r\n\r\n").await;
    client.rest().await;
    proxy.stop().await;

    assert_eq!(kinds(&site), ["request", "response", "response-chunk", "response-end"]);
    let (events, stars) = (lines(site.file("events")), "*".repeat(KEY.len()));
    assert!(events.iter().all(|event| event["requestId"] == "req-1"));
    assert_eq!(
        decoded(&events[0]["body_b64"]),
        json!({"model": "m", "input": [stars]}).to_string()
    );
    assert_eq!(events[0]["request_shape"], json!({"model": "m", "inputItems": 1, "tools": 0}));
    assert_eq!(decoded(&events[2]["chunk"]["_buffer_b64"]), format!("a {stars} b"));
    assert_eq!(
        (&events[0]["bytes"], &events[3]["bytes"]),
        (&body.len().into(), &(KEY.len() + 4).into())
    );
    let all = Value::from(events).to_string();
    assert!(!all.contains(KEY) && !all.contains("hidden"), "{all}");
    assert_eq!(site.file("events").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn raw_chunks_do_not_add_up_to_a_key_that_the_model_spells_out() {
    let site = Site::new().await;
    let (proxy, url) = site.proxy().await;
    let delta = |text: &str| json!({"type": "response.output_text.delta", "delta": text});
    let pieces = KEY.as_bytes().chunks(4).map(|piece| str::from_utf8(piece).unwrap());
    let stream = sse(&pieces.chain([" ", "abc"]).map(delta).collect::<Vec<_>>());
    let login = format!("authorization: Bearer {KEY}\r\n");
    let mut client = request(&url, "POST /v1/responses", &login).await;
    let mut upstream = site.accept().await;
    upstream.send(STREAM).await;
    for frame in stream.split_inclusive("\n\n") {
        upstream.chunks(frame, usize::MAX).await;
        client.until(frame).await;
    }
    upstream.send("0\r\n\r\n").await;
    client.rest().await;
    proxy.stop().await;

    let events = lines(site.file("events"));
    let chunks = events.iter().filter(|event| event["kind"] == "response-chunk");
    let raw: String = chunks.map(|event| decoded(&event["chunk"]["_buffer_b64"])).collect();
    let frames = raw.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok());
    let text: String = frames.map(|frame| frame["delta"].as_str().unwrap().to_owned()).collect();
    assert_eq!(text, format!("{}{} abc", &KEY[..8], "*".repeat(KEY.len() - 8)));
}

#[tokio::test]
async fn each_form_of_path_goes_below_the_base_and_names_its_endpoint() {
    let site = Site::new().await;
    let (proxy, url) = site.proxy().await;
    let cases = [
        ("/v1", "responses/compact"),
        ("", "models"),
        ("/backend-api/codex", "memories/trace_summarize"),
        ("/v1", "realtime/calls"),
        ("/v1", "unknown"),
    ];
    for (base, endpoint) in cases {
        let mut client = request(&url, &format!("GET {base}/{endpoint}"), "").await;
        let mut upstream = site.accept().await;
        let head = upstream.head().await;
        assert!(head.starts_with(&format!("GET /api/{endpoint} ")) && !head.contains("chunked"));
        upstream.send(EMPTY).await;
        assert!(client.rest().await.starts_with("HTTP/1.1 200"));
    }
    proxy.stop().await;
    let events = lines(site.file("events"));
    let named: Vec<_> = events.iter().filter_map(|event| event["endpoint"].as_str()).collect();
    assert_eq!(named, cases.map(|(_, endpoint)| endpoint));
    assert_eq!(events.iter().filter(|event| event["cancelled"] == false).count(), cases.len());
}

#[tokio::test]
async fn websockets_other_paths_and_web_pages_are_refused() {
    let site = Site::new().await;
    let (proxy, url) = site.proxy().await;
    let absolute = format!("{}/v1/models", site.origin);
    let paths = [
        "/",
        "/v1",
        "/v1/",
        "/favicon.ico",
        "/v1/../x",
        "/v1/%2e%2e/x",
        "/v1//x",
        "/v1/..\\x",
        &absolute,
    ];
    let mut cases = paths.map(|path| (path, "", 404)).to_vec();
    let pages = ["origin: null\r\n", "sec-fetch-site: cross-site\r\n", "host: page.invalid\r\n"];
    cases.extend(pages.map(|header| ("/v1/models", header, 403)));
    cases.push(("/v1/responses", "upgrade: websocket\r\n", 426));
    for (path, headers, status) in &cases {
        let answer = request(&url, &format!("GET {path}"), headers).await.rest().await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{path} {headers}: {answer}");
    }
    proxy.stop().await;
    assert_eq!(
        kinds(&site),
        [vec!["rejected"; cases.len() - 1], vec!["upgrade-rejected"]].concat()
    );
}

#[tokio::test]
async fn a_redirect_or_no_answer_is_a_502_that_names_the_cause() {
    let site = Site::new().await;
    let (proxy, url) = site.proxy().await;
    let redirect = format!("HTTP/1.1 307 Elsewhere\r\nlocation: {}/moved\r\n\r\n", site.origin);
    for (reply, cause) in [(&*redirect, "redirects are not followed"), ("", "connection closed")] {
        let mut client = request(&url, "GET /v1/models?key=hidden", "").await;
        let mut upstream = site.accept().await;
        upstream.head().await;
        upstream.send(reply).await;
        drop(upstream);
        let answer = client.rest().await;
        assert!(answer.starts_with("HTTP/1.1 502") && answer.contains(cause), "{answer}");
        assert!(!answer.contains("moved") && !answer.contains("hidden"));
    }
    proxy.stop().await;
    assert_eq!(kinds(&site), ["request", "upstream-error", "request", "upstream-error"]);
}

#[tokio::test]
async fn headers_have_their_time_limit_and_a_silent_body_has_none() {
    let site = Site::new().await;
    let (_proxy, url) = site.proxy().await;
    for (path, has_begun, seconds, status) in [
        ("responses", false, 31, 502),
        ("responses/compact", false, 270, 200),
        ("responses/compact", false, 301, 502),
        ("responses", true, 3600, 200),
    ] {
        let mut client = request(&url, &format!("POST /v1/{path}"), "").await;
        let mut upstream = site.accept().await;
        upstream.head().await;
        let mut answer = String::new();
        if has_begun {
            upstream.send("HTTP/1.1 200 OK\r\n\r\n").await;
            answer = client.head().await;
        }
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(seconds)).await;
        tokio::time::resume();
        if status == 200 {
            upstream.send(if has_begun { "late" } else { "HTTP/1.1 200 OK\r\n\r\nlate" }).await;
        }
        answer += &client.until(if status == 200 { "late" } else { "gave no answer" }).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
    }
}

#[tokio::test]
async fn a_break_at_either_end_reaches_the_other_and_a_stop_closes_both() {
    let site = Site::new().await;
    let (proxy, url) = site.proxy().await;
    let open = async |headers| {
        let client = request(&url, "POST /v1/responses", headers).await;
        let mut upstream = site.accept().await;
        upstream.head().await;
        (client, upstream)
    };
    let (_, mut upstream) = open("content-length: 9\r\n").await;
    upstream.rest().await;

    let (mut client, mut upstream) = open("").await;
    upstream.send(format!("{STREAM}4\r\nlast\r\n")).await;
    drop(upstream);
    assert!(client.rest().await.ends_with("last\r\n"));

    let (mut client, mut upstream) = open("").await;
    upstream.send(STREAM).await;
    client.head().await;
    proxy.stop().await;
    assert_eq!((client.rest().await, upstream.rest().await), Default::default());
    let events = lines(site.file("events"));
    let last = |id: &str| &events.iter().rfind(|event| event["requestId"] == id).unwrap()["kind"];
    assert_eq!(
        ["req-1", "req-2", "req-3"].map(last),
        ["request-error", "response-error", "response-end"]
    );
}

#[tokio::test]
async fn the_client_does_not_wait_for_a_listener() {
    let site = Site::new().await;
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let options = site.options().on_event(move |_| _ = released.lock().unwrap().recv());
    let proxy = ResponsesProxy::start(options.events_file(site.file("events"))).await.unwrap();
    let mut client = request(&proxy.info().proxy_base_url, "GET /v1/models", "").await;
    let mut upstream = site.accept().await;
    upstream.head().await;
    upstream.send(EMPTY).await;
    assert!(client.rest().await.starts_with("HTTP/1.1 200") && kinds(&site).is_empty());
    drop(release);
    proxy.stop().await;
    assert_eq!(kinds(&site), ["request", "response", "response-end"]);
}
