//! SIGKILL at random moments, under a stream of commands. `KILLS=1000` runs longer, and `SEED` picks other moments.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fastrand::Rng;
use futures::StreamExt;
use nix::sys::signal::{SIGKILL, kill};
use reqwest::Method;
use scripted_model::{Pace, Role, Script, Step};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    read_env_number, start_with_model, stream_events,
    support::{Server, Session},
};

/// Sessions are replaced after this many kills, so that checking one stays quick.
const KILLS_PER_SESSION: u64 = 10;

/// An API client that sends commands to one session, and records its responses and events.
struct Client {
    session: Session,
    rng: Rng,
    /// Id and text of each acknowledged message.
    acknowledged: BTreeMap<String, String>,
    /// A command that got no response. It is resent after the restart.
    unacknowledged: Option<Value>,
    /// Every event that reached this client.
    received: Vec<crate::PublicEvent>,
}

#[tokio::test(flavor = "multi_thread")]
async fn sigkill_never_loses_or_duplicates_messages_or_published_events() {
    let (model, mut server) = start_with_model().await;
    let words = Pace { per_second: 500.try_into().unwrap(), chunks: Vec::new(), count: 30, timestamped: false };
    model.add_script(Script {
        marker: "message".to_owned(),
        replies: vec![vec![Step::Pace(words)]],
        repeat: true,
        needs_tools: false,
    });
    let mut rng = Rng::with_seed(read_env_number("SEED", 1));
    let mut clients = Vec::new();
    let mut messages = 0;
    let mut runs_cut = 0;

    for round in 0..read_env_number("KILLS", 20) {
        if round % KILLS_PER_SESSION == 0 {
            model.clear_requests();
            clients = vec![Client::new(&server, &mut rng).await, Client::new(&server, &mut rng).await];
        }
        let kill_delay = Duration::from_micros(rng.u64(..300_000));
        let mut streams = Vec::new();
        for client in &clients {
            streams.push(stream_events(&server, &client.session, client.received.len() as u64).await);
        }
        let killer = async {
            tokio::time::sleep(kill_delay).await;
            kill(server.get_pid(), SIGKILL).unwrap();
        };
        let listening = futures::future::join_all(streams.into_iter().map(StreamExt::collect::<Vec<_>>));
        let driving =
            futures::future::join_all(clients.iter_mut().map(|client| client.send_commands_until_killed(&server)));
        let ((), received, _) = tokio::join!(killer, listening, driving);

        server = server.kill_and_restart().await;
        for (client, received) in clients.iter_mut().zip(received) {
            client.received.extend(received);
            let (added, was_cut) = client.verify_recovery(&server).await;
            messages = messages.max(added);
            runs_cut += u64::from(was_cut);
        }
        for request in model.get_requests() {
            let texts: Vec<_> = request
                .messages
                .iter()
                .filter(|message| message.role == Role::User)
                .flat_map(|message| message.text.split("\n\n"))
                .collect();
            assert_eq!(
                texts.len(),
                texts.iter().collect::<BTreeSet<_>>().len(),
                "the model got a message twice: {texts:?}"
            );
        }
    }
    println!("{runs_cut} runs were cut, and the busiest session had {messages} messages");
    assert!(messages > 0 && runs_cut > 0, "no kill interrupted a run");
}

impl Client {
    async fn new(server: &Server, rng: &mut Rng) -> Self {
        let (acknowledged, unanswered, received) = Default::default();
        Self {
            session: server.create_session().await,
            rng: rng.fork(),
            acknowledged,
            unacknowledged: unanswered,
            received,
        }
    }

    /// Returns `None` when a request fails.
    async fn send_commands_until_killed(&mut self, server: &Server) -> Option<()> {
        loop {
            let view: Value =
                server.build_request(Method::GET, &self.session.build_path("")).send().await.ok()?.json().await.ok()?;
            let command = self.choose_command(&view);
            self.send_command(server, command).await?;
        }
    }

    fn choose_command(&mut self, view: &Value) -> Value {
        let id = Uuid::new_v4();
        let text = format!("message {id}");
        let run = &view["run"]["id"];
        let message = &view["queue"][0]["id"];
        let mut command = match self.rng.u8(..12) {
            0..=3 if !run.is_null() => json!({"type": "steer", "text": text, "run": run}),
            4 if !run.is_null() => json!({"type": "stop", "run": run}),
            5 if !run.is_null() && !message.is_null() => {
                json!({"type": "stop_and_send", "message": message, "run": run})
            }
            6 | 7 if !run.is_null() && !message.is_null() => json!({"type": "promote", "message": message, "run": run}),
            8 => json!({"type": "queue", "text": text}),
            9 => json!({"type": "resume"}),
            _ => json!({"type": "send", "text": text}),
        };
        command["id"] = json!(id);
        command
    }

    async fn send_command(&mut self, server: &Server, command: Value) -> Option<()> {
        self.unacknowledged = Some(command.clone());
        let request = server.build_request(Method::POST, &self.session.build_path("/commands")).json(&command);
        let status = request.send().await.ok()?.status().as_u16();
        assert!(matches!(status, 200 | 409 | 413), "{command} got {status}");
        if let (200, Some(text)) = (status, command["text"].as_str()) {
            self.acknowledged.insert(command["id"].as_str().unwrap().to_owned(), text.to_owned());
        }
        self.unacknowledged = None;
        Some(())
    }

    /// Returns the session's message count, and whether the kill interrupted a run.
    async fn verify_recovery(&mut self, server: &Server) -> (usize, bool) {
        let recovered = server.get_view(&self.session).await;
        assert!(recovered["run"].is_null(), "a run outlived its server");
        let stored: Vec<_> = stream_events(server, &self.session, 0)
            .await
            .take(recovered["seq"].as_u64().unwrap() as usize)
            .collect()
            .await;
        assert!(stored.starts_with(&self.received), "an event that was sent is missing or changed");
        let was_cut = stored[self.received.len()..].iter().any(|event| event.get_outcome() == Some("interrupted"));
        self.received = stored;

        if let Some(command) = self.unacknowledged.clone() {
            self.send_command(server, command).await.unwrap();
        }
        let view = server.get_view(&self.session).await;
        let rows =
            ["queue", "pending", "returned", "timeline"].into_iter().flat_map(|list| view[list].as_array().unwrap());
        let users = rows.filter(|row| row["kind"].is_null() || row["kind"] == "user" || row["kind"] == "steer");
        let mut found: Vec<_> = users.map(|row| (row["id"].as_str().unwrap(), row["text"].as_str().unwrap())).collect();
        found.sort_unstable();
        let expected: Vec<_> = self.acknowledged.iter().map(|(id, text)| (id.as_str(), text.as_str())).collect();
        assert_eq!(found, expected, "each acknowledged message must be in exactly one list");
        (expected.len(), was_cut)
    }
}
