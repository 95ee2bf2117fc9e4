//! Grants for command prefixes, and their routes.

use std::fs;

use reqwest::Method;
use scripted_model::{Server as Model, Step};
use serde_json::{Value, json};

use crate::{
    build_command, start_with_model,
    support::{Server, Session},
};

/// Runs `script` in a turn of its own. If it needs permission, responds with the fields of `response`, and returns the
/// request.
async fn run_script(model: &Model, server: &Server, session: &Session, script: &str, mut response: Value) -> Value {
    model.add_replies("Go", [vec![Step::new_call("shell", json!({"command": script}))]]);
    server.send_command(session, build_command("send", "Go")).await;
    let view = server.wait_for_view(session, |view| !view["approval"].is_null() || view["run"].is_null()).await;
    if !view["approval"].is_null() {
        (response["type"], response["request"]) = (json!("approve"), view["approval"]["id"].clone());
        server.send_command(session, response).await;
        server.wait_until_idle(session).await;
    }
    view["approval"].clone()
}

async fn needs_permission(model: &Model, server: &Server, session: &Session, script: &str) -> bool {
    !run_script(model, server, session, script, json!({"allow": false})).await.is_null()
}

async fn revoke_grant(server: &Server, session: &Session, grant: &Value) -> (u16, Value) {
    let path = session.build_path(&format!("/grants?id={}", grant["id"].as_str().unwrap()));
    server.send_json(Method::DELETE, &path, Value::Null).await
}

#[tokio::test]
async fn session_grant_covers_its_prefix_in_that_session_until_it_is_revoked() {
    let (model, server) = start_with_model().await;
    let (session, other_session) = (server.create_session().await, server.create_session().await);
    let request = run_script(&model, &server, &session, "mkdir a", json!({"allow": true, "remember": true})).await;
    assert_eq!(request["remember_label"], "commands that start with mkdir");

    assert!(!needs_permission(&model, &server, &session, "mkdir b && mkdir -p c/d").await);
    assert!(needs_permission(&model, &server, &session, "mkdir e; rmdir a").await);
    assert!(needs_permission(&model, &server, &other_session, "mkdir e").await);
    let grants = server.get_json(&session.build_path("/grants")).await;
    assert_eq!((&grants[0]["scope"], &grants[0]["subject"]), (&json!("session"), &json!("mkdir")));

    for _ in 0..2 {
        assert_eq!(revoke_grant(&server, &session, &grants[0]).await, (200, json!([])));
    }
    let server = server.kill_and_restart().await;
    assert!(needs_permission(&model, &server, &session, "mkdir e").await);
    assert_eq!(
        ["a", "c/d", "e"].map(|name| server.home.resolve_path("workspace").join(name).exists()),
        [true, true, false]
    );
}

#[tokio::test]
async fn project_grant_covers_every_session_of_its_workspace_and_is_stored_outside_it() {
    let (model, server) = start_with_model().await;
    let first_session = server.create_session().await;
    let response = json!({"allow": true, "remember": true, "scope": "project"});
    let request = run_script(&model, &server, &first_session, "ls", response).await;
    assert_eq!(request["can_remember_for_project"], true);
    assert_eq!(server.send_json(Method::DELETE, &first_session.build_path(""), Value::Null).await.0, 204);
    let server = server.kill_and_restart().await;

    let session = server.create_session().await;
    assert!(!needs_permission(&model, &server, &session, "ls -l").await);
    assert_eq!(fs::read_dir(server.home.resolve_path("workspace")).unwrap().count(), 0);
    fs::create_dir(server.home.resolve_path("other")).unwrap();
    let other_session =
        server.create_session_with_options(json!({"workspace": server.home.resolve_path("other")})).await;
    assert!(needs_permission(&model, &server, &other_session, "ls -l").await);

    let grants = server.get_json(&session.build_path("/grants")).await;
    assert_eq!(grants[0]["label"], "Commands that start with this, in this project");
    assert_eq!(revoke_grant(&server, &session, &grants[0]).await, (200, json!([])));
    assert!(needs_permission(&model, &server, &session, "ls -l").await);
}
