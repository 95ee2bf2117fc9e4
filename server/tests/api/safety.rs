//! Authentication, origin checks and the handling of secrets.

use std::fs;

use futures::StreamExt;
use nix::sys::signal::SIGKILL;
use protocol::ServerFrame;
use reqwest::{Method, header};
use scripted_model::{Rules, Step};
use serde_json::json;

use crate::{
    build_command,
    socket_client::SocketClient,
    start_server_with_model_and_home, start_with_model, stream_events,
    support::{Server, TOKEN, TestHome, build_client, read_response},
};

/// Returns the whole Set-Cookie header.
async fn log_in(server: &Server, secret: &str) -> Option<String> {
    let response = server.build_anonymous_request(Method::GET, &format!("/?token={secret}")).send().await.unwrap();
    let cookie = response.headers().get(header::SET_COOKIE)?.to_str().unwrap().to_owned();
    assert_eq!(response.headers()[header::LOCATION], "/");
    Some(cookie)
}

fn strip_cookie_attributes(cookie: &str) -> &str {
    cookie.split(';').next().unwrap()
}

async fn get_status_with_cookie(server: &Server, cookie: &str) -> u16 {
    read_response(
        server
            .build_anonymous_request(Method::GET, "/api/sessions")
            .header(header::COOKIE, strip_cookie_attributes(cookie)),
    )
    .await
    .0
}

#[tokio::test]
async fn server_defaults_to_loopback_and_a_persistent_random_token() {
    let server = TestHome::new().with_env("MIDTURN_TOKEN", "").start_server().await;
    assert!(server.url.starts_with("http://127.0.0.1:"));
    let token = server.startup_output.split("?token=").nth(1).unwrap().to_owned();
    assert_eq!(token.len(), 32);
    assert_eq!(String::from_utf8(server.home.run_cli(&["token"]).await.stdout).unwrap().trim(), token);
    assert!(log_in(&server.kill_and_restart().await, &token).await.is_some());
}

#[tokio::test]
async fn only_the_health_check_is_served_without_the_token() {
    let (_model, server) = start_with_model().await;
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "a private matter")).await;
    assert_eq!(read_response(server.build_anonymous_request(Method::GET, "/healthz")).await.0, 200);
    let page = format!("/s/{}", session.0);
    for path in [
        "/",
        "/?token=wrong",
        &page,
        "/settings",
        "/api/sessions",
        "/api/setup",
        &session.build_path(""),
        &session.build_path("/events"),
    ] {
        for request in [
            server.build_anonymous_request(Method::GET, path),
            server.build_anonymous_request(Method::GET, path).bearer_auth("wrong"),
        ] {
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), 401, "{path}");
            assert!(!response.text().await.unwrap().contains("private"), "{path}");
        }
    }
    assert_eq!(
        read_response(server.build_anonymous_request(Method::POST, &session.build_path("/commands"))).await.0,
        401
    );
    assert_eq!(SocketClient::with_headers(&server, &[]).await.err(), Some(401));
}

#[tokio::test]
async fn cross_origin_request_is_rejected_even_with_a_valid_cookie() {
    let (_model, server) = start_with_model().await;
    let session = server.create_session().await;
    let cookie = log_in(&server, TOKEN).await.unwrap();
    let command = json!({"id": uuid::Uuid::new_v4(), "type": "send", "text": "hello"}).to_string();
    let same_host_other_port = "http://127.0.0.1:1";
    for (name, foreign) in [
        ("host", "rebound.example"),
        ("origin", "https://other.example"),
        ("origin", "null"),
        ("origin", same_host_other_port),
    ] {
        for (method, path) in [(Method::GET, ""), (Method::GET, "/events"), (Method::POST, "/commands")] {
            let request = server
                .build_anonymous_request(method, &session.build_path(path))
                .header("cookie", strip_cookie_attributes(&cookie))
                .header(name, foreign);
            assert_eq!(
                read_response(request.header("content-type", "text/plain").body(command.clone())).await.0,
                403,
                "{foreign}"
            );
        }
        assert_eq!(
            SocketClient::with_headers(&server, &[("cookie", strip_cookie_attributes(&cookie)), (name, foreign)])
                .await
                .err(),
            Some(403)
        );
    }
    assert_eq!(server.get_view(&session).await["seq"], 0);
    assert!(
        SocketClient::with_headers(&server, &[("cookie", strip_cookie_attributes(&cookie)), ("origin", &server.url)])
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn login_link_sets_an_http_only_cookie_that_differs_from_the_token() {
    let (_model, server) = start_with_model().await;
    let cookie = log_in(&server, TOKEN).await.unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax") && !cookie.contains(TOKEN), "{cookie}");
    let home = server
        .build_anonymous_request(Method::GET, "/")
        .header(header::COOKIE, strip_cookie_attributes(&cookie))
        .send()
        .await
        .unwrap();
    assert!(home.headers()[header::LOCATION].to_str().unwrap().starts_with("/s/"));
}

#[tokio::test]
async fn pages_allow_only_their_own_scripts_and_no_remote_content() {
    let (_model, server) = start_with_model().await;
    let page = server.build_request(Method::GET, "/settings").send().await.unwrap();
    let policy = page.headers()[header::CONTENT_SECURITY_POLICY].to_str().unwrap().to_owned();
    assert!(
        policy.starts_with("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("http")
    );
    let scripts = policy.split("script-src ").nth(1).unwrap();
    assert!(scripts.starts_with("'self' 'wasm-unsafe-eval' 'nonce-"), "{policy}");
}

#[tokio::test]
async fn logout_revokes_only_its_own_login_and_sockets() {
    let (_model, server) = start_with_model().await;
    let first_cookie = log_in(&server, TOKEN).await.unwrap();
    let second_cookie = log_in(&server, TOKEN).await.unwrap();
    let mut client =
        SocketClient::with_headers(&server, &[("cookie", strip_cookie_attributes(&first_cookie))]).await.unwrap();
    assert_eq!(
        read_response(
            server
                .build_anonymous_request(Method::POST, "/api/logout")
                .header("cookie", strip_cookie_attributes(&first_cookie))
        )
        .await
        .0,
        204
    );
    client.wait_for_frame(|frame| (frame == ServerFrame::LoggedOut).then_some(())).await;
    assert_eq!(client.receive_frame().await, None);
    assert_eq!(
        [get_status_with_cookie(&server, &first_cookie).await, get_status_with_cookie(&server, &second_cookie).await],
        [401, 200]
    );

    let server = server.kill_and_restart().await;
    assert_eq!(
        [
            get_status_with_cookie(&server, &rename_cookie_for(&server, &first_cookie)).await,
            get_status_with_cookie(&server, &rename_cookie_for(&server, &second_cookie)).await
        ],
        [401, 200]
    );
}

#[tokio::test]
async fn rotating_the_token_closes_every_connection_and_ends_every_login() {
    let (_model, server) = start_with_model().await;
    let session = server.create_session().await;
    let cookie = log_in(&server, TOKEN).await.unwrap();
    let mut client = SocketClient::connect_to_server(&server).await;
    let mut stream = stream_events(&server, &session, 0).await;

    let new = String::from_utf8(server.home.run_cli(&["token", "--rotate"]).await.stdout).unwrap();
    client.wait_for_frame(|frame| (frame == ServerFrame::LoggedOut).then_some(())).await;
    assert_eq!(stream.next().await, None);
    assert_eq!(get_status_with_cookie(&server, &cookie).await, 401);
    assert_eq!(read_response(server.build_request(Method::GET, "/api/sessions")).await.0, 401);
    assert!(log_in(&server, new.trim()).await.is_some());
}

#[tokio::test]
async fn pairing_link_is_single_use_and_omits_the_token() {
    let (_model, server) = start_with_model().await;
    let (_, pairing) = server.send_json(Method::POST, "/api/pairings", json!({})).await;
    assert!(pairing["reachable"] == false && !pairing.to_string().contains(TOKEN));
    let code = pairing["url"].as_str().unwrap().split("?token=").nth(1).unwrap();
    assert!(log_in(&server, code).await.is_some());
    assert!(log_in(&server, code).await.is_none());
}

#[tokio::test]
async fn failed_attempts_lock_out_a_weak_token_but_not_a_cookie_or_a_strong_token() {
    for (token, expected_status) in [("short", 429), (&"long".repeat(8), 200)] {
        let server = TestHome::new().with_env("MIDTURN_TOKEN", token).start_server().await;
        let cookie = log_in(&server, token).await.unwrap();
        let get_status_with_token = async |token: &str| {
            read_response(server.build_anonymous_request(Method::GET, "/api/sessions").bearer_auth(token)).await.0
        };
        for _ in 0..30 {
            assert_eq!(get_status_with_token("wrong").await, 401);
        }
        assert_eq!(
            [
                get_status_with_token("wrong").await,
                get_status_with_token(token).await,
                get_status_with_cookie(&server, &cookie).await
            ],
            [429, expected_status, 200]
        );
    }
}

#[tokio::test]
async fn non_loopback_address_is_rejected_without_encryption() {
    for flags in [&["--host", "0.0.0.0"][..], &["--host", "0.0.0.0", "--public-url", "http://midturn.example"]] {
        assert!(TestHome::new().with_args(flags).expect_startup_error().await.contains("--insecure-http"));
    }
}

#[tokio::test]
async fn public_url_is_served_with_a_secure_cookie() {
    let server = TestHome::new().with_args(&["--public-url", "https://midturn.example"]).start_server().await;
    let build_proxied_request =
        |method, path: &str| server.build_anonymous_request(method, path).header("host", "midturn.example");
    let response = build_proxied_request(Method::GET, &format!("/?token={TOKEN}")).send().await.unwrap();
    let cookie = response.headers()[header::SET_COOKIE].to_str().unwrap();
    assert!(cookie.contains("Secure"));
    for (origin, status) in
        [("https://midturn.example", 200), ("https://other.example", 403), ("http://midturn.example", 403)]
    {
        let request = build_proxied_request(Method::POST, "/api/sessions")
            .header("cookie", strip_cookie_attributes(cookie))
            .header("origin", origin);
        assert_eq!(read_response(request).await.0, status, "{origin}");
    }
}

#[tokio::test]
async fn server_uses_the_configured_tls_certificate() {
    let home = TestHome::new();
    let certificate = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let home = home.with_args(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    assert!(home.expect_startup_error().await.contains("cert.pem"));
    fs::write(home.resolve_path("workspace/cert.pem"), certificate.cert.pem()).unwrap();
    fs::write(home.resolve_path("workspace/key.pem"), certificate.signing_key.serialize_pem()).unwrap();
    let server = home.start_server().await;
    assert!(server.url.starts_with("https://"));

    let browser = build_client()
        .tls_certs_only([reqwest::Certificate::from_der(certificate.cert.der()).unwrap()])
        .build()
        .unwrap();
    let response = browser.get(format!("{}/?token={TOKEN}", server.url)).send().await.unwrap();
    assert!(response.headers()[header::SET_COOKIE].to_str().unwrap().contains("Secure"));
}

#[tokio::test]
async fn api_key_and_token_appear_in_no_page_log_journal_or_tool_output() {
    const KEY: &str = "sk-a-secret-key";
    let home = TestHome::new()
        .with_env("MIDTURN_API_KEY", KEY)
        .with_env("MIDTURN_LOG", "debug")
        .with_args(&["--approve", "all"]);
    let (model, server) = start_server_with_model_and_home(home).await;
    model.set_rules(Rules { key: Some(KEY.to_owned()), ..Rules::default() });
    let echoes_the_key = Step::new_status(401, format!(r#"{{"error": {{"message": "Incorrect key: {KEY}"}}}}"#));
    model.add_replies("go", [vec![Step::new_call("shell", json!({"command": "env"}))], vec![echoes_the_key]]);
    let session = server.create_session().await;
    log_in(&server, TOKEN).await.unwrap();
    server.send_command(&session, build_command("send", "go")).await;
    let view = server.wait_until_idle(&session).await;
    assert!(
        view["timeline"][1]["output"].as_str().unwrap().contains("PATH=") && view["timeline"][2]["outcome"] == "error"
    );

    let page =
        server.build_request(Method::GET, &format!("/s/{}", session.0)).send().await.unwrap().text().await.unwrap();
    let files =
        fs::read_dir(server.home.resolve_path("data")).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    let files = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let seen = [
        view.to_string(),
        page,
        server.get_json("/api/setup").await.to_string(),
        server.home.read_log(),
        server.startup_output.clone(),
    ];
    for text in seen.into_iter().chain(files) {
        assert!(!text.contains(KEY) && !text.contains(TOKEN));
    }
}

/// A cookie's name contains the port, which differs after a restart.
fn rename_cookie_for(server: &Server, cookie: &str) -> String {
    format!("midturn-{}={}", server.url.rsplit(':').next().unwrap(), cookie.split_once('=').unwrap().1)
}

#[tokio::test]
async fn rotation_revokes_logins_across_a_restart_with_the_same_token_variable() {
    for is_server_running in [true, false] {
        let server = TestHome::new().start_server().await;
        let cookie = log_in(&server, TOKEN).await.unwrap();
        if is_server_running {
            assert!(server.home.run_cli(&["token", "--rotate"]).await.status.success());
        }
        let (home, _) = server.stop_with_signal(SIGKILL).await;
        if !is_server_running {
            assert!(home.run_cli(&["token", "--rotate"]).await.status.success());
        }
        let server = home.start_server().await;
        assert_eq!(get_status_with_cookie(&server, &rename_cookie_for(&server, &cookie)).await, 401);
    }
}

#[tokio::test]
async fn rotation_in_a_directory_without_a_database_reports_that_no_login_ended() {
    let stderr = String::from_utf8(TestHome::new().run_cli(&["token", "--rotate"]).await.stderr).unwrap();
    assert!(stderr.contains("No device was logged out") && stderr.contains("--data-dir"), "{stderr}");
}

#[tokio::test]
async fn pairing_code_becomes_invalid_when_used_or_when_its_creator_logs_out() {
    let server = TestHome::new().start_server().await;
    let cookie = log_in(&server, TOKEN).await.unwrap();
    let post_with_cookie = async |path| {
        let request = server.build_anonymous_request(Method::POST, path);
        read_response(request.header(header::COOKIE, strip_cookie_attributes(&cookie))).await.1
    };
    let pairings = [post_with_cookie("/api/pairings").await, post_with_cookie("/api/pairings").await];
    let codes = pairings.each_ref().map(|pairing| pairing["url"].as_str().unwrap().split_once("token=").unwrap().1);
    let is_valid = async |index: usize| {
        server.get_json(&format!("/api/pairings/{}", pairings[index]["id"].as_str().unwrap())).await == true
    };
    assert!(log_in(&server, codes[0]).await.is_some());
    assert_eq!([is_valid(0).await, is_valid(1).await], [false, true]);
    post_with_cookie("/api/logout").await;
    assert!(!is_valid(1).await && log_in(&server, codes[1]).await.is_none());
}

#[tokio::test]
async fn login_redirects_to_the_requested_page_of_this_server_only() {
    let server = TestHome::new().start_server().await;
    let get_location = async |path: &str, name: header::HeaderName, value: &str| {
        let request = server.build_anonymous_request(Method::GET, &format!("{path}token={TOKEN}"));
        request.header(name, value).send().await.unwrap().headers()[header::LOCATION].clone()
    };
    for page in [&format!("/s/{}", server.create_session().await.0), "/gallery/queue?theme=dark&width=320"] {
        let login_page = server.build_anonymous_request(Method::GET, page).send().await.unwrap();
        let cookie = strip_cookie_attributes(login_page.headers()[header::SET_COOKIE].to_str().unwrap());
        assert_eq!(get_location("/?", header::COOKIE, cookie).await, page);
        assert_eq!(get_location("/?", header::REFERER, &format!("{}{page}", server.url)).await, page);
    }
    assert_eq!(get_location("/settings?", header::ACCEPT, "text/html").await, "/settings");
    for referrer in ["//127.0.0.2/settings", "/gallery/..//127.0.0.2", "/api/sessions"] {
        assert_eq!(get_location("/?", header::REFERER, referrer).await, "/", "{referrer}");
    }
}

#[tokio::test]
async fn lockout_is_shown_on_the_login_page() {
    let server = TestHome::new().start_server().await;
    for _ in 0..30 {
        assert!(log_in(&server, "wrong").await.is_none());
    }
    let response = server.build_anonymous_request(Method::GET, "/?token=wrong").send().await.unwrap();
    assert_eq!(response.status(), 429);
    let page = response.text().await.unwrap();
    assert!(page.contains("<form") && page.contains("Too many wrong tokens"), "{page}");
}
