use std::fs;

use intent::PermissionDecision;
use scripted_model::Step;
use serde_json::json;

use crate::harness::{TestSession, build_read_call, build_shell_call};

async fn start_in_ask_mode() -> TestSession {
    let mut session = TestSession::new().await;
    session.default_mode = intent::Mode::Ask;
    session
}

fn build_write_call(path: &str, content: &str) -> Step {
    Step::new_call("write_file", json!({"path": path, "content": content}))
}

#[tokio::test]
async fn commands_and_writes_require_permission_and_reads_do_not() {
    let mut session = start_in_ask_mode().await;
    session.write_file("a", "old\n");
    session.send_scripted_message(
        "Go",
        [vec![
            build_read_call("a"),
            build_shell_call("touch b"),
            build_write_call("a", "new\n"),
            build_shell_call("touch b"),
        ]],
    );
    assert_eq!(session.wait_for_permission_request().await.detail, "touch b");
    assert!(!session.get_path("b").exists());
    session.answer_permission_request(PermissionDecision::Allow).await;
    assert_eq!(
        session.answer_permission_request(PermissionDecision::Deny).await.diffs[0].patch,
        "@@ -1 +1 @@\n-old\n+new\n"
    );
    session.answer_permission_request(PermissionDecision::Deny).await;
    session.wait_until_idle().await;

    assert_eq!(
        session.get_transcript()[1..5],
        ["read_file: Done", "shell: Done", "write_file: Denied", "shell: Denied"]
    );
    assert_eq!(fs::read_to_string(session.get_path("a")).unwrap(), "old\n");
    assert!(session.get_path("b").exists());
}

#[tokio::test]
async fn session_grant_persists_across_restart_and_covers_only_its_command_or_file() {
    let mut session = start_in_ask_mode().await;
    session.send_scripted_message("Go", [vec![build_shell_call("true"), build_write_call("a", "1")]]);
    session.answer_permission_request(PermissionDecision::AllowForSession).await;
    session.answer_permission_request(PermissionDecision::AllowForSession).await;
    session.wait_until_idle().await;
    session.restart_server();
    session.send_scripted_message(
        "Again",
        [vec![
            build_shell_call("true"),
            build_write_call("./a", "2"),
            build_shell_call("true; touch b"),
            build_write_call("true", "3"),
        ]],
    );

    assert_eq!(session.answer_permission_request(PermissionDecision::Deny).await.detail, "true; touch b");
    assert_eq!(session.answer_permission_request(PermissionDecision::Deny).await.detail, "true");
    session.wait_until_idle().await;
    assert_eq!(
        session.get_transcript()[6..10],
        ["shell: Done", "write_file: Done", "shell: Denied", "write_file: Denied"]
    );
}

#[tokio::test]
async fn permission_decision_and_pending_steer_share_one_request() {
    for (decision, outcome) in
        [(PermissionDecision::Deny, "write_file: Denied"), (PermissionDecision::Allow, "write_file: Done")]
    {
        let mut session = start_in_ask_mode().await;
        session.send_scripted_message("Go", [vec![build_write_call("a", "1"), build_write_call("b", "2")]]);
        session.wait_for_permission_request().await;
        session.send_steer("Use c");
        session.answer_permission_request(decision).await;
        session.wait_until_idle().await;

        assert_eq!(session.get_transcript()[1..4], [outcome, "write_file: Skipped", "steer: Use c"]);
        assert_eq!(
            (session.model.get_requests().len(), session.get_path("a").exists()),
            (2, decision == PermissionDecision::Allow)
        );
    }
}

#[tokio::test]
async fn denial_forbids_alternatives_only_without_guidance() {
    for has_guidance in [false, true] {
        let mut session = start_in_ask_mode().await;
        session.send_scripted_message("Go", [vec![build_shell_call("rm a")]]);
        session.wait_for_permission_request().await;
        if has_guidance {
            session.send_steer("Move it instead");
        }
        session.answer_permission_request(PermissionDecision::Deny).await;
        session.wait_until_idle().await;
        assert_eq!(session.get_last_request().contains_text("Do not try another way"), !has_guidance);

        session.restart_server();
        session.send_message("Thanks");
        session.wait_until_idle().await;
        assert_eq!(session.get_last_request().contains_text("Do not try another way"), !has_guidance);
    }
}

#[tokio::test]
async fn stop_skips_call_with_open_permission_request() {
    let mut session = start_in_ask_mode().await;
    session.send_scripted_message("Go", [vec![build_shell_call("touch a")]]);
    session.wait_for_permission_request().await;
    session.stop_run();
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[1..], ["shell: Skipped", "end: Stopped"]);
    assert!(!session.get_path("a").exists());
}

#[tokio::test]
async fn file_modified_during_permission_request_is_not_overwritten() {
    let mut session = start_in_ask_mode().await;
    session.write_file("a", "old");
    session.send_scripted_message("Go", [vec![build_read_call("a"), build_write_call("a", "the agent's")]]);
    session.wait_for_permission_request().await;
    session.write_file("a", "the user's");
    session.answer_permission_request(PermissionDecision::Allow).await;
    session.wait_until_idle().await;

    assert!(session.list_tool_rows()[1].output.contains("changed in the meantime"));
    assert_eq!(fs::read_to_string(session.get_path("a")).unwrap(), "the user's");
}
