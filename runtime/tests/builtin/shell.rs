use intent::{Action, ToolStatus};
use runtime::settings::Secret;
use scripted_model::Step;
use serde_json::json;

use crate::{
    blocking_command::{BlockingCommand, RunningCommand},
    harness::{TestSession, build_shell_call, build_text_reply},
    transcript::list_tool_results,
};

fn build_job_call(action: &str) -> Step {
    Step::new_call("job", json!({"id": 1, "action": action}))
}

/// Leaves job 1 running, after the run that started it has completed.
async fn start_with_job() -> (TestSession, RunningCommand) {
    let mut session = TestSession::new().await;
    let blocker = BlockingCommand::new().await;
    session.call_tool("shell", json!({"command": blocker.get_script(), "background": true})).await;
    let command = blocker.accept_connection(&mut session).await;
    assert_eq!(session.get_transcript()[1..], ["shell: Backgrounded", "text: Noted.", "end: Completed"]);
    assert_eq!(session.state.jobs.len(), 1);
    (session, command)
}

#[tokio::test]
async fn command_runs_in_workspace_and_reports_output_and_exit_code() {
    let mut session = TestSession::new().await;
    session.write_file("here", "é\n");
    let tool =
        session.call_tool("shell", json!({"command": r"cat here; echo bad >&2; printf '\377'; cat; exit 3"})).await;

    assert_eq!((tool.status, tool.output.as_str()), (Some(ToolStatus::Failed), "é\nbad\n\u{fffd}\n[Exit code 3.]"));
    assert_eq!(list_tool_results(&session.get_last_request()), [tool.output]);
}

#[tokio::test]
async fn large_output_is_truncated_in_journal_and_request() {
    let mut session = TestSession::new().await;
    let tool = session.call_tool("shell", json!({"command": "echo first; yes | head -c 2000000; echo last"})).await;

    assert!(tool.output.starts_with("first\n") && tool.output.ends_with("last\n") && tool.output.contains("left out"));
    assert!(list_tool_results(&session.get_last_request())[0].len() < 34_000);
    assert!(session.serialize_journal().len() < 600_000);
}

#[tokio::test]
async fn secrets_are_excluded_from_command_environment_and_journal() {
    let mut session = TestSession::new().await;
    session.update_settings(|settings| settings.secret_variables = vec!["CARGO_PKG_DESCRIPTION".into()]);
    session.update_provider(|provider| provider.key = Some(Secret::new("sk-0123456789")));
    session.write_file(".env", "KEY=sk-0123456789\n");
    let command = "echo ${CARGO_PKG_NAME-unset} ${CARGO_PKG_DESCRIPTION-unset}; cat .env";

    assert_eq!(session.call_tool("shell", json!({"command": command})).await.output, "runtime unset\nKEY=<secret>\n");
    assert_eq!(session.call_tool("read_file", json!({"path": ".env"})).await.output, "KEY=<secret>\n");
    assert!(!session.serialize_journal().contains("0123456789"));
}

#[tokio::test]
async fn output_that_ends_inside_a_secret_is_redacted() {
    let mut session = TestSession::new().await;
    session.update_provider(|provider| provider.key = Some(Secret::new("sk-0123456789abcdefghij")));
    session.write_file("key", "sk-0123456789abcdefghij");
    assert_eq!(session.call_tool("shell", json!({"command": "head -c 20 key"})).await.output, "<secret>");
}

#[tokio::test]
async fn steer_converts_slow_command_to_background_job() {
    let mut session = TestSession::new().await;
    let blocker = BlockingCommand::new().await;
    session.model.add_replies(
        "Status?",
        [vec![Step::new_text("Still going."), build_job_call("wait")], build_text_reply("It passed.")],
    );
    session.send_scripted_message("Test", [vec![build_shell_call(&blocker.get_script())]]);
    let mut command = blocker.accept_connection(&mut session).await;
    session.wait_for_text("started").await;
    session.send_steer("Status?");
    session.wait_for_text("job: running").await;
    assert_eq!(session.state.jobs[0].title, blocker.get_script());
    command.unblock_command().await;
    session.wait_until_idle().await;
    session.wait_until(|session| session.state.jobs.is_empty()).await;

    let expected_rows = ["shell: Done", "steer: Status?", "text: Still going.", "job: Done", "text: It passed."];
    assert_eq!(session.get_transcript()[1..6], expected_rows);
    let expected = [
        "started\n[Still running, in the background, as job 1. Do not start it again.]",
        "finished\n[Job 1 is over. Exit code 0.]",
    ];
    assert_eq!(list_tool_results(&session.get_last_request()), expected);
    assert_eq!(session.get_sent_messages().last().unwrap(), "result", "the model is not told twice");
}

#[tokio::test]
async fn steer_interrupts_job_wait_and_leaves_job_running() {
    let (mut session, _command) = start_with_job().await;
    session.send_scripted_message("Wait", [vec![build_job_call("wait")]]);
    session.wait_for_text("job: running").await;
    session.send_steer("Never mind");
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[5..7], ["job: Done", "steer: Never mind"]);
    assert!(session.list_tool_rows()[1].output.ends_with("[Job 1 is still running.]"));
    assert_eq!(session.state.jobs.len(), 1);
}

#[tokio::test]
async fn model_is_notified_of_job_exit_and_can_read_output() {
    let (mut session, mut command) = start_with_job().await;
    command.unblock_command().await;
    session.wait_until(|session| session.state.jobs.is_empty()).await;
    session.send_scripted_message("And?", [vec![build_job_call("read")]]);
    session.wait_until_idle().await;

    let note = "user: [Midturn] Job 1 is over. Exit code 0. The job tool can read its output.";
    assert_eq!(session.get_sent_messages()[4..6], [note, "user: And?"]);
    assert!(session.list_tool_rows()[1].output.ends_with("finished\n[Job 1 is over. Exit code 0.]"));
}

#[tokio::test]
async fn job_row_shows_output_and_exit_code_after_its_run_has_ended() {
    let mut session = TestSession::new().await;
    let blocker = BlockingCommand::new().await;
    let script = format!("{}; exit 3", blocker.get_script());
    session.call_tool("shell", json!({"command": script, "background": true})).await;
    let mut command = blocker.accept_connection(&mut session).await;
    session.call_tool("job", json!({"id": 1, "action": "read"})).await;
    command.unblock_command().await;
    session.wait_until(|session| session.state.jobs.is_empty()).await;

    let row = &session.list_tool_rows()[0];
    assert_eq!((row.status, row.output.as_str()), (Some(ToolStatus::Failed), "started\nfinished\n[Exit code 3.]"));
    session.restart_server();
    session.send_message("And?");
    session.wait_until_idle().await;
    assert!(list_tool_results(&session.get_last_request())[0].contains("Still running"), "the history is unchanged");
}

#[tokio::test]
async fn job_tool_terminates_job() {
    let (mut session, mut command) = start_with_job().await;
    let tool = session.call_tool("job", json!({"id": 1, "action": "end"})).await;
    session.drive_future(command.wait_for_exit()).await;

    assert!(tool.output.ends_with("[Job 1 is over. It was ended on request.]"));
    assert_eq!(session.call_tool("job", json!({"id": 2, "action": "end"})).await.output, "There is no job 2.");
}

#[tokio::test]
async fn end_job_action_terminates_job_in_idle_session() {
    let (mut session, mut command) = start_with_job().await;
    session.submit_action(Action::EndJob { job: session.state.jobs[0].id });
    session.drive_future(command.wait_for_exit()).await;
    session.wait_until(|session| session.state.jobs.is_empty()).await;
    session.send_message("And?");
    session.wait_until_idle().await;

    assert!(session.get_last_request().contains_text("Job 1 is over. It was ended on request."));
}

#[tokio::test]
async fn stop_terminates_only_jobs_of_its_run() {
    let (mut session, _older) = start_with_job().await;
    let blocker = BlockingCommand::new().await;
    let older = session.state.jobs.clone();
    let start = Step::new_call("shell", json!({"command": blocker.get_script(), "background": true}));
    session.send_scripted_message("Another", [vec![start], vec![Step::new_text("Running"), Step::Hang]]);
    let mut newer = blocker.accept_connection(&mut session).await;
    session.wait_for_text("Running").await;
    session.stop_run();
    session.wait_until_idle().await;

    assert_eq!(session.state.jobs, older);
    let statuses: Vec<_> = session.list_tool_rows().iter().map(|row| row.status).collect();
    assert_eq!(statuses, [Some(ToolStatus::Backgrounded), Some(ToolStatus::Unfinished)]);
    session.drive_future(newer.wait_for_exit()).await;
}

#[tokio::test]
async fn restart_terminates_jobs_and_notifies_model() {
    let (mut session, mut command) = start_with_job().await;
    session.restart_server();
    session.send_message("And?");
    session.drive_future(command.wait_for_exit()).await;
    session.wait_until_idle().await;

    assert!(session.get_last_request().contains_text("Job 1 is over. It was ended by a restart"));
}

#[tokio::test]
async fn colours_and_progress_frames_are_removed_for_page_and_model() {
    let mut session = TestSession::new().await;
    let frames = r"for n in $(seq 1500); do printf '\r\033[K\033[32m%s\033[0m of 1500 [%60s]' $n; done";
    let tool =
        session.call_tool("shell", json!({"command": format!(r"printf 'a\tb\n'; {frames}; echo; echo end")})).await;

    assert_eq!(tool.output, format!("a\tb\n1500 of 1500 [{:60}]\nend\n", ""));
    assert_eq!(list_tool_results(&session.get_last_request()), [tool.output]);
    let journal = session.serialize_journal();
    assert!(!journal.contains("u001b") && !journal.contains("750 of"));
}
