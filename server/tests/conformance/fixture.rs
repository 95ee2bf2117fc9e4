//! The test fixture: one session with one agent, and the steps that cases are built from.

use std::{fs, path::PathBuf, process::Command, time::Duration};

use nix::{sys::signal::Signal, unistd::Pid};
use reqwest::Method;
use scripted_model::{Script, Step};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    agents::{self, Agent, SteerSupport},
    blocking_command::BlockingCommand,
    cases::{Case, NEXT_STEP_CONFIG},
    invariants::{self, ModelInputs, list_rows, locate_message},
    recording::{Player, Recorder},
    support::{Server, Session, TEST_TIMEOUT, format_transcript},
};

const FINAL_MESSAGE: &str = "SAID_last";

#[derive(Clone, Copy, PartialEq)]
pub enum TrafficMode {
    Live,
    /// The agent runs, and its traffic is written to the case's recording.
    Recording,
    /// The recording replaces the agent, so neither the workspace nor the model is used.
    Replay,
}

pub struct Fixture {
    pub agent: &'static Agent,
    /// What a steer does with this case's `steer_timing`.
    pub steer_support: SteerSupport,
    is_preempted: bool,
    pub model: scripted_model::Server,
    pub server: Server,
    pub blocking_command: BlockingCommand,
    pub session: Session,
    /// The id and text of each message that was sent.
    sent: Vec<(Value, String)>,
    recorder: Option<Recorder>,
    player: Option<Player>,
}

impl Fixture {
    pub async fn start_test_case(agent: &'static Agent, case: &'static Case, traffic_mode: TrafficMode) -> Self {
        let model = scripted_model::Server::start_on_loopback().await.unwrap();
        model.set_rules(scripted_model::Rules { strict: agent.program.is_none(), ..Default::default() });
        let home = (agent.shorten_startup)(agent.create_home(model.get_url()));
        let (recorder, player, command) = match traffic_mode {
            TrafficMode::Live => (None, None, agent.config.replace("MODEL_URL", model.get_url())),
            TrafficMode::Recording => {
                let (recorder, command) = Recorder::start_test_case(case.name, &home).await;
                (Some(recorder), None, command)
            }
            TrafficMode::Replay => {
                let (player, command) = Player::start_test_case(case.name).await;
                (None, Some(player), command)
            }
        };
        let blocking_command = BlockingCommand::new(&home.resolve_path("workspace"));
        let server = home.with_config(format!("{}\n{command}", case.config)).start_server().await;
        let session = server.create_session_with_options(json!({"runtime": agent.runtime})).await;
        let is_preempted = agent.is_preemptible && case.config != NEXT_STEP_CONFIG;
        let steer_support = if is_preempted { SteerSupport::Confirmed } else { agent.own_steer_support };
        Self {
            agent,
            steer_support,
            is_preempted,
            model,
            server,
            blocking_command,
            session,
            sent: Vec::new(),
            recorder,
            player,
        }
    }

    /// Whether the real agent runs, rather than a recording.
    pub fn is_live(&self) -> bool {
        self.player.is_none()
    }

    /// Call this after replacing `session`, because the invariants look for each sent message in it.
    pub fn forget_sent_messages(&mut self) {
        self.sent.clear();
    }

    pub fn resolve_workspace_path(&self, name: &str) -> PathBuf {
        fs::canonicalize(self.server.home.resolve_path("workspace")).unwrap().join(name)
    }

    /// The last of `replies` repeats, because agents retry.
    pub fn add_script(&self, marker: &str, replies: impl IntoIterator<Item = Vec<Step>>) {
        let (marker, replies) = (marker.to_owned(), replies.into_iter().collect());
        self.model.add_script(Script { marker, replies, repeat: true, needs_tools: true });
    }

    pub async fn send_command(&mut self, command: Value) -> Value {
        let id = self.server.send_command(&self.session, command.clone()).await;
        self.sent.extend(command["text"].as_str().map(|text| (id.clone(), text.to_owned())));
        id
    }

    /// Returns the message's id. If the session was idle, that is also the id of the new run.
    pub async fn send_message(&mut self, text: &str) -> Value {
        self.send_command(json!({"type": "send", "text": text})).await
    }

    pub async fn send_steer(&mut self, run: &Value, text: &str) -> Value {
        self.send_command(json!({"type": "steer", "run": run, "text": text})).await
    }

    pub async fn answer_approval(&mut self, view: &Value, allow: bool) {
        self.send_command(json!({"type": "approve", "request": view["approval"]["id"], "allow": allow})).await;
    }

    /// Waits until the agent offers its modes and options.
    pub async fn wait_for_agent_info(&self) -> Value {
        self.server.wait_for_view(&self.session, |view| view["modes"][0].is_object()).await
    }

    pub async fn set_mode(&mut self, mode: &str) {
        self.send_command(json!({"type": "set_mode", "mode": mode})).await;
    }

    /// Waits until the agent offers `value`, which can depend on an option that was set before.
    pub async fn set_option(&mut self, id: &str, value: &str) {
        let is_offered =
            |option: &Value| option["id"] == id && list_rows(option, "choices").any(|choice| choice == value);
        self.server.wait_for_view(&self.session, |view| list_rows(view, "options").any(is_offered)).await;
        self.send_command(json!({"type": "set_option", "option": id, "value": value})).await;
    }

    /// Ends the agent's process, and returns the HTTP status.
    pub async fn release_session(&self) -> u16 {
        self.server.send_json(Method::POST, &self.session.build_path("/release"), json!({})).await.0
    }

    pub async fn get_view(&self) -> Value {
        self.server.get_view(&self.session).await
    }

    /// Returns the first view that satisfies `predicate`, and allows every permission request until then.
    pub async fn wait_for_view(&mut self, predicate: impl Fn(&Self, &Value) -> bool) -> Value {
        let mut view = self.get_view().await;
        let start = Instant::now();
        let found = timeout(TEST_TIMEOUT, async {
            while !predicate(self, &view) {
                assert!(
                    !is_idle(&view),
                    "the run ended before the predicate held: {view:#}\n{}",
                    self.server.home.read_log()
                );
                if view["approval"].is_object() {
                    self.answer_approval(&view, true).await;
                }
                // Polling slows down during a long wait, in which it would compete with the agent for a processor.
                sleep((start.elapsed() / 8).clamp(Duration::from_millis(15), Duration::from_millis(150))).await;
                view = self.get_view().await;
            }
        });
        assert!(found.await.is_ok(), "timed out waiting for the view: {view:#}\n{}", self.server.home.read_log());
        view
    }

    pub async fn wait_until_idle(&mut self) -> Value {
        self.wait_for_view(|_, view| is_idle(view)).await
    }

    pub async fn wait_until_idle_without_approval(&mut self) -> Value {
        let view = self.wait_for_view(|_, view| is_idle(view) || view["approval"].is_object()).await;
        assert!(is_idle(&view), "the agent asked for approval: {view:#}");
        view
    }

    pub async fn wait_for_text(&mut self, text: &str) {
        self.wait_for_view(|_, view| list_rows(view, "timeline").any(|row| row["text"].to_string().contains(text)))
            .await;
    }

    pub async fn wait_for_approval(&mut self) -> Value {
        self.wait_for_view(|_, view| view["approval"].is_object()).await
    }

    /// Waits until the blocking command is running and the timeline shows its call.
    pub async fn wait_for_blocking_command(&mut self) {
        self.wait_for_view(|fixture, view| {
            let is_shown = list_rows(view, "timeline").any(|row| row["kind"] == "tool" && row["status"].is_null());
            let is_running = fixture
                .player
                .as_ref()
                .map_or_else(|| fixture.blocking_command.is_running(), Player::is_past_approvals);
            is_shown && is_running && view["approval"].is_null()
        })
        .await;
    }

    pub fn unblock_command(&self) {
        if let Some(recorder) = &self.recorder {
            recorder.record_unblocking();
        }
        match &self.player {
            Some(player) => player.unblock_command(),
            None => self.blocking_command.unblock_command(),
        }
    }

    /// Whether a steer stays with Midturn while a call runs, and then preempts the agent.
    pub fn holds_steers_during_calls(&self) -> bool {
        self.is_preempted && self.agent.name != agents::CLAUDE.name
    }

    /// Waits until `steer` has reached the agent or the queue, unless Midturn holds it.
    pub async fn wait_for_dispatch(&mut self, steer: &Value) {
        if self.holds_steers_during_calls() {
            return;
        }
        self.wait_for_view(|_, view| locate_message(view, steer) != "pending sending").await;
    }

    pub fn get_model_inputs(&self) -> ModelInputs {
        self.player
            .as_ref()
            .map_or_else(|| ModelInputs::from_requests(&self.model.get_requests()), Player::get_model_inputs)
    }

    /// Lists the child processes of this fixture's server.
    pub fn list_child_processes(&self) -> Vec<Pid> {
        list_children(self.server.get_pid())
    }

    /// The server's child is a supervisor, which starts its watchdog and then the agent.
    pub fn find_agent_process(&self) -> Pid {
        let is_watchdog = |pid: &Pid| {
            Command::new("ps")
                .args(["-o", "args=", "-p", &pid.to_string()])
                .output()
                .unwrap()
                .stdout
                .ends_with(b"KILL 0\n")
        };
        self.list_child_processes().into_iter().flat_map(list_children).find(|pid| !is_watchdog(pid)).unwrap()
    }

    /// Runs one more turn, which makes the agent send its whole conversation, and checks the invariants against it.
    pub async fn check_invariants(mut self) {
        let view = self.get_view().await;
        assert!(
            view["run"].is_null() && list_rows(&view, "pending").next().is_none(),
            "{:#?}",
            format_transcript(&view)
        );

        self.add_script(FINAL_MESSAGE, [vec![Step::new_text("Goodbye.")]]);
        self.send_message(FINAL_MESSAGE).await;
        let view = self.wait_until_idle().await;
        assert_eq!(list_outcomes(&view).last(), Some(&"completed"), "{view:#}");
        let model_inputs = self.get_model_inputs();
        invariants::check_message_locations(&view, &self.sent, &model_inputs);
        let unfinished =
            list_rows(&view, "timeline").filter(|row| row["kind"] == "end" && row["outcome"] != "completed");
        let discarded =
            unfinished.filter(|end| self.agent.discards_unfinished_turns || end["outcome"] == "interrupted");
        invariants::check_timeline_order(
            &view,
            model_inputs.get_first_request_with_marker(FINAL_MESSAGE),
            &discarded.map(|end| &end["run"]).collect::<Vec<_>>(),
        );

        let (_home, status) = self.server.stop_with_signal(Signal::SIGTERM).await;
        assert!(status.success());
        if let Some(recorder) = self.recorder {
            recorder.save_recording(model_inputs);
        }
    }
}

fn list_children(parent: Pid) -> Vec<Pid> {
    let children = Command::new("pgrep").args(["-P", &parent.to_string()]).output().unwrap();
    String::from_utf8(children.stdout).unwrap().lines().map(|child| Pid::from_raw(child.parse().unwrap())).collect()
}

/// Whether no run is active, in the foreground or in the background.
pub fn is_idle(view: &Value) -> bool {
    view["run"].is_null() && view["background_runs"].is_null()
}

pub fn list_outcomes(view: &Value) -> Vec<&str> {
    list_rows(view, "timeline").filter_map(|row| row["outcome"].as_str()).collect()
}
