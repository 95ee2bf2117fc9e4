use std::num::{NonZeroU32, NonZeroU64};

use intent::Hold;
use runtime::{
    list_models, probe_model,
    settings::{Provider, Secret},
};
use scripted_model::{Rules, Script, Server, Step};

use crate::harness::{APIS, TestSession, build_read_call, build_text_reply};

fn build_rate_limit_reply(retry_after: &str) -> Vec<Step> {
    let headers = [("retry-after".into(), retry_after.into())].into();
    vec![Step::Status { code: 429, headers, body: r#"{"error": {"message": "Slow down"}}"#.into() }]
}

#[tokio::test]
async fn stream_error_or_disconnect_retains_text_and_holds_queue() {
    let error = Step::new_raw(r#"data: {"type": "error", "error": {"message": "Overloaded"}}"#);
    for api in APIS {
        for (last_step, expected_message) in
            [(error.clone(), "Overloaded"), (Step::Truncate, "closed before the model had finished")]
        {
            let mut session = TestSession::with_api(api).await;
            session.send_scripted_message("Go", [vec![Step::new_text("So far"), last_step]]);
            session.send_message("Next");
            session.wait_until_idle().await;

            assert_eq!(session.get_transcript(), ["user: Go", "text (cut): So far", "end: Error"]);
            assert!(session.get_result_detail().contains(expected_message), "{}", session.get_result_detail());
            assert_eq!((session.state.hold, session.list_queued_texts()), (Some(Hold::Failed), vec!["Next"]));
        }
    }
}

#[tokio::test]
async fn transient_error_is_retried_with_notice() {
    let mut session = TestSession::new().await;
    session.send_scripted_message(
        "Go",
        [vec![Step::new_thinking("Hm"), Step::Truncate], build_rate_limit_reply("0"), build_text_reply("At last.")],
    );
    session.wait_until_idle().await;

    let expected = [
        "thinking (dropped): Hm",
        "Retry: The connection closed before the model had finished. Retry 1 of 4 in 1 s.",
        "Retry: The provider's rate limit was reached (HTTP 429). It says: \"Slow down\" Retry 2 of 4 in 0 s.",
        "text: At last.",
        "end: Completed",
    ];
    assert_eq!(session.get_transcript()[1..], expected);
    assert_eq!(session.get_sent_messages(), ["user: Go"]);
}

#[tokio::test]
async fn retry_count_and_delay_are_bounded() {
    for (retry_after, requests) in [("0", 5), ("86400", 1)] {
        let mut session = TestSession::new().await;
        session.model.add_script(Script {
            marker: "Go".into(),
            replies: vec![build_rate_limit_reply(retry_after)],
            repeat: true,
            ..Script::default()
        });
        session.send_message("Go");
        session.wait_until_idle().await;

        assert_eq!(
            (session.model.get_requests().len(), session.get_transcript().pop().unwrap()),
            (requests, "end: Error".into())
        );
        assert!(session.get_result_detail().contains("rate limit"));
    }
}

#[tokio::test]
async fn idle_stream_times_out_and_is_closed() {
    let mut session = TestSession::new().await;
    session.update_provider(|provider| provider.stall_seconds = Some(NonZeroU64::MIN));
    session.send_scripted_message("Go", [vec![Step::Hang]]);
    session.wait_for_text("Retry: The model has been silent for 1 s.").await;

    let model = session.model.clone();
    assert!(
        session
            .drive_future(model.wait_for_request(|request| request.disconnected_at.is_some()))
            .await
            .contains_text("Go")
    );
}

#[tokio::test]
async fn configuration_error_names_its_cause_and_omits_key() {
    type Misconfiguration = fn(&mut Provider);
    let cases: [(Misconfiguration, &str); 5] = [
        (|provider| provider.key = Some(Secret::new("sk-wrong-key")), "refused the API key"),
        (|provider| provider.key = None, "wants an API key, and none is set"),
        (|provider| provider.key = Some(Secret::new("sk-wrong\n-key")), "characters that cannot be sent"),
        (|provider| provider.url += "/oops", "Check the URL"),
        (|provider| provider.key = Some(Secret::new(" right\n")), "has no model \"small\""),
    ];
    for api in APIS {
        for (misconfigure, expected_message) in cases {
            let mut session = TestSession::with_api(api).await;
            session.set_rejection_rules(Rules {
                key: Some("right".into()),
                models: vec!["large".into()],
                ..Rules::default()
            });
            session.update_provider(misconfigure);
            session.send_message("Go");
            session.send_message("Next");
            session.wait_until_idle().await;

            assert_eq!(session.get_transcript(), ["user: Go", "end: Error"]);
            assert!(session.get_result_detail().contains(expected_message), "{}", session.get_result_detail());
            assert!(!session.serialize_journal().contains("sk-wrong"));
            assert_eq!(session.state.hold, Some(Hold::Failed));
        }
    }
}

#[tokio::test]
async fn message_remains_queued_without_configured_model() {
    let mut session = TestSession::new().await;
    session.update_settings(|settings| settings.default_model = None);
    session.send_message("Go");
    session.wait_until_idle().await;

    assert_eq!(
        (session.get_result_detail(), session.list_queued_texts()),
        ("No model is set up yet. Choose one in Settings.", vec!["Go"])
    );
}

#[tokio::test]
async fn incomplete_run_is_not_reported_as_completed() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        session.update_settings(|settings| settings.max_steps = NonZeroU32::new(2).unwrap());
        let scripts = [
            (vec![vec![]], "end: NoResponse"),
            (vec![vec![Step::new_thinking("Hm."), Step::new_text(" ")]], "end: NoResponse"),
            (vec![vec![Step::new_text("And th"), build_read_call("a"), Step::OutOfTokens]], "end: Error"),
            (vec![vec![build_read_call("a")]; 2], "end: StepLimit"),
        ];
        for (replies, end) in scripts {
            session.send_scripted_message("Go", replies);
            session.wait_until_idle().await;
            assert_eq!(session.get_transcript().pop().unwrap(), end);
        }
        assert!(
            session.get_transcript().contains(&"Limit: The agent has used all 2 steps that one run may take.".into())
        );
        assert_eq!(session.list_tool_rows().len(), 2);
    }
}

#[tokio::test]
async fn provider_models_can_be_listed_and_probed() {
    let server = Server::start_on_loopback().await.unwrap();
    let models = vec!["small".to_owned(), "large".to_owned()];
    server.set_rules(Rules { strict: true, key: Some("right".into()), models: models.clone(), ..Rules::default() });
    for api in APIS {
        let url = server.get_base_url() + "/";
        let provider = Provider { api, url, key: Some(Secret::new("right")), ..Provider::default() };
        assert_eq!(list_models(&provider).await.unwrap(), models);
        probe_model(&provider, "large").await.unwrap();
        assert!(probe_model(&provider, "huge").await.unwrap_err().to_string().contains("no model \"huge\""));
        assert!(list_models(&Provider { key: None, ..provider }).await.unwrap_err().to_string().contains("API key"));
    }
}

#[tokio::test]
async fn json_error_with_success_status_is_reported_with_its_message() {
    for body in [r#"{"error": {"message": "Quota exceeded"}}"#, r#"[{"error": {"message": "Quota exceeded"}}]"#] {
        let server = Server::start_on_loopback().await.unwrap();
        let headers = [("content-type".into(), "application/json".into())].into();
        server.add_replies("OK", [vec![Step::Status { code: 200, headers, body: body.into() }]]);
        let error =
            probe_model(&Provider { url: server.get_base_url(), ..Provider::default() }, "any").await.unwrap_err();
        assert!(error.to_string().contains("It says: \"Quota exceeded\""), "{error}");
    }
}

#[tokio::test]
async fn invalid_endpoint_is_reported_without_its_query() {
    let server = Server::start_on_loopback().await.unwrap();
    let headers = [("content-type".into(), "text/html".into())].into();
    server.add_replies("OK", [vec![Step::Status { code: 200, headers, body: "<html>".into() }]]);
    // The socket is bound, which reserves the port, but does not listen.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let cases = [
        (server.get_base_url(), "does not answer like a model API"),
        (format!("http://{}/v1?key=hidden", closed.local_addr().unwrap()), "Nothing answers at http://127.0.0.1"),
        ("localhost:8080".to_owned(), "must look like http://"),
    ];
    for (url, expected_message) in cases {
        let error = probe_model(&Provider { url, ..Provider::default() }, "any").await.unwrap_err().to_string();
        assert!(error.contains(expected_message) && !error.contains("hidden"), "{error}");
    }
}

#[tokio::test]
async fn token_rate_limit_with_status_413_is_retried_without_compaction() {
    let mut session = TestSession::new().await;
    let body = "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000".into();
    session.send_message("First");
    session.send_scripted_message(
        "Go",
        [vec![Step::Status { code: 413, headers: [("retry-after".into(), "0".into())].into(), body }]],
    );
    session.wait_until_idle().await;

    assert!(session.get_transcript()[4].starts_with("Retry: The provider's rate limit was reached (HTTP 413)."));
    assert_eq!(session.get_sent_messages(), ["user: First", "text: Noted.", "user: Go"]);
}
