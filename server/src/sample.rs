//! Writes a small database with every kind of event. Each released format keeps one in `tests/formats`, and every later
//! version must open them all. To write the sample of a new format, and then its expected responses:
//!
//! ```sh
//! export SAMPLE=$PWD/server/tests/formats/3.db
//! ./x cargo test --bin midturn -- --ignored
//! ./x cargo test --test api -- --ignored
//! ```

use std::{collections::BTreeSet, env, fs, path::Path, time::Duration};

use intent::*;
use protocol::SessionInfo;
use scripted_model::Step;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    clock::get_current_time,
    config::{Config, Flags},
    journal::{self, Commit, Journal, SessionKey, Summary},
    paths::DataDirectory,
    sessions::Sessions,
};

#[tokio::test]
async fn sample_has_every_kind_of_event_and_origin_and_reads_back_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let events = write_external_sessions(&Journal::open_database(&directory.path().join("midturn.db")).unwrap()).await;
    let run_events: Vec<_> =
        events.iter().filter_map(|event| if let Event::Run(_, event) = event { Some(event) } else { None }).collect();
    assert_covers_variants(&events);
    assert_covers_variants(run_events.iter().copied());
    assert_covers_variants(run_events.iter().filter_map(|event| match event {
        RunEvent::Started(origin) => Some(origin),
        _ => None,
    }));
    assert_covers_variants(run_events.iter().filter_map(|event| match event {
        RunEvent::RequestOpened(request) => Some(&request.body),
        _ => None,
    }));
}

#[tokio::test]
#[ignore = "it writes the sample of a new format"]
async fn generator_writes_the_sample_database() {
    let directory = tempfile::tempdir().unwrap();
    let data = DataDirectory(directory.path().to_owned());
    let journal = Journal::open_database(&data.get_database_path()).unwrap();
    write_builtin_session(&journal, &data).await;
    write_external_sessions(&journal).await;
    journal::back_up_database(
        &data.get_database_path(),
        &data.get_runtimes_directory(),
        Path::new(&env::var("SAMPLE").unwrap()),
    )
    .unwrap();
}

/// Runs the real built-in agent, because it stores runtime records in a format of its own.
async fn write_builtin_session(journal: &Journal, data: &DataDirectory) {
    let model = scripted_model::Server::start_on_loopback().await.unwrap();
    let config_path = data.0.join("config.toml");
    let provider = format!("model = 'scripted'\n[providers.p]\napi = 'anthropic'\nurl = '{}'", model.get_base_url());
    fs::write(&config_path, format!("approve = 'all'\n{provider}")).unwrap();
    let config = Config::from_file(&config_path, Flags::default()).unwrap();
    let sessions = Sessions::recover_live_sessions(journal.clone(), config, data.clone()).await.unwrap();

    let (id, key) = create_session(journal, 1, runtime::BUILTIN).await;
    let call = Step::new_call("shell", json!({"command": "echo seven"}));
    model.add_replies(
        "Count",
        [vec![Step::new_thinking("A command will do."), call], vec![Step::new_text("It is seven.")]],
    );
    let file = Attachment {
        id: AttachmentId(Uuid::from_u128(9)),
        name: "shot.png".to_owned(),
        media_type: "image/png".to_owned(),
    };
    journal.store_attachment(file.clone(), b"\x89PNG\r\n\x1a\n".to_vec(), None).await.unwrap();
    let action = Action::Send(Content { attachments: vec![file], ..Content::from_text("Count them") });
    sessions.execute_command(id, Command { id: CommandId(Uuid::from_u128(10)), action }).await.unwrap().unwrap();
    while journal.read_state(key).await.unwrap().run.is_some() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let draft = DraftChange {
        tab: TabId(Uuid::from_u128(8)),
        version: 1,
        base: Content::default(),
        base_version: 0,
        kind: DraftKind::Typed,
        content: Content::from_text("Unsent"),
    };
    journal.change_draft(key, draft).await.unwrap().unwrap();
    sessions.shut_down_tasks().await;
}

/// Returns the events that were stored.
async fn write_external_sessions(journal: &Journal) -> Vec<Event> {
    let mut first = SessionWriter::new(journal, create_session(journal, 2, "codex").await.1);
    first.write_steered_run().await;
    first.write_stopped_run().await;
    first.write_interrupted_run().await;
    let mut second = SessionWriter::new(journal, create_session(journal, 3, "claude").await.1);
    second.write_background_runs().await;
    second.write_paged_run().await;

    let mut events = Vec::new();
    for writer in [first, second] {
        assert_eq!(journal.read_events(writer.session, Seq::default()).await.unwrap(), writer.envelopes);
        events.extend(writer.envelopes.into_iter().map(|envelope| envelope.event));
    }
    events
}

async fn create_session(journal: &Journal, number: u128, runtime: &str) -> (SessionId, SessionKey) {
    let id = SessionId(Uuid::from_u128(number));
    journal
        .create_session(SessionInfo::new_blank(id, runtime.to_owned(), "/".to_owned(), get_current_time()))
        .await
        .unwrap();
    (id, journal.find_session_key(id).await.unwrap())
}

fn assert_covers_variants<'a, T: Serialize + DeserializeOwned + 'a>(values: impl IntoIterator<Item = &'a T>) {
    // serde's error for an unknown variant lists all the variants.
    let error = serde_json::from_value::<T>(json!("")).err().unwrap().to_string();
    let expected: BTreeSet<_> = error.split('`').skip(3).step_by(2).map(str::to_owned).collect();
    let get_variant_name = |value| match json!(value) {
        Value::Object(tagged) => tagged.keys().next().cloned(),
        unit => unit.as_str().map(str::to_owned),
    };
    assert_eq!(values.into_iter().filter_map(get_variant_name).collect::<BTreeSet<_>>(), expected);
}

fn build_tool_call(id: &CallId, name: &str, kind: ToolKind) -> Work {
    Work::ToolCalled(ToolCall {
        id: id.clone(),
        name: name.to_owned(),
        kind,
        title: "a.rs".to_owned(),
        input: "{}".to_owned(),
    })
}

/// Passes scripted commands and runtime events through `decide`, and stores the decisions.
struct SessionWriter {
    journal: Journal,
    session: SessionKey,
    state: SessionState,
    last_id: u128,
    envelopes: Vec<EventEnvelope>,
}

impl SessionWriter {
    fn new(journal: &Journal, session: SessionKey) -> Self {
        Self { journal: journal.clone(), session, state: SessionState::default(), last_id: 100, envelopes: Vec::new() }
    }

    /// Ends with a rejected steer, which starts the next run.
    async fn write_steered_run(&mut self) {
        let call = CallId("call".to_owned());
        let diffs = vec![Diff { path: "a.rs".to_owned(), patch: "@@ -1 +1 @@\n-old\n+new\n".to_owned() }];
        let permission = PermissionRequest {
            call: Some(call.clone()),
            title: "Edit?".to_owned(),
            detail: "a.rs".to_owned(),
            diffs: diffs.clone(),
            confined: true,
            grant: GrantOffer::Session(Grant::FileWrite("a.rs".to_owned())),
        };

        let run = self.start_run("Fix the test", Capabilities::new(Steering::Immediate, Evidence::Placement)).await;
        self.emit_event(run, RuntimeEvent::ResumeToken("thread".to_owned())).await;
        self.emit_work(run, Work::Thinking("Hm.".to_owned())).await;
        self.emit_work(run, Work::Plan(vec![PlanStep { text: "Edit".to_owned(), progress: Progress::Active }])).await;
        self.emit_work(run, build_tool_call(&call, "edit", ToolKind::Edit)).await;
        let request = self.open_request(run, UserRequest::Permission(permission)).await;
        self.send_command(Action::Approve { request, allow: true, remember: true, scope: GrantScope::Session }).await;
        self.emit_work(run, Work::ToolOutput { call: call.clone(), text: "Edited.".to_owned() }).await;
        self.emit_work(run, Work::ToolEnded(ToolResult { call, status: ToolStatus::Done, output: None, diffs })).await;
        self.emit_work(run, Work::Text("I will start with".to_owned())).await;
        self.emit_event(run, RuntimeEvent::DeferSteers("a tool".to_owned())).await;
        let applied = self.send_steer(run, "Leave the retries").await;
        self.emit_event(run, RuntimeEvent::AllowSteers).await;
        self.emit_work(run, Work::MessageEnded(MessageEnd::Dropped)).await;
        self.emit_event(run, RuntimeEvent::SteerPlaced(applied)).await;
        self.emit_work(run, Work::Text("Done: ✓ שלום".to_owned())).await;
        let usage = Usage { input: 30, cached: 20, output: 10, context_used: Some(40), context_window: Some(99) };
        self.emit_event(run, RuntimeEvent::Usage(usage)).await;
        let rejected = self.send_steer(run, "Also the docs").await;
        self.emit_event(run, RuntimeEvent::SteerRejected(rejected, Reason::Refused("too late".to_owned()))).await;
        self.end_run(run, Outcome::Completed).await;
    }

    async fn write_stopped_run(&mut self) {
        let run = self.accept_turn(Capabilities::new(Steering::AtNextStep, Evidence::NothingAndMayLinger)).await;
        let jobs = [5, 6].map(|number| JobId(Uuid::from_u128(number)));
        for id in jobs {
            let job = Job { id, call: CallId("call".to_owned()), title: "make".to_owned() };
            self.emit_event(run, RuntimeEvent::JobStarted(job)).await;
        }
        let output = Some("[Exit code 2.]".to_owned());
        let result = ToolResult { call: CallId("call".to_owned()), status: ToolStatus::Failed, output, diffs: vec![] };
        self.emit_event(run, RuntimeEvent::BackgroundCallEnded(result)).await;
        self.emit_event(run, RuntimeEvent::JobEnded(jobs[0])).await;
        let unconfirmed = self.send_steer(run, "Use tabs").await;
        self.emit_event(run, RuntimeEvent::SteerDelivered(unconfirmed)).await;
        let mut rows: Vec<MessageId> = Vec::new();
        for text in ["A", "B", "C", "D", "E"] {
            rows.push(self.send_command(Action::Queue(Content::from_text(text))).await.into());
        }
        self.send_command(Action::Move { message: rows[1], before: Some(rows[0]) }).await;
        self.send_command(Action::Combine { messages: rows[..2].to_vec() }).await;
        self.send_command(Action::Split { message: rows[1] }).await;
        self.send_command(Action::Combine { messages: rows[..2].to_vec() }).await;
        self.send_command(Action::Delete { message: rows[2] }).await;
        let edit = self.send_command(Action::BeginEdit { message: rows[3], base: None }).await;
        self.send_command(Action::SaveEdit { message: rows[3], edit, content: Content::from_text("D, edited") }).await;
        let edit = self.send_command(Action::BeginEdit { message: rows[4], base: None }).await;
        self.send_command(Action::CancelEdit { edit }).await;
        self.send_command(Action::BeginEdit { message: rows[4], base: None }).await;
        self.send_command(Action::Pause).await;
        self.send_command(Action::Resume).await;
        self.send_command(Action::Stop { run }).await;
        self.send_steer(run, "Returned").await;
        self.end_run(run, Outcome::Stopped).await;
        self.journal.seal_events(self.session).await.unwrap();
    }

    /// Leaves a run active and unsealed, as a kill does. Its text is too long for `event_buffer`, so it forms a batch.
    async fn write_interrupted_run(&mut self) {
        let run = self.start_run("One more", Capabilities::new(Steering::Immediate, Evidence::Placement)).await;
        self.emit_work(run, Work::Text("Partial ".repeat(128))).await;
        self.send_steer(run, "In doubt").await;
    }

    /// Also writes the mode, the options, a grant, each kind of request, and a run that starts from a steer.
    async fn write_background_runs(&mut self) {
        let capabilities = Capabilities {
            side_questions: true,
            ..Capabilities::new(Steering::AtNextStep, Evidence::PlacementWithErrorsAsText)
        };
        let run = self.start_run("Plan the release", capabilities).await;
        let choices = ["low", "high"].map(|value| OptionChoice { value: value.into(), label: value.to_uppercase() });
        let agent = AgentInfo {
            modes: vec![AgentMode { mode: Mode::Plan, label: "Plan Mode".to_owned() }],
            options: vec![AgentOption {
                id: "effort".into(),
                label: "Effort".into(),
                value: "low".into(),
                choices: choices.into(),
            }],
            commands: vec![SlashCommand { name: "review".into(), description: "Review".into(), hint: "branch".into() }],
            resume_command: Some("agent --resume 7".to_owned()),
        };
        let limit = UsageLimit { label: "Weekly".to_owned(), used_percent: 40, resets_at: Some(Timestamp(1)) };
        for update in [SessionUpdate::Agent(agent.into()), SessionUpdate::UsageLimits(vec![limit])] {
            self.store_decision(Input::Session(update), None).await;
        }
        self.send_command(Action::SetOption { option: "effort".to_owned(), value: "high".to_owned() }).await;
        self.send_command(Action::SetMode { mode: Mode::Plan }).await;

        let choices = vec![Choice { label: "Minor".to_owned(), description: "Compatible".to_owned() }];
        let question =
            Question { text: "Which version?".to_owned(), choices, allows_multiple: false, is_secret: false };
        let request = self.open_request(run, UserRequest::Questions(vec![question])).await;
        let answers = vec![vec!["Minor".to_owned()]];
        self.send_command(Action::AnswerQuestions { request, answers, secret_indices: Vec::new() }).await;
        for review in [PlanReview::Feedback("Test first".to_owned()), PlanReview::Accept] {
            let request = self.open_request(run, UserRequest::Plan("1. Tag".to_owned())).await;
            self.send_command(Action::ReviewPlan { request, review }).await;
        }
        let request = self.open_request(run, UserRequest::Plan("Withdrawn".to_owned())).await;
        self.emit_event(run, RuntimeEvent::RequestWithdrawn(request)).await;

        let subagent_run = RunId(self.generate_id());
        let subagent = Subagent { parent: run, call: Some(CallId("task".to_owned())), name: "tester".to_owned() };
        self.emit_event(subagent_run, RuntimeEvent::SubagentStarted(subagent)).await;
        let permission = PermissionRequest {
            call: None,
            title: "Run this command?".to_owned(),
            detail: "make test".to_owned(),
            diffs: Vec::new(),
            confined: false,
            grant: GrantOffer::Session(Grant::Command("make test".to_owned())),
        };
        let request = self.open_request(subagent_run, UserRequest::Permission(permission.clone())).await;
        self.send_command(Action::Approve { request, allow: true, remember: true, scope: GrantScope::Session }).await;
        let offer = ScriptOffer {
            commands: vec!["make lint -k".to_owned()],
            leaves_sandbox: false,
            grants: vec![Grant::CommandPrefix("make lint".to_owned())],
            label: "commands that start with make lint".to_owned(),
        };
        let permission =
            PermissionRequest { detail: "make lint -k".to_owned(), grant: GrantOffer::Script(offer), ..permission };
        let request = self.open_request(subagent_run, UserRequest::Permission(permission)).await;
        self.send_command(Action::Approve { request, allow: true, remember: true, scope: GrantScope::Project }).await;
        self.send_command(Action::RevokeGrant(Grant::Command("make test".to_owned()))).await;
        let agent_run = RunId(self.generate_id());
        self.emit_event(agent_run, RuntimeEvent::AgentTurnStarted).await;
        let side_run = RunId(self.send_command(Action::AskSideQuestion(Content::from_text("Why minor?"))).await.0);
        assert_eq!(self.state.background_runs.len(), 3);
        for background_run in [subagent_run, agent_run, side_run] {
            self.emit_work(background_run, Work::Text("Background output".to_owned())).await;
            self.end_run(background_run, Outcome::Completed).await;
        }

        let steer = self.send_steer(run, "Read every file").await;
        let inherited = self.send_steer(run, "Then summarize").await;
        let next_run = RunId(self.generate_id());
        self.emit_event(run, RuntimeEvent::Continued { result: Outcome::Completed.into(), steer, run: next_run }).await;
        self.emit_event(next_run, RuntimeEvent::SteerPlaced(inherited)).await;
    }

    /// Completes the active run with more rows than one page has.
    async fn write_paged_run(&mut self) {
        let run = self.state.run.as_ref().unwrap().id;
        self.emit_work(run, Work::Thinking("There are many.".to_owned())).await;
        for index in 0..PAGE_ROWS + 3 {
            let call = CallId(index.to_string());
            self.emit_work(run, build_tool_call(&call, "read", ToolKind::Read)).await;
            let result =
                ToolResult { call, status: ToolStatus::Done, output: Some(index.to_string()), diffs: Vec::new() };
            self.emit_work(run, Work::ToolEnded(result)).await;
        }
        self.emit_work(run, Work::Text("All read.".to_owned())).await;
        self.end_run(run, Outcome::Completed).await;
        self.journal.seal_events(self.session).await.unwrap();
    }

    async fn start_run(&mut self, text: &str, capabilities: Capabilities) -> RunId {
        self.send_command(Action::Send(Content::from_text(text))).await;
        self.accept_turn(capabilities).await
    }

    async fn accept_turn(&mut self, capabilities: Capabilities) -> RunId {
        let run = self.state.run.as_ref().unwrap().id;
        self.emit_event(run, RuntimeEvent::Ready(capabilities)).await;
        self.emit_event(run, RuntimeEvent::Accepted).await;
        run
    }

    async fn end_run(&mut self, run: RunId, outcome: Outcome) {
        self.emit_event(run, RuntimeEvent::Ended(outcome.into())).await;
    }

    async fn open_request(&mut self, run: RunId, body: UserRequest) -> RequestId {
        let id = RequestId(self.generate_id());
        self.emit_event(run, RuntimeEvent::RequestOpened(OpenRequest { id, body })).await;
        id
    }

    async fn send_steer(&mut self, run: RunId, text: &str) -> MessageId {
        self.send_command(Action::Steer { run, content: Content::from_text(text) }).await.into()
    }

    async fn send_command(&mut self, action: Action) -> CommandId {
        let id = CommandId(self.generate_id());
        self.store_decision(Input::Command(Command { id, action }), Some(id)).await;
        id
    }

    async fn emit_work(&mut self, run: RunId, work: Work) {
        self.emit_event(run, RuntimeEvent::Work(work)).await;
    }

    async fn emit_event(&mut self, run: RunId, event: RuntimeEvent) {
        self.store_decision(Input::Runtime(run, event), None).await;
    }

    fn generate_id(&mut self) -> Uuid {
        self.last_id += 1;
        Uuid::from_u128(self.last_id)
    }

    async fn store_decision(&mut self, input: Input, command: Option<CommandId>) {
        let context = DecisionContext::new(get_current_time(), RunId(self.generate_id()));
        let Decision { events, result, .. } = decide(&self.state, input, &context);
        for envelope in &events {
            self.state.apply(envelope);
        }
        self.envelopes.extend_from_slice(&events);
        let command_result = command.zip(result.map(|result| Ok(result.unwrap())));
        let summary = Some(Summary::from(&self.state));
        let commit = Commit { session: self.session, events: events.into(), command_result, summary };
        self.journal.store_commit(commit).await.unwrap();
    }
}
