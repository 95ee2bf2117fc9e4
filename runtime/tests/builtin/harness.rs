//! An in-memory session that connects `decide` and `apply` to a real agent.

use std::{
    collections::HashMap,
    fs,
    future::pending,
    path::PathBuf,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context as _;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use intent::{
    Action, Attachment, AttachmentId, Command, CommandId, Content, DecisionContext, Event, GrantScope, Input, Mode,
    PermissionDecision, PermissionRequest, Row, RunId, SessionState, Steer, SteerState, Timeline, Timestamp, Tool,
    decide,
};
use runtime::{
    BUILTIN, RuntimeHandle, SessionContext, SessionStore, Settings,
    settings::{Api, ModelName, Provider},
};
use scripted_model::{Request, Rules, Server, Step};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{sync::watch, time::timeout};
use uuid::Uuid;

use crate::transcript;

pub const APIS: [Api; 3] = [Api::OpenAi, Api::Responses, Api::Anthropic];
const PROVIDER: &str = "scripted";

pub struct TestSession {
    pub model: Arc<Server>,
    pub state: SessionState,
    pub timeline: Timeline,
    pub default_mode: Mode,
    pub runtime: &'static str,
    /// The limit on each wait. Only a failing test reaches it.
    pub timeout: Duration,
    /// The parent of the workspace, so that a test can also create files outside the workspace.
    pub directory: TempDir,
    settings: watch::Sender<Arc<Settings>>,
    journal: Arc<Journal>,
    agent: Option<RuntimeHandle>,
    expects_rejections: bool,
}

#[derive(Default)]
struct Journal {
    events: Mutex<Vec<Event>>,
    files: Mutex<HashMap<AttachmentId, Vec<u8>>>,
}

impl SessionStore for Journal {
    fn stream_history(&self) -> BoxStream<'_, anyhow::Result<Vec<Event>>> {
        futures::stream::iter(self.events.lock().unwrap().clone()).chunks(7).map(Ok).boxed()
    }

    fn read_attachment(&self, id: AttachmentId) -> BoxFuture<'_, anyhow::Result<Vec<u8>>> {
        async move { self.files.lock().unwrap().get(&id).cloned().context("It is gone.") }.boxed()
    }
}

pub fn build_shell_call(command: &str) -> Step {
    Step::new_call("shell", json!({"command": command}))
}

pub fn build_read_call(path: &str) -> Step {
    Step::new_call("read_file", json!({"path": path}))
}

pub fn build_text_reply(text: &str) -> Vec<Step> {
    vec![Step::new_text(text)]
}

impl TestSession {
    pub async fn new() -> Self {
        Self::with_api(Api::OpenAi).await
    }

    /// The provider validates requests strictly, and the mode is `Full`.
    pub async fn with_api(api: Api) -> Self {
        let model = Server::start_on_loopback().await.unwrap();
        model.set_rules(Rules { strict: true, ..Rules::default() });
        let settings = Settings {
            default_model: Some(ModelName { provider: PROVIDER.into(), model: "small".into() }),
            providers: [(PROVIDER.into(), Provider { api, url: model.get_base_url(), ..Provider::default() })].into(),
            ..Settings::default()
        };
        let session = Self {
            model: Arc::new(model),
            state: SessionState::default(),
            timeline: Timeline::default(),
            default_mode: Mode::Full,
            runtime: BUILTIN,
            timeout: Duration::from_secs(90),
            directory: TempDir::new().unwrap(),
            settings: watch::Sender::new(Arc::new(settings)),
            journal: Arc::default(),
            agent: None,
            expects_rejections: false,
        };
        fs::create_dir(session.get_path("")).unwrap();
        session
    }

    pub fn update_settings(&self, change: impl FnOnce(&mut Settings)) {
        self.settings.send_modify(|settings| change(Arc::make_mut(settings)));
    }

    pub fn update_provider(&self, change: impl FnOnce(&mut Provider)) {
        self.update_settings(|settings| change(settings.providers.get_mut(PROVIDER).unwrap()));
    }

    /// Unless this is called, any rejected request fails the test, even if the agent recovers.
    pub fn set_rejection_rules(&mut self, rules: Rules) {
        self.expects_rejections = true;
        self.model.set_rules(Rules { strict: true, ..rules });
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join("workspace").join(name)
    }

    pub fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        fs::write(self.get_path(name), bytes).unwrap();
    }

    pub fn add_attachment(&self, name: &str, media_type: &str, bytes: impl Into<Vec<u8>>) -> Attachment {
        let id = AttachmentId(Uuid::new_v4());
        self.journal.files.lock().unwrap().insert(id, bytes.into());
        Attachment { id, name: name.into(), media_type: media_type.into() }
    }

    pub fn send_message(&mut self, text: &str) {
        self.submit_action(Action::Send(Content::from_text(text)));
    }

    /// Sends `text`, which the model answers with `replies`.
    pub fn send_scripted_message(&mut self, text: &str, replies: impl IntoIterator<Item = Vec<Step>>) {
        self.model.add_replies(text, replies);
        self.send_message(text);
    }

    pub fn send_steer(&mut self, text: &str) {
        self.submit_action(Action::Steer { run: self.get_run_id(), content: Content::from_text(text) });
    }

    pub fn stop_run(&mut self) {
        self.submit_action(Action::Stop { run: self.get_run_id() });
    }

    pub fn get_run_id(&self) -> RunId {
        self.state.run.as_ref().expect("a run is active").id
    }

    pub async fn wait_for_permission_request(&mut self) -> PermissionRequest {
        let find_request =
            |session: &Self| session.state.find_open_permission().map(|(_, _, permission)| permission.clone());
        self.wait_until(|session| find_request(session).is_some()).await;
        find_request(self).unwrap()
    }

    /// Responds to the next permission request with `decision`, and returns the request.
    pub async fn answer_permission_request(&mut self, decision: PermissionDecision) -> PermissionRequest {
        let request = self.wait_for_permission_request().await;
        let allow = decision != PermissionDecision::Deny;
        let remember = decision == PermissionDecision::AllowForSession;
        let id = self.state.find_open_permission().unwrap().1;
        self.submit_action(Action::Approve { request: id, allow, remember, scope: GrantScope::Session });
        request
    }

    /// Simulates a kill and a restart of the server.
    pub fn restart_server(&mut self) {
        self.agent = None;
        self.apply_input(Input::ServerRestarted);
    }

    /// Returns the agent's next events without deciding or storing them.
    pub async fn receive_unstored_events(&mut self) -> Vec<Input> {
        self.agent.as_mut().unwrap().receive_events().await
    }

    pub async fn shut_down_runtime(&mut self) {
        self.agent.take().unwrap().shut_down_runtime().await;
    }

    pub fn submit_action(&mut self, action: Action) {
        self.apply_input(Input::Command(Command { id: CommandId(Uuid::new_v4()), action }));
    }

    pub async fn wait_until(&mut self, predicate: impl Fn(&Self) -> bool) {
        self.drive_future_until(pending::<()>(), predicate).await;
    }

    pub async fn wait_for_text(&mut self, text: &str) {
        self.wait_until(|session| session.get_transcript().iter().any(|row| row.contains(text))).await;
    }

    pub async fn wait_for_steer_delivery(&mut self) {
        let is_pending = |steer: &Steer| !matches!(steer.state, SteerState::Delivered(_));
        self.wait_until(|session| !session.state.run.as_ref().unwrap().steers.iter().any(is_pending)).await;
    }

    pub async fn wait_for_gate(&mut self, gate: &str) {
        let model = self.model.clone();
        self.drive_future(model.wait_for_gate(gate)).await;
    }

    /// Processes the agent's events until `future` completes.
    pub async fn drive_future<T>(&mut self, future: impl Future<Output = T>) -> T {
        self.drive_future_until(future, |_| false).await.unwrap()
    }

    /// Returns `None` if `predicate` becomes true before `future` completes.
    pub async fn drive_future_until<T>(
        &mut self,
        future: impl Future<Output = T>,
        predicate: impl Fn(&Self) -> bool,
    ) -> Option<T> {
        let mut future = pin!(future);
        let duration = self.timeout;
        let driver = async {
            while !predicate(self) {
                tokio::select! {
                    output = &mut future => return Some(output),
                    inputs = self.agent.as_mut().unwrap().receive_events() => {
                        for input in inputs {
                            self.apply_input(input);
                        }
                    }
                }
            }
            None
        };
        timeout(duration, driver)
            .await
            .unwrap_or_else(|_| panic!("timed out with transcript {:#?}", self.get_transcript()))
    }

    pub async fn wait_until_idle(&mut self) {
        self.wait_until(|session| session.state.run.is_none()).await;
        assert!(self.expects_rejections || self.list_rejections().is_empty(), "{:?}", self.list_rejections());
    }

    /// Runs a turn with a single tool call, and returns its row.
    pub async fn call_tool(&mut self, name: &str, arguments: Value) -> Tool {
        self.send_scripted_message("Use a tool", [vec![Step::new_call(name, arguments)]]);
        self.wait_until_idle().await;
        self.list_tool_rows().pop().unwrap()
    }

    pub fn list_tool_rows(&self) -> Vec<Tool> {
        let rows = self.timeline.turns.iter().flat_map(|turn| &turn.rows);
        rows.filter_map(|row| if let Row::Tool(tool) = row { Some(tool.clone()) } else { None }).collect()
    }

    pub fn get_transcript(&self) -> Vec<String> {
        transcript::format_timeline(&self.timeline)
    }

    /// Returns the detail of the last run's result.
    pub fn get_result_detail(&self) -> &str {
        self.timeline.turns.last().and_then(|turn| turn.get_result()?.detail.as_deref()).unwrap_or_default()
    }

    pub fn get_last_request(&self) -> Request {
        self.model.get_requests().pop().unwrap()
    }

    /// Returns the messages of the last request, formatted by [`transcript::format_request`].
    pub fn get_sent_messages(&self) -> Vec<String> {
        transcript::format_request(&self.get_last_request())
    }

    pub fn list_rejections(&self) -> Vec<String> {
        self.model.get_requests().into_iter().filter_map(|request| request.rejection).collect()
    }

    pub fn list_queued_texts(&self) -> Vec<&str> {
        self.state.queue.iter().map(|row| row.message.content.text.as_str()).collect()
    }

    pub fn serialize_journal(&self) -> String {
        json!(*self.journal.events.lock().unwrap()).to_string()
    }

    pub fn apply_input(&mut self, input: Input) {
        assert!(!matches!(input, Input::RuntimeDied(_)), "{input:?}");
        let decision = decide(
            &self.state,
            input,
            &DecisionContext {
                default_mode: self.default_mode,
                enforces_all_modes: true,
                ..DecisionContext::new(Timestamp(0), RunId(Uuid::new_v4()))
            },
        );
        assert!(decision.result.is_none_or(|result| result.is_ok()), "{:?}", decision.result);
        for envelope in decision.events {
            self.state.apply(&envelope);
            self.timeline.apply(&envelope);
            self.journal.events.lock().unwrap().push(envelope.event);
        }
        if !decision.effects.is_empty() {
            let context = SessionContext {
                choices: runtime::AgentChoices::default(),
                workspace: self.get_path(""),
                state_directory: self.get_path("state"),
                settings: self.settings.subscribe(),
                resume_token: None,
                mode: self.state.resolve_mode(self.default_mode),
                store: self.journal.clone(),
            };
            self.agent
                .get_or_insert_with(|| runtime::start_runtime(self.runtime, context).unwrap())
                .send_effects(decision.effects);
        }
    }
}
