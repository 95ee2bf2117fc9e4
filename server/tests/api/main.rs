//! The real binary, through its command line, its HTTP API and its socket, with a scripted model.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod config;
mod damage;
mod deletion;
mod durability;
mod file_writes;
mod formats;
#[cfg(target_os = "linux")]
mod full_disk;
mod fuzz;
mod grants;
mod kills;
mod limits;
mod migration;
mod paging;
mod projections;
mod providers;
mod safety;
mod samples;
#[cfg(target_os = "linux")]
mod sandbox;
mod secrets;
mod sessions;
mod socket_client;
mod sockets;

use eventsource_stream::Eventsource;
use futures::{Stream, StreamExt};
use reqwest::Method;
use scripted_model::{Server as Model, Step};
use serde_json::{Value, json};

use support::{Server, Session, TestHome};

async fn start_with_model() -> (Model, Server) {
    start_server_with_model_and_home(TestHome::new()).await
}

async fn start_server_with_model_and_home(home: TestHome) -> (Model, Server) {
    let model = Model::start_on_loopback().await.unwrap();
    let server = home.with_model(&model.get_base_url()).start_server().await;
    (model, server)
}

/// Starts a run that emits "partial", blocks at the gate `marker`, then emits " rest". Returns the session and the run
/// id.
async fn start_gated_run(model: &Model, server: &Server, marker: &str) -> (Session, Value) {
    model.add_replies(marker, [vec![Step::new_text("partial"), Step::new_gate(marker), Step::new_text(" rest")]]);
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", marker)).await;
    let view = server.wait_for_view(&session, |view| view["timeline"][1]["text"] == "partial").await;
    (session, view["run"]["id"].clone())
}

fn build_command(command_type: &str, text: &str) -> Value {
    json!({"type": command_type, "text": text})
}

/// Streams the events after `after` until the connection closes.
async fn stream_events(
    server: &Server,
    session: &Session,
    after: u64,
) -> impl Stream<Item = PublicEvent> + Unpin + use<> {
    let response =
        server.build_request(Method::GET, &session.build_path(&format!("/events?after={after}"))).send().await.unwrap();
    let events = response.bytes_stream().eventsource().take_while(|event| std::future::ready(event.is_ok()));
    events.map(|event| {
        let event = event.unwrap();
        let parsed: PublicEvent = serde_json::from_str(&event.data).unwrap();
        assert_eq!(event.id, parsed.seq.0.to_string());
        parsed
    })
}

fn read_env_number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("a number"))
}

/// An event as a program reads it from the HTTP API.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
struct PublicEvent {
    seq: intent::Seq,
    at: intent::Timestamp,
    event: serde_json::Value,
}

impl PublicEvent {
    /// The outcome, if this event ends a run.
    fn get_outcome(&self) -> Option<&str> {
        self.event["run_ended"]["ending"]["outcome"].as_str()
    }
}
