use intent::{Action, Content};
use runtime::settings::Api;
use scripted_model::{Rules, Step};
use serde_json::{Value, json};

use crate::harness::{APIS, TestSession, build_read_call};

/// Returns a session whose provider lists `models`, with the given fields, and whose options have been declared.
async fn start_with_models(api: Api, models: Value) -> TestSession {
    let mut session = TestSession::with_api(api).await;
    let names = models.as_object().unwrap().keys().cloned().collect();
    let model_details = serde_json::from_value(models).unwrap();
    session.model.set_rules(Rules { strict: true, models: names, model_details, ..Rules::default() });
    session.send_message("Hello");
    session.wait_until(|session| !session.state.agent.options.is_empty() && session.state.run.is_none()).await;
    session
}

fn list_choices(session: &TestSession, id: &str) -> Vec<String> {
    let options = session.state.agent.options.iter().filter(|option| option.id == id);
    options.flat_map(|option| &option.choices).map(|choice| choice.value.clone()).collect()
}

fn set_option(session: &mut TestSession, option: &str, value: &str) {
    session.submit_action(Action::SetOption { option: option.into(), value: value.into() });
}

#[tokio::test]
async fn effort_is_sent_in_each_apis_own_field_from_the_next_request() {
    for api in APIS {
        let mut session =
            start_with_models(api, json!({"small": {"reasoning": {"supported_efforts": ["high", "low"]}}})).await;
        assert_eq!(list_choices(&session, "effort"), ["default", "low", "high"]);
        session.send_scripted_message("Go", [vec![Step::new_gate("first"), build_read_call("a")]]);
        session.wait_for_gate("first").await;
        set_option(&mut session, "effort", "high");
        session.model.open_gate("first");
        session.wait_until_idle().await;

        let pointer = match api {
            Api::OpenAi => "/reasoning_effort",
            Api::Responses => "/reasoning/effort",
            Api::Anthropic => "/output_config/effort",
        };
        let requests = session.model.get_requests();
        let efforts: Vec<_> = requests.iter().map(|request| request.body.pointer(pointer)).collect();
        assert_eq!(efforts, [None, None, Some(&json!("high"))]);
    }
}

#[tokio::test]
async fn choices_follow_the_list_and_another_model_resets_the_effort() {
    let [yes, no] = [true, false].map(|is_supported| json!({"supported": is_supported}));
    let models = json!({
        "small": {"capabilities": {"effort": {"supported": true, "low": yes, "high": yes, "xhigh": null, "max": no}}},
        "text-embedding-3": {},
        "retired": {"lifecycle": "retired"},
        "no-tools": {"supported_parameters": ["temperature"]},
        "gpt-6-sol": {},
    });
    let mut session = start_with_models(Api::Responses, models).await;
    assert_eq!(list_choices(&session, "model"), ["scripted:small", "scripted:gpt-6-sol"]);
    assert_eq!(list_choices(&session, "effort"), ["default", "low", "high"]);

    set_option(&mut session, "effort", "low");
    set_option(&mut session, "model", "scripted:gpt-6-sol");
    session.wait_until(|session| list_choices(session, "effort").len() > 3).await;
    assert_eq!(list_choices(&session, "effort"), ["default", "low", "medium", "high", "xhigh", "max"]);
    assert_eq!(session.state.agent.options[1].value, "default");

    set_option(&mut session, "effort", "max");
    for model in ["scripted:small", "scripted:gpt-6-sol"] {
        session.submit_action(Action::Send(Content { model: Some(model.into()), ..Content::from_text("Go") }));
    }
    session.wait_until_idle().await;
    let requests = session.model.get_requests();
    assert_eq!([1, 2].map(|index| requests[index].body["reasoning"]["effort"].as_str()), [None, Some("max")]);
}
