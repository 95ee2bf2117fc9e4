//! Saving and removing providers, and which provider receives each key and each conversation.

use std::fs;

use nix::sys::signal::Signal;
use reqwest::Method;
use scripted_model::{Rules, Server as Model, Step};
use serde_json::{Value, json};

use crate::{
    build_command,
    support::{Server, Session, TestHome},
};

const KEY: &str = "sk-key-of-a";

/// Starts a server whose default provider is `a`. The second model is not configured.
async fn start_with_two_models() -> (Model, Model, Server) {
    let first = Model::start_on_loopback().await.unwrap();
    let config =
        format!("model = 'scripted'\n[providers.a] # Mine\nurl = '{}'\nmax_tokens = 77\n", first.get_base_url());
    let server = TestHome::new().with_config(config).with_env("MIDTURN_API_KEY", KEY).start_server().await;
    (first, Model::start_on_loopback().await.unwrap(), server)
}

fn build_form(name: &str, model: &Model) -> Value {
    json!({"name": name, "api": "openai", "url": model.get_base_url(), "model": "scripted"})
}

async fn save_provider(server: &Server, form: Value) -> Value {
    let (status, setup) = server.send_json(Method::POST, "/api/providers", form).await;
    assert_eq!(status, 200, "{setup}");
    setup
}

/// Returns the last row of the run.
async fn run_turn(server: &Server, session: &Session, text: &str) -> Value {
    server.send_command(session, build_command("send", text)).await;
    server.wait_until_idle(session).await["timeline"].as_array().unwrap().last().unwrap().clone()
}

fn has_received(model: &Model, text: &str) -> bool {
    model.get_requests().iter().any(|request| request.contains_text(text))
}

fn has_received_key(model: &Model) -> bool {
    model.get_requests().iter().any(|request| request.headers.contains_key("authorization"))
}

fn read_config(server: &Server) -> String {
    fs::read_to_string(server.home.resolve_path("config.toml")).unwrap()
}

#[tokio::test]
async fn key_variable_stays_with_its_provider_across_restart_and_removal() {
    let (first, second, mut server) = start_with_two_models().await;
    save_provider(&server, build_form("b", &second)).await;
    for _ in 0..2 {
        run_turn(&server, &server.create_session().await, "to b").await;
        run_turn(&server, &server.create_session_with_options(json!({"model": "a:scripted"})).await, "to a").await;
        server = server.kill_and_restart().await;
    }
    assert_eq!(server.send_json(Method::DELETE, "/api/providers?name=a", Value::Null).await.0, 200);
    run_turn(&server, &server.create_session().await, "after removal").await;

    let headers: Vec<_> = first.get_requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert_eq!(headers, [format!("Bearer {KEY}"), format!("Bearer {KEY}")]);
    assert!(has_received(&second, "after removal") && !has_received_key(&second));
}

#[tokio::test]
async fn key_variable_stays_with_its_origin_when_the_file_is_edited_manually() {
    let (first, second, mut server) = start_with_two_models().await;
    let [first_url, second_url] = [&first, &second].map(Model::get_base_url);
    let configs = [
        format!("model = 'a:scripted'\n[providers.a]\nurl = '{second_url}'"),
        format!("model = 'b:scripted'\n[providers.a]\nurl = '{first_url}'\n[providers.b]\nurl = '{second_url}'"),
    ];
    for config in configs {
        server = server.stop_with_signal(Signal::SIGTERM).await.0.with_config(config).start_server().await;
        run_turn(&server, &server.create_session().await, "to the second").await;
    }
    run_turn(&server, &server.create_session_with_options(json!({"model": "a:scripted"})).await, "to a").await;
    assert!(second.get_requests().len() == 2 && !has_received_key(&second) && has_received_key(&first));
    assert!(server.home.read_log().contains("is not sent to the provider \"b\""));

    let home = server.stop_with_signal(Signal::SIGTERM).await.0;
    let server = home.with_env("MIDTURN_API_KEY", "sk-key-of-b").start_server().await;
    run_turn(&server, &server.create_session().await, "with a new key").await;
    assert_eq!(second.get_requests()[2].headers["authorization"], "Bearer sk-key-of-b");
}

#[tokio::test]
async fn session_and_queued_messages_keep_their_provider_when_the_default_changes() {
    let (first, second, server) = start_with_two_models().await;
    first.add_replies("private", [vec![Step::new_gate("saved"), Step::new_text("Yes.")]]);
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "private")).await;
    server.send_command(&session, json!({"type": "queue", "text": "queued", "model": "other"})).await;
    save_provider(&server, build_form("b", &second)).await;
    first.open_gate("saved");
    server.wait_until_idle(&session).await;
    let server = server.kill_and_restart().await;
    run_turn(&server, &session, "later").await;
    assert!(has_received(&first, "queued") && has_received(&first, "later") && !has_received(&second, "private"));

    server.send_json(Method::PATCH, &session.build_path(""), json!({"model": "b:scripted"})).await;
    run_turn(&server, &session, "switched").await;
    assert!(has_received(&second, "switched"));
}

#[tokio::test]
async fn session_stored_without_a_model_keeps_its_last_provider() {
    let (first, second, server) = start_with_two_models().await;
    let session = server.create_session().await;
    run_turn(&server, &session, "private").await;
    save_provider(&server, build_form("b", &second)).await;
    let (home, _) = server.stop_with_signal(Signal::SIGTERM).await;
    let database = rusqlite::Connection::open(home.resolve_path("data/midturn.db")).unwrap();
    database.execute("UPDATE sessions SET model = NULL", []).unwrap();
    database.close().unwrap();

    let server = home.start_server().await;
    run_turn(&server, &session, "later").await;
    assert_eq!(server.get_json("/api/sessions").await["sessions"][0]["model"], "a:scripted");
    assert!(has_received(&first, "later") && !has_received(&second, "private"));
}

#[tokio::test]
async fn session_of_a_removed_provider_fails_and_names_the_model() {
    let (_first, second, server) = start_with_two_models().await;
    let session = server.create_session().await;
    run_turn(&server, &session, "private").await;
    save_provider(&server, build_form("b", &second)).await;
    server.send_json(Method::DELETE, "/api/providers?name=a", Value::Null).await;
    let end = run_turn(&server, &session, "later").await;
    assert!(end["outcome"] == "error" && end.to_string().contains(r#"\"a:scripted\" is not set up"#), "{end}");
    assert!(!has_received(&second, "private"));
}

#[tokio::test]
async fn session_and_key_of_the_model_url_flag_do_not_move_to_a_saved_provider() {
    let first = Model::start_on_loopback().await.unwrap();
    let second = Model::start_on_loopback().await.unwrap();
    let home = TestHome::new().with_env("MIDTURN_API_KEY", KEY);
    let flags = format!("set -- \"$@\" --model-url {} --model scripted", first.get_base_url());
    let server = home.with_shell_prelude(&flags).start_server().await;
    let session = server.create_session().await;
    run_turn(&server, &session, "private").await;
    save_provider(&server, build_form("b", &second)).await;

    let server = server.stop_with_signal(Signal::SIGTERM).await.0.with_shell_prelude("").start_server().await;
    assert_eq!(run_turn(&server, &session, "later").await["outcome"], "error");
    run_turn(&server, &server.create_session().await, "to b").await;
    assert!(has_received(&second, "to b") && !has_received(&second, "private") && !has_received_key(&second));
}

#[tokio::test]
async fn saving_a_provider_preserves_the_table_that_has_its_name() {
    let (first, second, server) = start_with_two_models().await;
    let setup = save_provider(&server, build_form("a", &second)).await;
    assert_eq!(setup["models"], json!(["a-2:scripted", "a:scripted"]));
    assert_eq!(setup["providers"][0]["url"], first.get_base_url());
    save_provider(&server, build_form("a", &first)).await;
    assert_eq!(first.get_requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    assert!(read_config(&server).contains("# Mine") && read_config(&server).contains("max_tokens = 77"));
}

#[tokio::test]
async fn editing_the_url_retains_the_options_and_not_the_key() {
    let (_first, second, server) = start_with_two_models().await;
    let mut form = build_form("a", &second);
    form["replace"] = true.into();
    let setup = save_provider(&server, form).await;
    let expected =
        json!({"name": "a", "api": "openai", "url": second.get_base_url(), "models": ["scripted"], "has_key": false});
    assert_eq!(setup["providers"], json!([expected]));
    let server = server.kill_and_restart().await;
    run_turn(&server, &server.create_session().await, "hello").await;
    assert!(read_config(&server).contains("max_tokens = 77") && !has_received_key(&second));
}

#[tokio::test]
async fn saving_a_provider_preserves_an_inline_table_added_after_startup() {
    let (_first, second, server) = start_with_two_models().await;
    let config = "providers = { b = { url = 'http://127.0.0.1:1/v1?key=in-the-query', key = 'sk-manual' } }\n";
    fs::write(server.home.resolve_path("config.toml"), config).unwrap();
    let setup = save_provider(&server, build_form("b", &second)).await;
    assert_eq!(setup["default_model"], "b-2:scripted");
    assert!(read_config(&server).contains("sk-manual") && !setup.to_string().contains("in-the-query"));
}

#[tokio::test]
async fn probe_has_a_tool_and_fails_unless_the_stream_has_a_reply() {
    let (_first, second, server) = start_with_two_models().await;
    let error = Step::new_raw(r#"data: {"type": "error", "error": {"message": "No credit"}}"#);
    let replies = [
        ("anthropic", vec![error.clone()], "No credit"),
        ("openai", vec![Step::new_thinking("Hm"), error], "No credit"),
        ("openai", Vec::new(), "empty"),
    ];
    for (api, reply, expected) in replies {
        second.add_replies("Say OK", [reply]);
        let mut form = build_form("b", &second);
        form["api"] = api.into();
        let (status, body) = server.send_json(Method::POST, "/api/providers", form).await;
        assert!(status == 502 && body.to_string().contains(expected), "{body}");
    }
    assert!(second.get_requests().iter().all(|request| request.body["tools"][0].is_object()));
    assert!(!read_config(&server).contains("providers.b"));
}

/// Creates no session, so nothing is sent to the hosted service.
#[tokio::test]
async fn format_1_config_with_the_openai_preset_uses_the_responses_api() {
    let config = include_str!("../formats/1-openai-preset.toml");
    let server = TestHome::new().with_config(config).start_server().await;
    let setup = server.get_json("/api/setup").await;

    assert_eq!([&setup["providers"][0]["api"], &setup["presets"][0]["api"]], ["responses"; 2]);
    assert_eq!(read_config(&server), config);
}

#[tokio::test]
async fn format_1_config_runs_a_model_that_needs_the_responses_api_at_another_url() {
    let model = Model::start_on_loopback().await.unwrap();
    model.set_rules(Rules { strict: true, key: Some("sample-key".into()), ..Rules::default() });
    let config = include_str!("../formats/1-openai-preset.toml").replace("https://api.openai.com", model.get_url());
    let server = TestHome::new().with_config(config).start_server().await;

    assert_eq!(run_turn(&server, &server.create_session().await, "hello").await["outcome"], "completed");
    assert_eq!(model.get_requests().last().unwrap().path, "/v1/responses");
}

#[tokio::test]
async fn model_and_effort_are_chosen_from_the_list_before_the_first_message_and_survive_a_restart() {
    let (model, _, mut server) = start_with_two_models().await;
    model.set_rules(Rules { models: vec!["scripted".into(), "gpt-5".into()], ..Rules::default() });
    let session = server.create_session().await;
    for (index, option, value) in [(0, "model", "a:gpt-5"), (1, "effort", "high")] {
        server.wait_for_view(&session, |view| view["options"][index]["id"] == option).await;
        server.send_command(&session, json!({"type": "set_option", "option": option, "value": value})).await;
    }
    for _ in 0..2 {
        run_turn(&server, &session, "hello").await;
        let body = model.get_requests().pop().unwrap().body;
        assert_eq!([&body["model"], &body["reasoning_effort"]], ["gpt-5", "high"]);
        server = server.kill_and_restart().await;
    }

    let path = session.build_path("");
    assert_eq!(server.send_json(Method::PATCH, &path, json!({"model": "a:scripted"})).await.0, 200);
    let view = server.wait_for_view(&session, |view| view["options"][0]["value"] == "a:scripted").await;
    assert_eq!(view["options"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn anthropic_examples_in_the_manual_are_accepted() {
    for manual in [include_str!("../../../docs/configuration.md"), include_str!("../../../docs/agent.md")] {
        let model = Model::start_on_loopback().await.unwrap();
        model.set_rules(Rules { strict: true, ..Rules::default() });
        let lines = manual.lines().skip_while(|line| *line != "[providers.anthropic]");
        let table = Vec::from_iter(lines.take_while(|line| !line.is_empty() && *line != "```")).join("\n");
        let table = table.replace("https://api.anthropic.com", model.get_url());
        assert!(table.contains(model.get_url()), "{table}");
        let server = TestHome::new().with_config(format!("model = 'claude-opus-5-6'\n{table}")).start_server().await;

        assert_eq!(run_turn(&server, &server.create_session().await, "hello").await["outcome"], "completed");
        assert_eq!(model.get_requests()[0].body["thinking"]["type"], "adaptive");
    }
}
