//! Against the scripted model in its Ollama mode. `real_model` has the test against Ollama itself.

use intent::{Action, Content};
use scripted_model::{Rules, Step};
use serde_json::json;

use crate::harness::{TestSession, build_read_call, build_text_reply};

async fn start_with_window(tokens: usize) -> TestSession {
    let mut session = TestSession::new().await;
    let models = vec!["small".into()];
    session.set_rejection_rules(Rules { ollama: true, context_window: Some(tokens), models, ..Rules::default() });
    session
}

#[tokio::test]
async fn small_window_is_named_once_and_overflow_causes_compaction() {
    let mut session = start_with_window(4096).await;
    // The configured window must not hide the smaller one that the server has loaded.
    session.update_provider(|provider| provider.context_window = Some(128_000));
    session.send_message(&"first ".repeat(1000));
    session.wait_until_idle().await;
    session.restart_server();
    session.send_message(&"second ".repeat(1300));
    session.wait_until_idle().await;

    let rows: Vec<_> = session.get_transcript().into_iter().filter(|row| !row.starts_with("user")).collect();
    assert!(rows[0].contains("only 4096 tokens") && rows[0].contains("OLLAMA_CONTEXT_LENGTH"), "{rows:?}");
    let notice = "Compaction: The context is full, so the work so far is being summarised.";
    assert_eq!(rows[1..], ["text: Noted.", "end: Completed", notice, "text: Noted.", "end: Completed"]);
    assert_eq!(session.state.usage.context_window, Some(4096));
    assert!(session.model.get_requests()[1..].iter().all(|request| request.path == "/api/chat"));
}

#[tokio::test]
async fn oversized_first_message_is_refused_and_not_truncated() {
    let mut session = start_with_window(4096).await;
    session.send_message(&"word ".repeat(5000));
    session.wait_until_idle().await;

    assert!(session.get_transcript()[1].contains("only 4096 tokens"));
    assert_eq!(session.get_transcript()[2..], ["end: ContextExhausted"]);
}

#[tokio::test]
async fn request_retains_thinking_calls_images_and_options() {
    let mut session = start_with_window(32_768).await;
    session.update_provider(|provider| {
        provider.max_tokens = Some(77);
        let body = json!({"temperature": 0.5, "reasoning_effort": "none", "options": {"num_ctx": 32_768}});
        provider.body = serde_json::from_value(body).unwrap();
    });
    session.model.add_replies("Go", [vec![Step::new_thinking("Hm."), build_read_call("a")], build_text_reply("Done.")]);
    let attachments = vec![session.add_attachment("shot.png", "image/png", "pixels")];
    session.submit_action(Action::Send(Content { attachments, ..Content::from_text("Go") }));
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[1..], ["thinking: Hm.", "read_file: Failed", "text: Done.", "end: Completed"]);
    assert_eq!(session.get_sent_messages(), ["user: Go", "image: image", "thinking: Hm.", "call: read_file", "result"]);
    let body = session.get_last_request().body;
    assert_eq!(body["options"], json!({"num_ctx": 32_768, "num_predict": 77, "temperature": 0.5}));
    assert_eq!([&body["truncate"], &body["shift"], &body["think"]], [false; 3]);
    assert_eq!([&body["messages"][1]["images"][0], &body["messages"][3]["tool_name"]], ["cGl4ZWxz", "read_file"]);
}
