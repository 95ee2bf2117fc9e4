//! Variations in the stream format between servers, and the fields that each requires in later requests.

use intent::{Action, Content};
use runtime::settings::Api;
use scripted_model::{Rules, Step};
use serde_json::{Value, json};

use crate::{
    harness::{APIS, TestSession, build_read_call, build_text_reply},
    transcript::list_tool_results,
};

pub fn build_event(json: Value) -> Step {
    Step::new_raw(format!("data: {json}"))
}

fn build_delta(delta: Value) -> Step {
    build_event(json!({"choices": [{"delta": delta}]}))
}

/// One delta of a call to `read_file`. Null represents a field that the server omits.
fn build_call_delta(
    index: impl Into<Value>,
    id: impl Into<Value>,
    has_name: bool,
    arguments: impl Into<Value>,
) -> Step {
    let function = json!({"name": has_name.then_some("read_file"), "arguments": arguments.into()});
    build_delta(json!({"tool_calls": [{"index": index.into(), "id": id.into(), "function": function}]}))
}

async fn run_reply(steps: Vec<Step>) -> TestSession {
    let mut session = TestSession::new().await;
    session.write_file("a", "A");
    session.write_file("b", "B");
    session.send_scripted_message("Go", [steps]);
    session.wait_until_idle().await;
    session
}

#[tokio::test]
async fn calls_are_separated_despite_missing_or_duplicate_indices_and_ids() {
    let [a, b, start] = [r#"{"path":"a"}"#, r#"{"path":"b"}"#, r#"{"path":"#];
    let dialects = [
        vec![
            build_call_delta(0, "x", true, a),
            build_call_delta(0, "y", true, start),
            build_call_delta(0, (), false, r#""b"}"#),
        ],
        vec![
            build_call_delta((), "x", true, start),
            build_call_delta((), (), false, r#""a"}"#),
            build_call_delta((), "y", true, b),
        ],
        vec![build_call_delta((), (), true, a), build_call_delta((), (), true, b)],
        vec![build_call_delta(0, "", true, a), build_call_delta(1, "", true, json!({"path": "b"}))],
        vec![build_call_delta(0, "same", true, a), build_call_delta(1, "same", true, b)],
        vec![
            build_call_delta(0, "x", true, start),
            build_call_delta(1, "y", true, b),
            build_call_delta(0, "x", true, r#""a"}"#),
        ],
    ];
    for steps in dialects {
        assert_eq!(list_tool_results(&run_reply(steps.clone()).await.get_last_request()), ["A\n", "B\n"], "{steps:?}");
    }
}

#[tokio::test]
async fn thinking_is_decoded_once_and_resent_in_its_original_field() {
    let build_text_delta = |text: &str| build_delta(json!({"content": text}));
    let dialects = [
        (vec![build_delta(json!({"reasoning": "Hm.", "content": "So."}))], json!({"reasoning": "Hm."})),
        (
            vec![build_delta(json!({"reasoning": "Hm.", "reasoning_content": "Hm."})), build_text_delta("So.")],
            json!({"reasoning_content": "Hm."}),
        ),
        (vec![build_text_delta("<th"), build_text_delta("ink>Hm.</thi"), build_text_delta("nk>\n\nSo.")], json!({})),
    ];
    for (steps, mut returned) in dialects {
        let mut session = run_reply(steps).await;
        assert_eq!(session.get_transcript(), ["user: Go", "thinking: Hm.", "text: So.", "end: Completed"]);

        session.send_message("Again");
        session.wait_until_idle().await;
        returned["role"] = json!("assistant");
        returned["content"] = json!("So.");
        assert_eq!(session.get_last_request().body["messages"][2], returned);
    }
}

#[tokio::test]
async fn signed_reasoning_and_call_signatures_are_resent_verbatim() {
    let build_detail = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let signature = json!({"google": {"thought_signature": "abc"}});
    let function = json!({"name": "read_file", "arguments": r#"{"path":"a"}"#});
    let session = run_reply(vec![
        build_delta(json!({"reasoning_details": [build_detail("H", None)]})),
        build_delta(json!({"reasoning_details": [build_detail("m.", None), build_detail("", Some("signed"))]})),
        build_delta(json!({"tool_calls": [{"id": "x", "function": function, "extra_content": signature}]})),
    ])
    .await;

    let returned = &session.get_last_request().body["messages"][2];
    assert_eq!(returned["reasoning_details"], json!([build_detail("Hm.", Some("signed"))]));
    assert_eq!(returned["tool_calls"][0]["extra_content"], signature);
}

#[tokio::test]
async fn required_reasoning_field_is_sent_even_when_empty() {
    let mut session = TestSession::new().await;
    session.set_rejection_rules(Rules { requires_reasoning_content: true, ..Rules::default() });
    session.model.add_replies("Faster", [vec![build_read_call("b")], build_text_reply("Done.")]);
    let cut = vec![Step::new_thinking("Two."), Step::new_text("Next"), Step::Hang];
    session.send_scripted_message("Go", [vec![Step::new_thinking("One."), build_read_call("a")], cut]);
    session.wait_for_text("Next").await;
    assert!(session.list_rejections().is_empty());
    session.send_steer("Faster");
    session.wait_until_idle().await;

    let messages = session.get_last_request().body["messages"].as_array().unwrap().clone();
    let reasoning: Vec<_> = messages.iter().filter_map(|message| message["reasoning_content"].as_str()).collect();
    assert_eq!(reasoning, ["One.", "Two.", ""]);
    assert_eq!(session.get_transcript().last().unwrap(), "end: Completed");
}

#[tokio::test]
async fn empty_chunks_are_ignored_and_done_marker_ends_message() {
    let usage = json!({"prompt_tokens": 30, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 20}});
    let session = run_reply(vec![
        Step::new_raw(": keep-alive"),
        build_event(json!({"choices": []})),
        build_event(json!({"choices": null, "error": null})),
        build_event(json!({"choices": [{"index": 0}]})),
        build_delta(json!({"content": null, "tool_calls": null})),
        Step::new_text("Fine."),
        build_event(json!({"choices": [], "usage": usage})),
        Step::new_raw("data: [DONE]"),
        Step::Hang,
    ])
    .await;

    assert_eq!(session.get_transcript(), ["user: Go", "text: Fine.", "end: Completed"]);
    let usage = session.state.usage;
    assert_eq!((usage.input, usage.cached, usage.output, usage.context_used), (30, 20, 4, Some(34)));
}

#[tokio::test]
async fn finish_reason_without_done_marker_ends_message() {
    let session = run_reply(vec![
        Step::new_text("Fine."),
        build_event(json!({"choices": [{"finish_reason": "stop"}]})),
        Step::Truncate,
    ])
    .await;
    assert_eq!(session.get_transcript(), ["user: Go", "text: Fine.", "end: Completed"]);
}

#[tokio::test]
async fn anthropic_request_preserves_block_order_and_sets_cache_control() {
    let mut session = TestSession::with_api(Api::Anthropic).await;
    session.update_provider(|provider| {
        provider.body.insert("thinking".into(), json!({"type": "adaptive"}));
    });
    let usage = json!({"type": "message_delta", "delta": {}, "usage": {"cache_read_input_tokens": 5000}});
    let steps = vec![
        Step::new_thinking("One."),
        build_read_call("a"),
        Step::new_thinking("Two."),
        build_read_call("b"),
        build_event(usage),
    ];
    session.send_scripted_message("Go", [steps]);
    session.wait_until_idle().await;

    assert_eq!(
        session.get_sent_messages()[1..5],
        ["thinking: One.", "call: read_file", "thinking: Two.", "call: read_file"]
    );
    let body = session.get_last_request().body;
    for block in [&body["system"][0], &body["messages"][0]["content"][0], &body["messages"][2]["content"][1]] {
        assert_eq!(block["cache_control"], json!({"type": "ephemeral"}));
    }
    assert_eq!(body["thinking"]["type"], "adaptive");
    assert!(session.state.usage.cached == 5000 && session.state.usage.input > 5000);
}

#[tokio::test]
async fn stale_signed_thinking_is_omitted_from_later_requests() {
    let mut session = TestSession::with_api(Api::Anthropic).await;
    session.send_scripted_message("Go", [vec![Step::new_thinking("Old."), Step::new_text("So.")]]);
    session.wait_until_idle().await;
    let stale = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    session.send_scripted_message(
        "Again",
        [vec![Step::new_status(400, stale)], vec![Step::new_thinking("New."), build_read_call("a")]],
    );
    session.wait_until_idle().await;

    assert_eq!(
        session.get_sent_messages(),
        ["user: Go", "text: So.", "user: Again", "thinking: New.", "call: read_file", "result"]
    );
}

#[tokio::test]
async fn history_is_accepted_after_api_change() {
    let mut session = run_reply(vec![
        Step::new_thinking("Hm."),
        build_call_delta(0, "functions.read_file:0", true, r#"{"path":"a"}"#),
    ])
    .await;
    session.update_provider(|provider| provider.api = Api::Anthropic);
    session.send_scripted_message("Again", [vec![Step::new_thinking("Signed."), Step::new_text("So.")]]);
    session.wait_until_idle().await;
    let history = ["user: Go", "call: read_file", "result", "text: Noted.", "user: Again"];
    assert_eq!(session.get_sent_messages(), history);

    session.update_provider(|provider| provider.api = Api::Responses);
    session.send_message("More");
    session.wait_until_idle().await;
    assert_eq!(session.get_sent_messages(), [&history[..], &["text: So.", "user: More"]].concat());
}

#[tokio::test]
async fn content_parts_are_decoded_as_thinking_and_text() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let parts = json!([thinking, {"type": "text", "text": "So"}]);
    let session = run_reply(vec![build_delta(json!({"content": parts})), Step::new_text(" it is.")]).await;
    assert_eq!(session.get_transcript(), ["user: Go", "thinking: Hm.", "text: So it is.", "end: Completed"]);
}

#[tokio::test]
async fn unknown_stop_reason_fails_run_and_runs_no_call() {
    let reason = "insufficient_system_resource";
    for api in APIS {
        let last_event = match api {
            Api::OpenAi => json!({"choices": [{"finish_reason": reason}]}),
            Api::Responses => {
                json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}})
            }
            Api::Anthropic => json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
        };
        let mut session = TestSession::with_api(api).await;
        let steps = vec![Step::new_text("So far"), build_read_call("a"), build_event(last_event), Step::Truncate];
        session.send_scripted_message("Go", [steps]);
        session.wait_until_idle().await;

        assert_eq!(session.get_transcript(), ["user: Go", "text (cut): So far", "end: Error"]);
        assert!(session.get_result_detail().contains(reason), "{}", session.get_result_detail());
    }
}

#[tokio::test]
async fn call_that_is_announced_but_unusable_is_not_ignored() {
    let announcement = build_event(json!({"choices": [{"finish_reason": "tool_calls"}]}));
    let session = run_reply(vec![Step::new_text("Reading."), announcement, Step::Truncate]).await;
    assert_eq!(session.get_result_detail(), "The provider announced a tool call, and did not send it.");

    let session = run_reply(vec![build_call_delta(0, "x", false, r#"{"path":"a"}"#)]).await;
    assert!(list_tool_results(&session.get_last_request())[0].starts_with("There is no tool called unnamed."));
}

#[tokio::test]
async fn byte_order_mark_does_not_lose_first_event() {
    let body = format!("\u{feff}data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": {"content": "Fine."}}]}));
    let session = run_reply(vec![Step::new_status(200, body)]).await;
    assert_eq!(session.get_transcript(), ["user: Go", "text: Fine.", "end: Completed"]);
}

#[tokio::test]
async fn repeated_call_delta_runs_call_once() {
    let [a, start] = [r#"{"path":"a"}"#, r#"{"path": "#];
    let call = json!({"type": "function_call", "call_id": "x", "name": "read_file", "arguments": a});
    let block = json!({"type": "tool_use", "id": "x", "name": "read_file", "input": {"path": "a"}});
    let block_events =
        [json!({"type": "content_block_start", "content_block": block}), json!({"type": "content_block_stop"})];
    let dialects = [
        (Api::OpenAi, vec![build_call_delta(0, "x", true, a); 2]),
        (Api::OpenAi, vec![build_call_delta(0, "x", true, a), build_call_delta(1, "x", true, a)]),
        (Api::OpenAi, vec![build_call_delta(0, "x", true, a), build_call_delta(0, (), false, a)]),
        (
            Api::OpenAi,
            vec![
                build_call_delta(0, "x", true, start),
                build_call_delta(0, (), false, r#""a"}"#),
                build_call_delta(0, "x", true, a),
            ],
        ),
        (Api::Responses, vec![build_event(json!({"type": "response.output_item.done", "item": call})); 2]),
        (Api::Anthropic, block_events.into_iter().cycle().take(4).map(build_event).collect()),
    ];
    for (api, steps) in dialects {
        let mut session = TestSession::with_api(api).await;
        session.write_file("a", "A");
        session.send_scripted_message("Go", [steps.clone()]);
        session.wait_until_idle().await;
        assert_eq!(list_tool_results(&session.get_last_request()), ["A\n"], "{steps:?}");
    }
}

#[tokio::test]
async fn claude_behind_gateway_gets_cache_breakpoints() {
    for (model, expected) in [("anthropic/claude-opus-5-6", vec![0, 3, 5]), ("openai/gpt-6-sol", vec![])] {
        let mut session = TestSession::new().await;
        session.model.add_replies("Go", [vec![build_read_call("a")], vec![build_read_call("b")]]);
        session.submit_action(Action::Send(Content { model: Some(model.into()), ..Content::from_text("Go") }));
        session.wait_until_idle().await;

        let messages = &session.get_last_request().body["messages"];
        let has_breakpoint =
            |index: &usize| messages[index]["content"][0]["cache_control"] == json!({"type": "ephemeral"});
        assert_eq!(Vec::from_iter((0..6).filter(has_breakpoint)), expected);
    }
}

#[tokio::test]
async fn anthropic_max_tokens_is_the_listed_limit_once_known() {
    let mut session = TestSession::with_api(Api::Anthropic).await;
    let model = "claude-opus-5-6";
    let model_details = [(model.into(), serde_json::from_value(json!({"max_tokens": 128_000})).unwrap())].into();
    session.set_rejection_rules(Rules { models: vec![model.into()], model_details, ..Rules::default() });
    // No request waits for the list of models, so it can arrive after any number of turns.
    while session.model.get_requests().last().is_none_or(|request| request.body["max_tokens"] != 128_000) {
        assert!(session.model.get_requests().len() < 100, "the listed limit is not used");
        session.submit_action(Action::Send(Content { model: Some(model.into()), ..Content::from_text("Go") }));
        session.wait_until_idle().await;
    }
    assert_eq!(session.model.get_requests()[0].body["max_tokens"], 64_000);
}
