//! The command line, the configuration file, and setting a model up from the page.

use std::{fs, os::unix::fs::PermissionsExt};

use reqwest::Method;
use scripted_model::{Rules, Server as Model};
use serde_json::json;

use crate::{
    build_command,
    support::{TestHome, format_transcript},
};

#[tokio::test]
async fn session_uses_the_demo_runtime_when_no_model_is_configured() {
    let server = TestHome::new().start_server().await;
    let session = server.create_session().await;
    assert_eq!(server.get_json("/api/sessions").await["sessions"][0]["runtime"], "demo");
    server.send_command(&session, build_command("send", "hello")).await;
    server.wait_for_view(&session, |view| view["timeline"].as_array().unwrap().len() > 1).await;
    assert_eq!(fs::read_dir(server.home.resolve_path("workspace")).unwrap().count(), 0);
}

#[tokio::test]
async fn config_accepts_bom_crlf_utf16_and_the_interrupt_alias() {
    let clean = "# Für mich\ndefault_message_mode = \"interrupt\"\nsteer_timing = \"next_step\"\n";
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for file in [clean.into(), format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(), utf16] {
        let server = TestHome::new().with_config(file).start_server().await;
        let expected = json!({"default_message_mode": "queue", "steer_timing": "next_step"});
        assert_eq!(server.get_json("/api/setup").await["settings"], expected);
    }
}

#[tokio::test]
async fn config_error_reports_its_line_and_omits_keys() {
    for (file, line, cause) in [
        ("[mcp.a]\ncommand = 'a'\nheaders = { Authorization = 'sk-secret' }", 1, "`headers` needs `url`"),
        ("[mcp.a]\ncommand = 'a'\narguments = ['sk-secret']", 3, "unknown field `arguments`"),
        ("[mcp.a]\ncommand = 'a'\nenv = { A = ['sk-secret'] }", 3, "`env`"),
        ("\napprove = \"never\"", 2, "`ask` or `all`"),
        ("\n\nmodle = \"x\"", 3, "unknown field `modle`"),
        ("[providers.mine]\nurl = \"http://127.0.0.1:1\"\nkey = \"sk-secret", 3, "string"),
        ("[providers.mine]\nkey = \"sk-secret\"\nurl = \"127.0.0.1:1\"", 3, "must be a URL"),
        ("\nmodel = \"nobody:x\"", 2, "[providers.PROVIDER]"),
        ("default_runtime = \"none\"", 1, "no agent called \"none\""),
    ] {
        let stderr = TestHome::new().with_config(file).expect_startup_error().await;
        assert!(stderr.contains(&format!("config.toml, line {line}: ")) && stderr.contains(cause), "{stderr}");
        assert!(!stderr.contains("sk-secret"));
    }
}

#[tokio::test]
async fn changed_setting_preserves_the_file_and_persists_across_restart() {
    let server = TestHome::new()
        .with_config("# Mine\ndefault_message_mode = \"queue\" # for now\nmax_steps = 7\n")
        .start_server()
        .await;
    server.send_json(Method::PATCH, "/api/settings", json!({"default_message_mode": "steer"})).await;
    let file = fs::read_to_string(server.home.resolve_path("config.toml")).unwrap();
    assert_eq!(file, "# Mine\ndefault_message_mode = \"steer\" # for now\nmax_steps = 7\n");
    assert_eq!(
        server.kill_and_restart().await.get_json("/api/setup").await["settings"]["default_message_mode"],
        "steer"
    );
}

#[tokio::test]
async fn provider_is_listed_validated_and_saved_through_the_api() {
    let model = Model::start_on_loopback().await.unwrap();
    let server = TestHome::new().start_server().await;
    model.set_rules(Rules { key: Some("sk-right".to_owned()), models: vec!["small".to_owned()], ..Rules::default() });
    let build_form =
        |key| json!({"name": "mine", "api": "openai", "url": model.get_base_url(), "key": key, "model": "small"});

    let (status, wrong) = server.send_json(Method::POST, "/api/providers", build_form("sk-wrong")).await;
    assert!(status == 502 && wrong["error"]["message"].as_str().unwrap().contains("key"), "{wrong}");
    assert!(!server.home.resolve_path("config.toml").exists());
    assert_eq!(
        server.send_json(Method::POST, "/api/providers/models", build_form("sk-right")).await.1,
        json!(["small"])
    );
    let (_, setup) = server.send_json(Method::POST, "/api/providers", build_form("sk-right")).await;
    assert_eq!((&setup["default_runtime"], &setup["models"]), (&json!("builtin"), &json!(["mine:small"])));
    assert!(!setup.to_string().contains("sk-right"));
    assert_eq!(fs::metadata(server.home.resolve_path("config.toml")).unwrap().permissions().mode() & 0o077, 0);

    let server = server.kill_and_restart().await;
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "hello")).await;
    assert_eq!(
        format_transcript(&server.wait_until_idle(&session).await),
        ["user: hello", "text: Noted.", "end (completed)"]
    );
}

#[tokio::test]
async fn api_key_is_sent_only_to_its_provider_url() {
    let mine = Model::start_on_loopback().await.unwrap();
    let other = Model::start_on_loopback().await.unwrap();
    let file =
        format!("model = \"scripted\"\n[providers.mine]\nurl = \"{}\"\nkey_env = \"MY_KEY\"\n", mine.get_base_url());
    let server = TestHome::new()
        .with_config(file)
        .with_env("MY_KEY", "sk-mine")
        .with_env("OPENAI_API_KEY", "sk-openai")
        .start_server()
        .await;
    for model in [&mine, &other] {
        let build_form = json!({"name": "mine", "api": "openai", "url": model.get_base_url(), "model": "scripted"});
        assert_eq!(server.send_json(Method::POST, "/api/providers", build_form).await.0, 200);
    }
    server.send_command(&server.create_session().await, build_command("send", "hello")).await;
    assert_eq!(mine.get_requests()[0].headers["authorization"], "Bearer sk-mine");
    assert!(
        other.wait_for_requests(2, |_| true).await.iter().all(|request| !request.headers.contains_key("authorization"))
    );
}

#[tokio::test]
async fn startup_error_names_the_port_in_use() {
    let server = TestHome::new().start_server().await;
    let port = server.url.rsplit(':').next().unwrap();
    let stderr = TestHome::new().with_args(&["--port", port]).expect_startup_error().await;
    assert!(stderr.contains(&format!("Port {port} is already in use")), "{stderr}");
}

#[tokio::test]
async fn cli_prints_version_help_and_completions() {
    let home = TestHome::new();
    for (args, expected) in
        [(&["--version"][..], "midturn 0."), (&["--help"], "doctor"), (&["completions", "zsh"], "--model-url")]
    {
        assert!(String::from_utf8(home.run_cli(args).await.stdout).unwrap().contains(expected));
    }
}

#[tokio::test]
async fn doctor_reports_each_check_and_fails_if_any_fails() {
    let model = Model::start_on_loopback().await.unwrap();
    let provider = format!("model = \"scripted\"\n[providers.mine]\nurl = \"{}\"\n", model.get_base_url());
    // With no other programs on the path, only what the file names is found.
    let home = TestHome::new().with_env("PATH", "/nowhere").with_config(&provider);
    let healthy = home.run_cli(&["doctor"]).await;
    let stdout = String::from_utf8(healthy.stdout).unwrap();
    assert!(
        healthy.status.success()
            && stdout.contains("ok      Model: scripted answers")
            && stdout.contains("absent  Codex"),
        "{stdout}"
    );

    model.set_rules(Rules { key: Some("sk-right".to_owned()), ..Rules::default() });
    let broken = "[agents.broken]\ncommand = [\"/bin/sh\", \"-c\", \"echo no licence >&2\"]";
    let unhealthy = home.with_config(provider + broken).run_cli(&["doctor"]).await;
    let stdout = String::from_utf8(unhealthy.stdout).unwrap();
    assert!(
        !unhealthy.status.success() && stdout.contains("FAILED  Model") && stdout.contains("no licence"),
        "{stdout}"
    );
}
