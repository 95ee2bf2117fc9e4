use intent::{Action, Content, Hold};
use runtime::settings::Api;
use scripted_model::{Rules, Script, Step};

use crate::harness::{APIS, TestSession, build_read_call, build_shell_call, build_text_reply};

const SUMMARISE: &str = "Summarise the transcript";
const STEER: &str = "Leave  *the retries*\nalone";

fn format_summary_note(summary: &str) -> String {
    format!(
        "user: [Midturn] The context was compacted. Above are the user's own words, and here is a summary of the work \
         on them. Go on from where it ends.\n\n{summary}"
    )
}

/// A run that is steered once, and then writes enough to nearly fill its context.
async fn start_nearly_full_run(api: Api, summary: Vec<Step>, after: Vec<Step>) -> TestSession {
    let mut session = TestSession::with_api(api).await;
    session.update_provider(|provider| provider.context_window = Some(4000));
    // The transcript takes two requests.
    session.model.add_replies(SUMMARISE, [summary.clone(), summary]);
    session.model.add_replies(STEER, [vec![Step::new_text("word ".repeat(2400)), build_read_call("a")], after]);
    session.send_scripted_message("Fix it", [vec![Step::new_text("Well"), Step::Hang]]);
    session.wait_for_text("Well").await;
    session.send_steer(STEER);
    session
}

#[tokio::test]
async fn nearly_full_context_is_compacted_and_retains_steers_verbatim() {
    for api in APIS {
        let mut session =
            start_nearly_full_run(api, build_text_reply("Half done."), build_text_reply("All done.")).await;
        session.wait_until_idle().await;
        let compacted = ["user: Fix it".to_owned(), format!("user: {STEER}"), format_summary_note("Half done.")];
        assert_eq!(session.get_sent_messages(), compacted);
        let notice = "Compaction: The context is nearly full, so the work so far is being summarised.";
        assert_eq!(session.get_transcript()[5..], [notice, "text: All done.", "end: Completed"]);
        assert!(session.state.usage.context_used < Some(1500) && session.state.usage.context_window == Some(4000));

        session.restart_server();
        session.send_scripted_message("More", [vec![Step::new_text("word ".repeat(2400)), build_read_call("a")]]);
        session.wait_until_idle().await;
        let requests = session.model.get_requests();
        assert_eq!(crate::transcript::format_request(&requests[5])[..3], compacted);
        assert_eq!(session.get_sent_messages()[..3], [&compacted[0], &compacted[1], "user: More"]);
    }
}

#[tokio::test]
async fn input_during_compaction_is_deferred_and_delivered_once_in_order() {
    let mut session = start_nearly_full_run(
        Api::OpenAi,
        vec![Step::new_gate("summary"), Step::new_text("Half done.")],
        vec![Step::Hang],
    )
    .await;
    session.model.add_replies("Meanwhile", [build_text_reply("Yes.")]);
    session.wait_for_gate("summary").await;
    session.wait_for_text("Compaction").await;
    session.send_steer("Meanwhile");
    session.send_message("Afterwards");
    assert_eq!(session.state.run.as_ref().unwrap().steer_deferral.as_deref(), Some("the summary of the work so far"));
    session.model.open_gate("summary");
    session.wait_until_idle().await;

    let request = session.model.wait_for_request(|request| request.contains_text("Afterwards")).await;
    let sent = crate::transcript::format_request(&request);
    assert_eq!(sent[2..], [&format_summary_note("Half done."), "user: Meanwhile", "text: Yes.", "user: Afterwards"]);
}

#[tokio::test]
async fn failed_compaction_leaves_input_queued() {
    let mut session =
        start_nearly_full_run(Api::OpenAi, vec![Step::new_gate("summary"), Step::new_status(402, "")], vec![]).await;
    session.wait_for_text("Compaction").await;
    session.send_steer("Meanwhile");
    session.send_message("Afterwards");
    session.model.open_gate("summary");
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript().pop().unwrap(), "end: Error");
    assert_eq!(
        (session.state.hold, session.list_queued_texts()),
        (Some(Hold::Failed), vec!["Meanwhile", "Afterwards"])
    );
}

#[tokio::test]
async fn overflow_triggers_compaction_and_records_context_window() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        session.set_rejection_rules(Rules { context_window: Some(3000), ..Rules::default() });
        session.model.add_replies(SUMMARISE, [build_text_reply("It printed a lot.")]);
        let large_output = vec![build_shell_call("yes word | head -c 2000000")];
        session.send_scripted_message("Go", [large_output.clone(), large_output, build_text_reply("Done.")]);
        session.wait_until_idle().await;

        let notice = "Compaction: The context is full, so the work so far is being summarised.";
        assert_eq!(
            session.get_transcript()[1..],
            ["shell: Done", notice, "shell: Done", "text: Done.", "end: Completed"]
        );
        assert_eq!((session.list_rejections().len(), session.state.usage.context_window), (1, Some(3000)));
    }
}

#[tokio::test]
async fn summary_overflow_has_bounded_retries_and_next_message_succeeds() {
    let mut session = TestSession::new().await;
    let too_long = vec![Step::new_status(400, "Your input exceeds the context window of this model.")];
    session.model.add_replies(SUMMARISE, vec![too_long.clone(); 4]);
    session.send_scripted_message("Go", [vec![build_shell_call("yes word | head -c 2000000")], too_long.clone()]);
    session.send_message("One");
    session.send_message("Two");
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript().pop().unwrap(), "end: ContextExhausted");
    assert_eq!((session.state.hold, session.list_queued_texts()), (Some(Hold::Failed), vec!["One", "Two"]));
    let sizes: Vec<_> =
        session.model.get_requests()[2..].iter().map(|request| request.body.to_string().len()).collect();
    assert!(sizes.len() == 4 && sizes.is_sorted_by(|earlier, later| earlier > later), "{sizes:?}");

    session.send_scripted_message("Try again", [too_long]);
    session.wait_until_idle().await;
    assert_eq!(session.get_sent_messages(), ["user: Go", &format_summary_note("Noted."), "user: Try again"]);
}

#[tokio::test]
async fn oversized_message_does_not_fail_later_turns() {
    let mut session = TestSession::new().await;
    session.set_rejection_rules(Rules { context_window: Some(3000), ..Rules::default() });
    session.send_message(&"word ".repeat(10_000));
    session.wait_until_idle().await;
    assert!(session.get_result_detail().starts_with("Your message does not fit"));

    session.send_message("Shorter");
    session.wait_until_idle().await;
    assert_eq!(session.get_sent_messages(), [&format_summary_note("Noted."), "user: Shorter"]);
}

#[tokio::test]
async fn reply_that_fills_context_is_continued_once() {
    let mut session = TestSession::new().await;
    session.update_provider(|provider| provider.context_window = Some(4000));
    session.model.add_replies(SUMMARISE, [build_text_reply("Half done.")]);
    session.send_scripted_message("Go", vec![vec![Step::new_text("word ".repeat(2800)), Step::OutOfTokens]; 2]);
    session.wait_until_idle().await;

    assert!(session.get_transcript()[2].starts_with("Compaction"));
    assert_eq!(session.get_transcript()[4..], ["end: ContextExhausted"]);
}

#[tokio::test]
async fn summariser_reads_every_answer_result_and_attachment() {
    let mut session = TestSession::new().await;
    let summaries = (0..9).map(|number| build_text_reply(&format!("Summary {number}.")));
    session.model.add_replies(SUMMARISE, summaries);
    let mut words = (0..).map(|number| format!("w{number}_"));
    let mut build_text = |word_count| Vec::from_iter(words.by_ref().take(word_count)).join(" ");
    session.write_file("a", build_text(1500));
    session.model.add_replies("First", [vec![build_read_call("a")]]);
    let attachments = vec![session.add_attachment("notes", "text/plain", build_text(100))];
    session.submit_action(Action::Send(Content { attachments, ..Content::from_text("First") }));
    for _ in 0..22 {
        session.send_scripted_message("Next", [build_text_reply(&build_text(200))]);
    }
    session.wait_until_idle().await;
    session.restart_server();
    session.update_provider(|provider| provider.context_window = Some(6000));
    session.send_message("Last");
    session.wait_until_idle().await;

    let requests = session.model.get_requests().into_iter().filter(|request| request.contains_text(SUMMARISE));
    let parts: Vec<_> = requests.map(|request| request.messages[1].text.clone()).collect();
    let unread_word = (0..1600 + 22 * 200)
        .map(|number| format!("w{number}_"))
        .find(|word| !parts.iter().any(|part| part.contains(word)));
    assert_eq!((unread_word, parts.len()), (None, 3));
    assert!(parts[1].contains("Summary 0.") && parts[2].contains("Summary 1."));
    assert!(session.get_sent_messages().contains(&format_summary_note("Summary 2.")));
}

#[tokio::test]
async fn truncated_summary_is_not_used() {
    let mut session = TestSession::new().await;
    let too_long = vec![Step::new_status(400, "This model's maximum context length is 4000 tokens.")];
    let truncated = vec![Step::new_text("The goal is"), Step::OutOfTokens];
    let replies = vec![
        truncated.clone(),
        build_text_reply(&"word ".repeat(500)),
        truncated.clone(),
        truncated,
        build_text_reply("Short."),
    ];
    session.model.add_script(Script { marker: SUMMARISE.into(), replies, ..Script::default() });
    session.send_scripted_message("Go", [vec![build_read_call("a")], too_long.clone()]);
    session.wait_until_idle().await;
    assert!(session.get_result_detail().starts_with("Each summary reached its length limit"));
    assert!(session.get_last_request().contains_text("Use at most 41 words."));

    session.send_scripted_message("Again", [too_long]);
    session.wait_until_idle().await;
    assert_eq!(session.get_sent_messages(), ["user: Go", &format_summary_note("Short."), "user: Again"]);
}

#[tokio::test]
async fn stop_reason_for_full_context_causes_compaction_with_unknown_window() {
    let mut session = TestSession::new().await;
    let last_chunk = r#"data: {"choices": [{"finish_reason": "model_context_window_exceeded"}]}"#;
    session.send_scripted_message("Go", [vec![Step::new_text("So far"), Step::new_raw(last_chunk), Step::Truncate]]);
    session.wait_until_idle().await;

    let notice = "Compaction: The context is full, so the work so far is being summarised.";
    assert_eq!(session.get_transcript()[1..], ["text (cut): So far", notice, "text: Noted.", "end: Completed"]);
}
