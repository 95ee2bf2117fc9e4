//! A model's mistakes are either understood, or reported to it so that it can correct them.

use intent::ToolStatus;
use scripted_model::{Script, Step};
use serde_json::json;

use crate::harness::{APIS, TestSession, build_read_call, build_text_reply};

const TEXT_CALL: &str = r#"<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": ""}}</tool_call>"#;

fn repeat_reply(session: &TestSession, markers: &[&str], reply: &[Step]) {
    for &marker in markers {
        let replies = vec![reply.to_vec()];
        session.model.add_script(Script { marker: marker.into(), replies, repeat: true, ..Script::default() });
    }
}

#[tokio::test]
async fn quoted_number_is_converted_and_invalid_argument_is_named() {
    let mut session = TestSession::new().await;
    session.write_file("a", "one\ntwo\n");
    assert_eq!(session.call_tool("read_file", json!({"path": "a", "offset": "2"})).await.output, "two\n");

    let row = session.call_tool("read_file", json!({"path": "a", "offset": "two"})).await;
    assert_eq!(row.status, Some(ToolStatus::Failed));
    assert!(row.output.starts_with("The arguments are wrong: offset: invalid type"), "{}", row.output);
    assert!(session.call_tool("cat", json!({})).await.output.contains("The tools are: shell, job, read_file"));
}

#[tokio::test]
async fn call_written_as_text_is_not_run_and_model_is_told() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        session
            .model
            .add_replies("write_file call was not run", [vec![build_read_call("a")], build_text_reply("Done.")]);
        session.send_scripted_message("Go", [build_text_reply(TEXT_CALL)]);
        session.wait_until_idle().await;

        let warning =
            "Warning: The model wrote a write_file call as text, so it was not run. It is asked to call again.";
        assert_eq!(session.get_transcript()[2..], [warning, "read_file: Failed", "text: Done.", "end: Completed"]);
    }
}

#[tokio::test]
async fn repeated_call_as_text_fails_run_with_remedy() {
    let mut session = TestSession::new().await;
    repeat_reply(&session, &["Go", "was not run"], &build_text_reply(TEXT_CALL));
    session.send_message("Go");
    session.wait_until_idle().await;

    assert_eq!((session.model.get_requests().len(), session.get_transcript().pop().unwrap()), (3, "end: Error".into()));
    assert!(session.get_result_detail().contains("tool call parser"));
}

#[tokio::test]
async fn text_before_lone_closing_think_tag_is_not_the_answer() {
    let mut session = TestSession::new().await;
    session.send_scripted_message("Go", [["Let me see.", "\n</thi", "nk>\n\nSo."].map(Step::new_text).into()]);
    session.send_message("Again");
    session.wait_until_idle().await;

    let expected = ["text (dropped): Let me see.\n", "thinking: Let me see.\n", "text: So.", "end: Completed"];
    assert_eq!(session.get_transcript()[1..5], expected);
    assert_eq!(session.get_sent_messages(), ["user: Go", "text: So.", "user: Again"]);
}

#[tokio::test]
async fn loop_of_failing_calls_is_reported_at_third_repeat_and_ends_run_at_tenth() {
    let mut session = TestSession::new().await;
    repeat_reply(&session, &["Go", "has failed 3 times"], &[build_read_call("missing")]);
    session.send_message("Go");
    session.wait_until_idle().await;

    let warning = "Warning: The same read_file call has failed 3 times. The model is told to change it.";
    assert_eq!(session.get_transcript()[4], warning);
    assert_eq!(session.get_result_detail(), "The same read_file call has failed 10 times, so the run was ended.");
    assert_eq!(session.list_tool_rows().len(), 10);
}

#[tokio::test]
async fn failing_call_is_a_loop_only_if_the_steps_between_repeat_too() {
    for (contents, warning_count) in [(["1", "2", "3"], 0), (["1", "1", "1"], 1)] {
        let mut session = TestSession::new().await;
        let build_write_call = |content| Step::new_call("write_file", json!({"path": "a", "content": content}));
        let steps = contents.into_iter().flat_map(|content| [build_write_call(content), build_read_call("missing")]);
        session.send_scripted_message("Go", steps.map(|step| vec![step]));
        session.wait_until_idle().await;

        assert_eq!(session.get_transcript().iter().filter(|row| row.starts_with("Warning")).count(), warning_count);
    }
}
