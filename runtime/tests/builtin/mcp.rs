//! Against the protocol's reference server, which `npm ci` installs in `e2e/mcp`.

use std::{env, path::Path, process::Stdio};

use intent::{PermissionDecision, ToolStatus};
use runtime::settings::{Api, McpServer, Secret};
use scripted_model::Step;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    process::Command,
};

use crate::harness::TestSession;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../e2e/mcp");

fn get_server_script() -> String {
    let script = format!("{FIXTURE}/node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    assert!(Path::new(&script).exists(), "run `npm ci` in e2e/mcp");
    script
}

async fn start_with_server(server: McpServer) -> TestSession {
    let session = TestSession::new().await;
    session.update_settings(|settings| settings.mcp = [("every.thing".into(), server)].into());
    session
}

#[tokio::test]
async fn stdio_server_tools_support_calls_permissions_and_stop() {
    let env = [("GIVEN".into(), Secret::new("yes"))].into();
    let mut session =
        start_with_server(McpServer::Stdio { command: vec!["node".into(), get_server_script()], env }).await;
    session.update_settings(|settings| settings.secret_variables = vec!["CARGO_PKG_DESCRIPTION".into()]);

    let environment = session.call_tool("every_thing__get-env", json!({})).await.output;
    assert!(environment.contains(r#""GIVEN": "yes""#) && !environment.contains("CARGO_PKG_DESCRIPTION"));
    assert_eq!(session.call_tool("every_thing__get-sum", json!({"a": "x"})).await.status, Some(ToolStatus::Failed));
    assert!(session.call_tool("every_thing__get-tiny-image", json!({})).await.output.contains("follows this result"));
    assert_eq!(session.get_sent_messages().last().unwrap(), "image: image/png");

    session.send_scripted_message(
        "Take long",
        [vec![Step::new_call("every_thing__trigger-long-running-operation", json!({"duration": 600}))]],
    );
    session.wait_for_text("operation: running").await;
    session.stop_run();
    session.wait_until_idle().await;
    assert_eq!(session.get_transcript().pop().unwrap(), "end: Stopped");

    session.default_mode = intent::Mode::Ask;
    session.send_scripted_message("Echo", [vec![Step::new_call("every_thing__echo", json!({"message": "hi"}))]]);
    assert_eq!(
        session.answer_permission_request(PermissionDecision::Allow).await.detail,
        "every.thing: echo\n{\n  \"message\": \"hi\"\n}"
    );
    session.wait_until_idle().await;
    assert_eq!(session.list_tool_rows().pop().unwrap().output, "Echo: hi");
}

#[tokio::test]
async fn http_server_tools_are_listed_and_called() {
    get_server_script();
    let mut node = Command::new("node");
    node.arg("serve-http.mjs").current_dir(FIXTURE).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut server = node.spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = loop {
        let line = lines.next_line().await.unwrap().expect("the server prints its URL");
        if line.starts_with("http") {
            break line;
        }
    };
    let mut session = start_with_server(McpServer::Http { url, key: None, headers: [].into() }).await;

    assert_eq!(
        session.call_tool("every_thing__get-sum", json!({"a": 2, "b": 3})).await.output,
        "The sum of 2 and 3 is 5."
    );
    let tools = session.get_last_request().body["tools"].as_array().unwrap().clone();
    let sum = tools.iter().find(|tool| tool["function"]["name"] == "every_thing__get-sum").unwrap();
    assert_eq!(sum["function"]["parameters"]["required"], json!(["a", "b"]));
}

#[tokio::test]
async fn server_start_failure_is_reported_once_and_run_continues() {
    let command = ["sh", "-c", "echo \"no such token: $TOKEN\" >&2"].map(String::from).into();
    let env = [("TOKEN".into(), Secret::new("tk-0123456789"))].into();
    let mut session = start_with_server(McpServer::Stdio { command, env }).await;
    session.send_message("One");
    session.send_message("Two");
    session.wait_until_idle().await;

    let warning =
        "Warning: The MCP server every.thing is left out: sh did not start as an MCP server: no such token: <secret>";
    assert_eq!(
        session.get_transcript()[1..],
        [warning, "text: Noted.", "end: Completed", "user: Two", "text: Noted.", "end: Completed"]
    );
}

#[tokio::test]
async fn either_handshake_supports_root_alternatives_home_paths_and_list_changes() {
    for legacy_option in ["serve", "reject"] {
        let command = vec!["node".into(), format!("{FIXTURE}/changing-server.mjs"), legacy_option.into()];
        let env = [("DIRECTORY".into(), Secret::new("~/notes"))].into();
        let mut session = start_with_server(McpServer::Stdio { command, env }).await;
        session.update_provider(|provider| provider.api = Api::Anthropic);

        let row = session.call_tool("every_thing__unlock", json!({"name": "a"})).await;
        assert_eq!(Path::new(&row.output), env::home_dir().unwrap().join("notes"), "{:?}", session.get_transcript());
        // The notification is handled concurrently with the call's result.
        while session.call_tool("every_thing__unlocked", json!({})).await.status != Some(ToolStatus::Done) {
            assert!(session.list_tool_rows().len() < 100, "the new tool is not listed");
        }
    }
}

#[tokio::test]
async fn http_server_receives_configured_headers() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let headers = [("X-Api-Key".into(), Secret::new("tk-0123456789"))].into();
    let mut session = start_with_server(McpServer::Http { url, key: None, headers }).await;
    session.send_message("Go");
    let (connection, _) = session.drive_future(listener.accept()).await.unwrap();

    let mut lines = BufReader::new(connection).lines();
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| line != "x-api-key: tk-0123456789") {
        assert!(!line.is_empty(), "the request's headers do not include x-api-key");
    }
}
