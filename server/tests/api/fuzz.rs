//! Seeded fuzzing with commands and frames that are mostly well-formed.

use fastrand::Rng;
use futures::SinkExt;
use intent::Action;
use protocol::ServerFrame;
use reqwest::Method;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use uuid::Uuid;

use crate::{
    read_env_number,
    socket_client::SocketClient,
    start_gated_run, start_with_model,
    support::{Server, Session, format_transcript, read_response},
};

const COMMAND_TYPES: [&str; 19] = [
    "send",
    "queue",
    "steer",
    "promote",
    "stop",
    "stop_and_send",
    "restart_runtime",
    "pause",
    "resume",
    "move",
    "combine",
    "delete",
    "restore",
    "requeue",
    "begin_edit",
    "save_edit",
    "cancel_edit",
    "approve",
    "end_job",
];

struct Fuzzer {
    rng: Rng,
    /// Previously used ids, which often refer to existing messages, runs and edits.
    ids: Vec<Uuid>,
}

impl Fuzzer {
    fn new(run: &Value) -> Self {
        Self { rng: Rng::with_seed(read_env_number("SEED", 1)), ids: vec![run.as_str().unwrap().parse().unwrap()] }
    }

    fn choose_id(&mut self) -> Uuid {
        let recent = self.ids.len().saturating_sub(8);
        if self.rng.u8(..4) == 0 { self.ids[0] } else { self.ids[self.rng.usize(recent..self.ids.len())] }
    }

    fn generate_command(&mut self) -> Value {
        let id = Uuid::from_u128(self.rng.u128(..));
        let command = json!({
            "id": id, "type": self.rng.choice(COMMAND_TYPES), "text": self.generate_text(), "allow": self.rng.bool(),
            "run": self.choose_id(), "message": self.choose_id(), "before": self.choose_id(), "edit": self.choose_id(), "request": self.choose_id(),
            "job": self.choose_id(), "messages": [self.choose_id(), self.choose_id()], "attachments": [], "model": null,
        });
        self.ids.push(id);
        command
    }

    fn generate_frame(&mut self, session: &Session) -> Value {
        let number = self.rng.choice([0, 1, 7, i64::MAX as u64, u64::MAX]);
        match self.rng.u8(..8) {
            0 => json!({"open": {"session": session.0, "resume": {"epoch": "", "after": number}}}),
            1 => json!({"seen": self.choose_id()}),
            2 => {
                json!({"draft": {"session": session.0, "change": {"tab": self.choose_id(), "base": number, "kind": "sent", "content": {"text": self.generate_text()}}}})
            }
            _ => json!({"command": {"session": session.0, "command": self.generate_command()}}),
        }
    }

    fn generate_text(&mut self) -> String {
        let pieces = ["a", " ", "\n", "\0", "é", "\u{202e}", "👩‍👩‍👧", "'", "\"", "\\", "</script>", "```", "%", "*"];
        (0..self.rng.usize(..80)).map(|_| self.rng.choice(pieces).unwrap()).collect()
    }

    /// Serializes `json`, and randomly replaces a value with one of another type or corrupts the bytes.
    fn mutate_json(&mut self, mut json: Value) -> Vec<u8> {
        if self.rng.u8(..4) == 0 {
            let mut target = &mut json;
            while target.as_object().is_some_and(|object| !object.is_empty()) && self.rng.u8(..8) > 0 {
                target = self.rng.choice(target.as_object_mut().unwrap().values_mut()).unwrap();
            }
            let invalid_values = [
                json!(null),
                json!(-1),
                json!(1e300),
                json!([[[]]]),
                json!({}),
                json!(self.generate_text()),
                json!([{"id": self.choose_id(), "name": "", "media_type": ""}]),
            ];
            *target = self.rng.choice(invalid_values).unwrap();
        }
        let mut bytes = json.to_string().into_bytes();
        let at = self.rng.usize(..bytes.len());
        match self.rng.u8(..24) {
            0 => bytes.truncate(at),
            1 => bytes[at] = self.rng.u8(..),
            2 => {
                bytes.splice(at..at, b"[".repeat(10_000));
            }
            _ => {}
        }
        bytes
    }
}

async fn assert_server_is_healthy(
    server: &Server,
    model: &scripted_model::Server,
    fuzzed: &Session,
    other_session: &Session,
) {
    assert_eq!(server.build_request(Method::GET, &format!("/s/{}", fuzzed.0)).send().await.unwrap().status(), 200);
    assert_eq!(server.build_request(Method::GET, &fuzzed.build_path("/export")).send().await.unwrap().status(), 200);
    model.open_gate("bystander");
    assert_eq!(
        format_transcript(&server.wait_until_idle(other_session).await),
        ["user: bystander", "text: partial rest", "end (completed)"]
    );
    assert!(!server.home.read_log().contains("panicked"), "{}", server.home.read_log());
}

#[tokio::test]
async fn fuzzed_commands_cause_no_panic_and_affect_no_other_session() {
    let (model, server) = start_with_model().await;
    let (other_session, _) = start_gated_run(&model, &server, "bystander").await;
    let (session, run) = start_gated_run(&model, &server, "fuzzed").await;
    let mut fuzzer = Fuzzer::new(&run);
    let mut statuses = std::collections::BTreeSet::new();
    for _ in 0..read_env_number("CASES", 1000) {
        let command = fuzzer.generate_command();
        let bytes = fuzzer.mutate_json(command);
        let (status, body) =
            read_response(server.build_request(Method::POST, &session.build_path("/commands")).body(bytes)).await;
        assert!(body["seq"].is_u64() || body["error"]["code"].is_string(), "{status} {body}");
        statuses.insert(status);
    }
    assert_eq!(statuses, [200, 400, 404, 409].into());
    assert_server_is_healthy(&server, &model, &session, &other_session).await;
}

#[tokio::test]
async fn fuzzed_frames_cause_no_panic_and_affect_no_other_session() {
    let (model, server) = start_with_model().await;
    let (other_session, _) = start_gated_run(&model, &server, "bystander").await;
    let (session, run) = start_gated_run(&model, &server, "fuzzed").await;
    let mut fuzzer = Fuzzer::new(&run);
    let mut client = SocketClient::connect_to_server(&server).await;
    let mut closed = 0;
    for _ in 0..read_env_number("CASES", 500) {
        let frame = fuzzer.generate_frame(&session);
        let frame = String::from_utf8(fuzzer.mutate_json(frame))
            .map_or_else(|bad| Message::binary(bad.into_bytes()), Message::text);
        // A no-op command follows each frame, so the test can wait for its result or for the socket to close.
        let id = intent::CommandId(Uuid::new_v4());
        let probe = json!({"command": {"session": session.0, "command": protocol::api::ApiCommand::from(intent::Command { id, action: Action::CancelEdit { edit: id } })}});
        let _ = client.socket.feed(frame).await;
        let _ = client.socket.send(Message::text(probe.to_string())).await;
        loop {
            match client.receive_frame().await {
                Some(ServerFrame::CommandResult { command, .. }) if command == id => break,
                Some(_) => {}
                None => {
                    (client, closed) = (SocketClient::connect_to_server(&server).await, closed + 1);
                    break;
                }
            }
        }
    }
    assert!(closed > 0, "no frame was rejected");
    assert_server_is_healthy(&server, &model, &session, &other_session).await;
}
