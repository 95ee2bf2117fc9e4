//! What is specific to the Responses API. The other modules run on it through `APIS`.

use runtime::{
    probe_model,
    settings::{Api, Provider},
};
use scripted_model::{Rules, Step};
use serde_json::{Value, json};

use crate::{
    dialects::build_event,
    harness::{TestSession, build_read_call, build_text_reply},
};

fn build_item_done_event(item: Value) -> Step {
    build_event(json!({"type": "response.output_item.done", "item": item}))
}

fn select_model(session: &TestSession, model: &str) {
    session.update_settings(|settings| settings.default_model.as_mut().unwrap().model = model.into());
}

#[tokio::test]
async fn encrypted_reasoning_is_resent_in_order_with_nothing_stored() {
    let mut session = TestSession::with_api(Api::Responses).await;
    let steps =
        vec![Step::new_thinking("One."), build_read_call("a"), Step::new_thinking("Two."), build_read_call("b")];
    session.send_scripted_message("Go", [steps]);
    session.wait_until_idle().await;
    session.restart_server();
    session.send_message("Again");
    session.wait_until_idle().await;

    let expected = ["thinking: One.", "call: read_file", "thinking: Two.", "call: read_file", "result", "result"];
    assert_eq!(session.get_sent_messages()[1..7], expected);
    assert_eq!(session.get_transcript()[1..2], ["thinking: One.\n\nTwo."]);
    let body = session.get_last_request().body;
    assert_eq!((&body["store"], &body["reasoning"]), (&json!(false), &json!({"summary": "auto"})));
    assert_eq!(body["include"], json!(["reasoning.encrypted_content"]));
    assert_eq!(body["tools"][0]["strict"], false);
    assert!(body["input"].as_array().unwrap().iter().all(|item| item["id"].is_null()), "{body}");
}

#[tokio::test]
async fn steer_after_complete_reasoning_leaves_no_trailing_reasoning_item() {
    let mut session = TestSession::with_api(Api::Responses).await;
    let partial_call = Step::new_partial_call("shell", r#"{"comm"#);
    let steps = [Step::new_text("First."), Step::new_thinking("Next."), partial_call, Step::new_thinking("Last")];
    session.send_scripted_message("Go", [[&steps[..], &[Step::Hang]].concat()]);
    session.wait_for_text("Last").await;
    session.send_steer("Stop there");
    session.wait_until_idle().await;

    assert_eq!(session.get_sent_messages(), ["user: Go", "text: First.", "user: Stop there"]);
    assert!(session.list_tool_rows().is_empty());
}

#[tokio::test]
async fn items_without_deltas_are_shown_and_resent_with_their_phase() {
    let mut session = TestSession::with_api(Api::Responses).await;
    let build_message = |phase, part| json!({"type": "message", "phase": phase, "content": [part]});
    let commentary = build_message("commentary", json!({"type": "output_text", "text": "Looking."}));
    let answer = build_message("final_answer", json!({"type": "refusal", "refusal": "No."}));
    let usage = json!({"input_tokens": 30, "output_tokens": 4, "input_tokens_details": {"cached_tokens": 20}});
    let completed = json!({"type": "response.completed", "response": {"output": [commentary, answer], "usage": usage}});
    session.send_scripted_message("Go", [vec![build_item_done_event(commentary), build_event(completed)]]);
    session.wait_until_idle().await;
    assert_eq!(session.get_transcript()[1..], ["text: Looking.\n\nNo.", "end: Completed"]);
    assert_eq!((session.state.usage.input, session.state.usage.cached), (30, 20));

    session.send_message("Again");
    session.wait_until_idle().await;
    let input = &session.get_last_request().body["input"];
    let messages = [1, 2].map(|index| [&input[index]["content"], &input[index]["phase"]]);
    assert_eq!(messages, [["Looking.", "commentary"], ["No.", "final_answer"]]);
}

#[tokio::test]
async fn undecryptable_reasoning_is_omitted_from_later_requests() {
    let mut session = TestSession::with_api(Api::Responses).await;
    session.set_rejection_rules(Rules::default());
    let foreign = json!({"type": "reasoning", "summary": [], "encrypted_content": "of another account"});
    session.send_scripted_message("Go", [vec![build_item_done_event(foreign), Step::new_text("So.")]]);
    session.send_message("Again");
    session.wait_until_idle().await;

    assert_eq!(session.list_rejections(), ["The encrypted content could not be verified."]);
    assert_eq!(session.get_sent_messages(), ["user: Go", "text: So.", "user: Again"]);
}

#[tokio::test]
async fn failed_response_is_classified_by_its_error_alone() {
    let mut session = TestSession::with_api(Api::Responses).await;
    let error = json!({"code": "invalid_prompt", "message": "Flagged."});
    let response = json!({"instructions": "Mind the context window.", "error": error});
    session.send_scripted_message("Go", [vec![build_event(json!({"type": "response.failed", "response": response}))]]);
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript(), ["user: Go", "end: Error"]);
    assert_eq!(session.get_result_detail(), "The provider reported an error. It says: \"Flagged.\"");
}

#[tokio::test]
async fn model_without_reasoning_passes_probe_and_is_rejected_once_per_session() {
    let mut session = TestSession::with_api(Api::Responses).await;
    session.set_rejection_rules(Rules::default());
    select_model(&session, "gpt-4.1");
    session.send_message("One");
    session.send_message("Two");
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[3..], ["user: Two", "text: Noted.", "end: Completed"]);
    assert_eq!(session.list_rejections().len(), 1);
    let provider = Provider { api: Api::Responses, url: session.model.get_base_url(), ..Provider::default() };
    probe_model(&provider, "gpt-4.1").await.unwrap();
}

#[tokio::test]
async fn chat_provider_moves_to_responses_with_its_options_when_model_requires_it() {
    let mut session = TestSession::new().await;
    session.set_rejection_rules(Rules::default());
    select_model(&session, "gpt-6-sol");
    session.update_provider(|provider| {
        provider.max_tokens = Some(77);
        provider.body.insert("reasoning_effort".into(), "high".into());
    });
    session.send_scripted_message(
        "Go",
        [vec![Step::new_thinking("Hm."), build_read_call("a")], build_text_reply("Done.")],
    );
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[1..], ["thinking: Hm.", "read_file: Failed", "text: Done.", "end: Completed"]);
    let request = session.get_last_request();
    assert_eq!((request.path.as_str(), session.list_rejections().len()), ("/v1/responses", 1));
    assert_eq!(request.body["reasoning"], json!({"summary": "auto", "effort": "high"}));
    assert_eq!(request.body["max_output_tokens"], 77);
}
