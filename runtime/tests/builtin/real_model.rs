//! Opt-in tests against real servers. Any small model suffices. See `docs/agent.md`.

use std::env;

use serde_json::json;

use crate::harness::TestSession;

const WINDOW: u64 = 2048;

/// Builds a message of about 450 tokens.
fn build_long_message(number: usize) -> String {
    let lines: String = (0..40).map(|line| format!("Crate {line} holds red apples and green pears. ")).collect();
    format!("Ledger {number}: {lines}\nIn five words, what is in the crates?")
}

/// Sends `messages` to the server whose base URL is in `url_variable`, and returns the transcript.
async fn run_conversation(url_variable: &str, messages: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut session = TestSession::new().await;
    session.timeout *= 10;
    session.update_provider(|provider| {
        provider.url = env::var(url_variable).unwrap();
        provider.max_tokens = Some(60);
        // A tiny model ignores a requested length, and a summary that reaches `max_tokens` is not used.
        provider.body = serde_json::from_value(json!({"stop": [".", ",", ":"], "temperature": 0})).unwrap();
    });
    for message in messages {
        session.send_message(&message);
        session.wait_until_idle().await;
        println!("{:?} {}", session.state.usage, session.get_result_detail());
    }
    let transcript = session.get_transcript();
    for row in &transcript {
        println!("{}", &row[..row.floor_char_boundary(120)]);
    }
    assert_eq!(session.state.usage.context_window, Some(WINDOW));
    transcript
}

/// Each digit is a token, so the estimate is far too low, and only the server can tell that this does not fit.
fn build_dense_message() -> String {
    format!("{}\nSay hello.", "1234567890".repeat(90))
}

fn count_rows(transcript: &[String], prefix: &str) -> usize {
    transcript.iter().filter(|row| row.starts_with(prefix)).count()
}

#[tokio::test]
#[ignore = "needs MIDTURN_TEST_MODEL_URL, the base of a real server with a context of 2,048 tokens"]
async fn session_recovers_from_overflow_on_real_server() {
    let oversized = build_long_message(1).repeat(6);
    let messages =
        [oversized, "Say hello.".into(), build_long_message(2), build_long_message(3), build_dense_message()];
    let transcript = run_conversation("MIDTURN_TEST_MODEL_URL", messages).await;

    assert_eq!(transcript[1], "end: ContextExhausted");
    assert_eq!(count_rows(&transcript, "text"), 4);
    for expected_message in ["Compaction: The context is nearly full", "Compaction: The context is full"] {
        assert!(count_rows(&transcript, expected_message) > 0, "{expected_message}");
    }
}

#[tokio::test]
#[ignore = "needs MIDTURN_TEST_OLLAMA_URL, the base of an Ollama with OLLAMA_CONTEXT_LENGTH=2048 and a model `small`"]
async fn real_ollama_reports_its_window_and_truncates_nothing() {
    let messages = [build_long_message(1), build_dense_message(), build_long_message(2).repeat(6)];
    let transcript = run_conversation("MIDTURN_TEST_OLLAMA_URL", messages).await;

    assert_eq!(count_rows(&transcript, "Warning: Ollama gives small a context of only 2048 tokens"), 1);
    assert!(count_rows(&transcript, "Compaction: The context is full") > 0);
    let outcomes = Vec::from_iter(transcript.iter().filter(|row| row.starts_with("end")));
    assert_eq!(outcomes, ["end: Completed", "end: Completed", "end: ContextExhausted"]);
}
