//! Redaction of secrets in everything that is stored, shown, exported or sent to a model.

use std::fs;

use reqwest::Method;
use scripted_model::Step;
use serde_json::{Value, json};

use crate::{
    build_command, start_server_with_model_and_home,
    support::{Server, Session, TestHome, format_transcript},
};

const GITHUB_TOKEN: &str = "ghp_0123456789abcdefghij";

/// Returns the view, both exports and the content of the database.
async fn read_stored_text(server: &Server, session: &Session) -> String {
    let mut text = server.get_view(session).await.to_string();
    for path in ["/export?format=markdown", "/export?format=json"] {
        text +=
            &server.build_request(Method::GET, &session.build_path(path)).send().await.unwrap().text().await.unwrap();
    }
    for name in ["data/midturn.db", "data/midturn.db-wal"] {
        text += &String::from_utf8_lossy(&fs::read(server.home.resolve_path(name)).unwrap_or_default());
    }
    text
}

fn build_shell_call(command: &str) -> Vec<Step> {
    vec![Step::new_call("shell", json!({"command": command}))]
}

#[tokio::test]
async fn command_output_omits_token_file_env_values_and_secret_variables() {
    let config = "[mcp.notes]\ncommand = ['false']\nenv = { LOGIN = 'mcp-env-value-1' }\n\
                  [agents.mine]\ncommand = ['false']\nenv = { LOGIN = 'agent-env-value-2' }\n";
    let home =
        TestHome::new().with_config(config).with_env("GITHUB_TOKEN", GITHUB_TOKEN).with_args(&["--approve", "all"]);
    fs::create_dir(home.resolve_path("data")).unwrap();
    fs::write(home.resolve_path("data/token"), "token-in-the-file\n").unwrap();
    let (model, server) = start_server_with_model_and_home(home).await;
    model.add_replies("go", [build_shell_call("cat ../data/token ../config.toml; env"), vec![Step::new_text("Done.")]]);
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "go")).await;
    server.wait_until_idle(&session).await;

    for text in [read_stored_text(&server, &session).await, model.get_requests()[1].body.to_string()] {
        assert!(text.contains("GITHUB_TOKEN=<secret>"));
        for secret in [GITHUB_TOKEN, "token-in-the-file", "mcp-env-value-1", "agent-env-value-2"] {
            assert!(!text.contains(secret), "{secret}");
        }
    }
}

#[tokio::test]
async fn token_that_is_rotated_during_a_run_is_redacted() {
    let (model, server) = start_server_with_model_and_home(TestHome::new().with_args(&["--approve", "all"])).await;
    let read_token = [vec![Step::new_gate("rotated")], build_shell_call("cat ../data/token")].concat();
    model.add_replies("go", [read_token, vec![Step::new_text("Done.")]]);
    server.send_command(&server.create_session().await, build_command("send", "go")).await;
    model.wait_for_requests(1, |_| true).await;
    assert!(server.home.run_cli(&["token", "--rotate"]).await.status.success());
    model.open_gate("rotated");
    let requests = model.wait_for_requests(2, |_| true).await;
    assert_eq!(requests[1].messages.last().unwrap().text.trim(), "<secret>");
}

#[tokio::test]
async fn model_output_and_approval_are_redacted_and_the_original_command_runs() {
    let (model, server) =
        start_server_with_model_and_home(TestHome::new().with_env("GITHUB_TOKEN", GITHUB_TOKEN)).await;
    let (head, tail) = GITHUB_TOKEN.split_at(9);
    let chunks = vec![Step::new_thinking(head), Step::new_thinking(tail), Step::new_text(head), Step::new_text(tail)];
    let reply = [chunks, build_shell_call(&format!("printf {GITHUB_TOKEN} > saved"))].concat();
    model.add_replies("go", [reply, vec![Step::new_text("Done.")]]);
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "go")).await;
    let view = server.wait_for_view(&session, |view| view["approval"].is_object()).await;
    let approval = &view["approval"];
    assert!(approval.to_string().contains("printf <secret> > saved"), "{approval}");
    server.send_command(&session, json!({"type": "approve", "request": approval["id"], "allow": true})).await;
    let view = server.wait_until_idle(&session).await;

    assert_eq!(format_transcript(&view)[1..3], ["thinking: <secret>", "text: <secret>"]);
    assert_eq!(fs::read_to_string(server.home.resolve_path("workspace/saved")).unwrap(), GITHUB_TOKEN);
    assert!(!read_stored_text(&server, &session).await.contains(tail));
    assert!(!model.get_requests()[1].body.to_string().contains(tail));
}

#[tokio::test]
async fn user_message_is_not_redacted() {
    let (model, server) =
        start_server_with_model_and_home(TestHome::new().with_env("GITHUB_TOKEN", GITHUB_TOKEN)).await;
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", GITHUB_TOKEN)).await;
    assert_eq!(server.wait_until_idle(&session).await["timeline"][0]["text"], GITHUB_TOKEN);
    assert!(model.get_requests()[0].contains_text(GITHUB_TOKEN));
}

#[tokio::test]
async fn external_agent_text_input_and_diff_are_redacted() {
    const KEY: &str = "sk-provider-key-0123";
    let format_response = |id: u8, result: Value| format!("echo '{}'\n", json!({"id": id, "result": result}));
    let format_update = |update: Value| {
        format!("echo '{}'\n", json!({"method": "session/update", "params": {"sessionId": "S", "update": update}}))
    };
    let format_chunk = |text| {
        format_update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
    };
    let script = [
        "read -r _\n".to_owned() + &format_response(1, json!({"protocolVersion": 1})),
        "read -r _\n".to_owned() + &format_response(2, json!({"sessionId": "S"})),
        "read -r _\n".to_owned() + &format_chunk(&KEY[..7]) + &format_chunk(&KEY[7..]),
        format_update(json!({
            "sessionUpdate": "tool_call", "toolCallId": "C", "kind": "edit", "status": "completed", "title": KEY,
            "rawInput": {"text": KEY}, "content": [{"type": "diff", "path": "/a", "oldText": "", "newText": KEY}],
        })),
        format_response(3, json!({"stopReason": "end_turn"})) + "read -r _\n",
    ];
    let home = TestHome::new();
    let script_path = home.resolve_path("agent.sh");
    fs::write(&script_path, script.concat()).unwrap();
    let config = format!(
        "[providers.a]\nurl = 'http://127.0.0.1:1'\nkey = '{KEY}'\n[agents.mine]\ncommand = ['sh', {script_path:?}]"
    );
    let server = home.with_config(config).start_server().await;
    let session = server.create_session_with_options(json!({"runtime": "mine"})).await;
    server.send_command(&session, build_command("send", "go")).await;
    let view = server.wait_until_idle(&session).await;
    assert_eq!(view["timeline"][1]["text"], "<secret>", "{view}");
    assert!(view["timeline"][2].to_string().contains("+<secret>"), "{view}");
    assert!(!read_stored_text(&server, &session).await.contains(&KEY[7..]));
}
