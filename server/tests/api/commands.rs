//! Commands and events over HTTP.

use futures::StreamExt;
use reqwest::Method;
use scripted_model::{Role, Step};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    build_command, start_gated_run, start_with_model, stream_events,
    support::{Session, format_transcript, read_response},
};

fn format_conversation(request: &scripted_model::Request) -> Vec<String> {
    let messages = request.messages.iter().filter(|message| message.role != Role::System);
    messages.map(|message| format!("{:?}: {}", message.role, message.text)).collect()
}

#[tokio::test]
async fn queue_drains_in_its_own_session_without_a_subscriber() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let other = server.create_session().await;
    server.send_command(&session, build_command("queue", "second")).await;
    server.send_command(&session, build_command("send", "third")).await;
    assert_eq!(model.get_requests().len(), 1);

    model.open_gate("first");
    let last = model.wait_for_request(|request| request.contains_text("third")).await;
    let expected = ["User: first", "Assistant: partial rest", "User: second", "Assistant: Noted.", "User: third"];
    assert_eq!(format_conversation(&last), expected);
    assert_eq!(server.get_view(&other).await["seq"], 0);
}

#[tokio::test]
async fn steer_has_the_same_position_in_the_view_the_model_request_and_after_restart() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    server.send_command(&session, json!({"type": "steer", "text": "turn left", "run": run})).await;
    let live = server.wait_until_idle(&session).await;
    let expected = ["user: first", "text: partial", "steer (applied): turn left", "text: Noted.", "end (completed)"];
    assert_eq!(format_transcript(&live), expected);
    model.wait_for_request(|request| request.id == 0 && request.disconnected_at.is_some()).await;

    let server = server.kill_and_restart().await;
    assert_eq!(server.get_view(&session).await, live);
    server.send_command(&session, build_command("send", "again")).await;
    let expected = ["User: first", "Assistant: partial", "User: turn left", "Assistant: Noted.", "User: again"];
    assert_eq!(format_conversation(&model.wait_for_request(|request| request.contains_text("again")).await), expected);
}

#[tokio::test]
async fn stop_closes_the_request_keeps_partial_output_and_holds_the_queue() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    server.send_command(&session, build_command("queue", "second")).await;
    server.send_command(&session, json!({"type": "stop", "run": run})).await;
    model.wait_for_request(|request| request.disconnected_at.is_some()).await;
    let expected = ["user: first", "text: partial", "end (stopped)", "queue (waiting): second", "hold: stopped"];
    assert_eq!(format_transcript(&server.wait_until_idle(&session).await), expected);
}

#[tokio::test]
async fn persistent_rate_limit_consumes_no_queued_message() {
    let (model, server) = start_with_model().await;
    let limited = Step::Status { code: 429, headers: [("retry-after".into(), "0".into())].into(), body: String::new() };
    model.add_replies("first", std::iter::repeat_n(vec![Step::new_gate("fail"), limited], 50));
    let session = server.create_session().await;
    for text in ["first", "a", "b", "c", "d", "e"] {
        server.send_command(&session, build_command("queue", text)).await;
    }
    model.open_gate("fail");
    let view = server.wait_until_idle(&session).await;
    assert_eq!((view["queue"].as_array().unwrap().len(), &view["hold"]), (5, &json!("failed")));
}

#[tokio::test]
async fn reused_command_id_returns_the_first_result_for_any_body_and_after_restart() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let accepted = Uuid::new_v4();
    let refused = Uuid::new_v4();
    let first = server.try_send_command(&session, json!({"id": accepted, "type": "queue", "text": "once"})).await;
    let rejection = server.try_send_command(&session, json!({"id": refused, "type": "queue", "text": ""})).await;
    assert_eq!((first.0, rejection.0), (200, 400));

    let server = server.kill_and_restart().await;
    let before = server.get_view(&session).await;
    for body in [json!({"type": "queue", "text": "other"}), json!({"type": "resume"}), json!({"type": "nonsense"})] {
        for (id, expected) in [(accepted, &first), (refused, &rejection)] {
            let mut body = body.clone();
            body["id"] = json!(id);
            assert_eq!(&server.try_send_command(&session, body).await, expected);
        }
    }
    assert_eq!(server.get_view(&session).await, before);
}

#[tokio::test]
async fn concurrent_duplicates_of_a_command_execute_once() {
    let (_model, server) = start_with_model().await;
    let session = server.create_session().await;
    let command = json!({"id": Uuid::new_v4(), "type": "send", "text": "once"});
    let responses =
        futures::future::join_all((0..20).map(|_| server.try_send_command(&session, command.clone()))).await;
    assert!(responses.iter().all(|response| response.0 == 200 && *response == responses[0]));
    assert_eq!(
        format_transcript(&server.wait_until_idle(&session).await),
        ["user: once", "text: Noted.", "end (completed)"]
    );
}

#[tokio::test]
async fn each_kind_of_error_has_its_status_and_a_code() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    let unknown = Uuid::new_v4();
    let unknown_session = Session(Uuid::new_v4().to_string());
    let format_error = |(status, body): (u16, Value)| {
        assert!(body["error"]["message"].as_str().is_some_and(|message| !message.is_empty()), "{body}");
        format!("{status} {}", body["error"]["code"].as_str().unwrap())
    };
    for (command, expected) in [
        (json!({"type": "dance"}), "400 invalid"),
        (json!({"id": "7", "type": "pause"}), "400 invalid"),
        (json!({"type": "steer", "text": "no run"}), "400 invalid"),
        (json!({"type": "send", "text": " "}), "400 empty"),
        (json!({"type": "stop", "run": unknown}), "404 unknown_run"),
        (json!({"type": "stop_and_send", "run": run, "message": unknown}), "409 gone"),
    ] {
        assert_eq!(format_error(server.try_send_command(&session, command).await), expected);
    }
    assert_eq!(
        format_error(server.try_send_command(&unknown_session, build_command("send", "x")).await),
        "404 unknown_session"
    );
    for (method, path, expected) in [
        (Method::GET, "/api/sessions/7".to_owned(), "404 unknown_session"),
        (Method::GET, unknown_session.build_path("/events"), "404 unknown_session"),
        (Method::GET, session.build_path("/events?after=soon"), "400 invalid"),
        (Method::GET, "/api/nothing".to_owned(), "404 not_found"),
        (Method::PUT, "/api/sessions".to_owned(), "405 invalid"),
    ] {
        assert_eq!(format_error(read_response(server.build_request(method, &path)).await), expected);
    }
    assert_eq!(
        format_error(server.send_json(Method::POST, "/api/sessions", json!({"runtime": "none"})).await),
        "400 invalid"
    );
    assert_eq!(server.get_view(&session).await["run"]["state"], "running");
}

#[tokio::test]
async fn event_stream_resumes_from_any_seq_after_sealing() {
    let (model, server) = start_with_model().await;
    let session = server.create_session().await;
    let mut stream = stream_events(&server, &session, 0).await;
    let mut live: Vec<crate::PublicEvent> = Vec::new();
    for text in ["one", "two"] {
        model.add_replies(text, [vec![Step::new_thinking("Hm."), Step::new_text("a"), Step::new_text("b")]]);
        server.send_command(&session, build_command("send", text)).await;
        loop {
            live.push(stream.next().await.unwrap());
            if live[live.len() - 1].get_outcome().is_some() {
                break;
            }
        }
    }
    assert!(live.iter().zip(1..).all(|(event, seq)| event.seq.0 == seq));

    // A clean shutdown waits for sealing.
    let server = server.stop_with_signal(nix::sys::signal::SIGTERM).await.0.start_server().await;
    for after in 0..live.len() {
        let replayed: Vec<_> =
            stream_events(&server, &session, after as u64).await.take(live.len() - after).collect().await;
        assert_eq!(replayed, live[after..]);
    }
}

#[tokio::test]
async fn concurrent_streams_keep_each_sessions_text_in_order() {
    let (model, server) = start_with_model().await;
    let verify_session_stream = async |number: usize| {
        let chunks: Vec<String> = (0..400).map(|word| format!("{number}.{word} ")).collect();
        // Thinking in between keeps the words from being joined into fewer events.
        let steps = chunks.iter().flat_map(|chunk| [Step::new_thinking("."), Step::new_text(chunk)]);
        model.add_replies(&format!("[{number}]"), [steps.chain([Step::Hang]).collect()]);
        let session = server.create_session().await;
        server.send_command(&session, build_command("send", &format!("[{number}]"))).await;
        let view = server.wait_for_view(&session, |view| view["timeline"].as_array().unwrap().len() == 801).await;
        let words = view["timeline"].as_array().unwrap().iter().filter(|row| row["kind"] == "text");
        assert!(words.map(|row| &row["text"]).eq(&chunks));
    };
    futures::future::join_all((0..8).map(verify_session_stream)).await;
}

#[tokio::test]
async fn queued_message_uses_the_model_selected_when_it_was_queued() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    for name in ["x", "y"] {
        server.send_json(Method::PATCH, &session.build_path(""), json!({"model": name})).await;
        server.send_command(&session, build_command("queue", &format!("for {name}"))).await;
    }
    server.send_json(Method::PATCH, &session.build_path(""), json!({"model": "z"})).await;
    model.open_gate("first");
    let models: Vec<_> =
        model.wait_for_requests(3, |_| true).await.into_iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(models, ["scripted", "x", "y"]);
}
