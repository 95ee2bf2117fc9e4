//! Tests of the failures and races that real agents produce only by chance. A shell script plays the agent.

use std::{assert_matches, collections::VecDeque, sync::Arc};

use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use intent::{
    Attachment, AttachmentId, CallId, Content, Effect, Event, Input, Message, MessageId, Mode, Outcome,
    PermissionDecision, Reason, RunId, RunResult, RuntimeEvent, ToolCall, ToolKind, ToolResult, ToolStatus, Usage,
    UserRequest, UserResponse, Work,
};
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

use crate::{
    RuntimeHandle, SessionContext, SessionStore, Settings, list_runtimes,
    settings::{Agent, Secret},
    start_runtime,
};

const RUN: RunId = RunId(Uuid::nil());
const READ_LINE: &str = "read -r _;";

struct BinaryAttachmentStore;

impl SessionStore for BinaryAttachmentStore {
    fn stream_history(&self) -> BoxStream<'_, anyhow::Result<Vec<Event>>> {
        stream::empty().boxed()
    }

    fn read_attachment(&self, _: AttachmentId) -> BoxFuture<'_, anyhow::Result<Vec<u8>>> {
        async { Ok(vec![0xff]) }.boxed()
    }
}

struct TestRuntime {
    handle: RuntimeHandle,
    unread: VecDeque<Input>,
}

impl TestRuntime {
    fn start_agent(name: &str, settings: Settings, resume_token: Option<&str>) -> Self {
        let session = SessionContext {
            workspace: "/".into(),
            state_directory: "/nowhere".into(),
            settings: watch::channel(Arc::new(settings)).1,
            resume_token: resume_token.map(str::to_owned),
            mode: Mode::Ask,
            choices: crate::AgentChoices::default(),
            store: Arc::new(BinaryAttachmentStore),
        };
        let handle = start_runtime(name, session).unwrap();
        handle.send_effects(vec![Effect::Prepare { run: RUN }]);
        Self { handle, unread: VecDeque::new() }
    }

    /// Starts an ACP agent that runs `script`, and sends it `message` as a turn.
    async fn start_turn(script: &str, resume_token: Option<&str>, message: Message) -> Self {
        let mut agent = Self::start_agent(
            "mine",
            build_settings("mine", &["sh", "-c", &format!("{script} {READ_LINE}")]),
            resume_token,
        );
        assert_matches!(agent.receive_input().await, Input::Runtime(RUN, RuntimeEvent::Ready(_)));
        agent.handle.send_effects(vec![Effect::StartTurn { run: RUN, message }]);
        agent
    }

    async fn receive_input(&mut self) -> Input {
        while self.unread.is_empty() {
            self.unread = self.handle.receive_events().await.into();
            self.unread.retain(|input| !matches!(input, Input::Session(_)));
        }
        self.unread.pop_front().unwrap()
    }

    async fn expect_events(&mut self, run: RunId, events: impl IntoIterator<Item = RuntimeEvent>) {
        for event in events {
            assert_eq!(self.receive_input().await, Input::Runtime(run, event));
        }
    }

    async fn receive_failure(mut self) -> String {
        match self.receive_input().await {
            Input::RuntimeDied(error) => error,
            other => panic!("{other:?}"),
        }
    }
}

fn build_settings(name: &str, command: &[&str]) -> Settings {
    let command = command.iter().map(|word| (*word).to_owned()).collect();
    let env = [("ITS_KEY".to_owned(), Secret::new("a-long-secret"))].into();
    Settings { agents: [(name.to_owned(), Agent { command, label: None, env })].into(), ..Settings::default() }
}

fn build_message(attachments: Vec<Attachment>) -> Message {
    Message { id: MessageId(Uuid::new_v4()), content: Content { attachments, ..Content::from_text("Hello") }.into() }
}

fn build_frame_script(frame: &Value) -> String {
    format!("echo '{frame}';")
}

fn build_response_script(id: u64, result: &Value) -> String {
    READ_LINE.to_owned() + &build_frame_script(&json!({"id": id, "result": result}))
}

fn build_error_script(id: u64, code: i32) -> String {
    READ_LINE.to_owned() + &build_frame_script(&json!({"id": id, "error": {"code": code, "message": "No"}}))
}

fn build_update_script(update: &Value) -> String {
    build_frame_script(&json!({"method": "session/update", "params": {"sessionId": "S", "update": update}}))
}

fn build_initialize_script(version: u64) -> String {
    build_response_script(1, &json!({"protocolVersion": version, "_meta": {"steering": {"supported": true}}}))
}

fn build_handshake_script(version: u64) -> String {
    build_initialize_script(version) + &build_response_script(2, &json!({"sessionId": "S"}))
}

fn build_acceptance_events() -> [RuntimeEvent; 2] {
    [RuntimeEvent::Accepted, RuntimeEvent::ResumeToken("S".to_owned())]
}

#[tokio::test]
async fn crash_error_is_redacted_and_reported_while_a_child_holds_stdout_open() {
    let script = r#"sleep 600 & echo "Bad key: $ITS_KEY" >&2; exit 3"#;
    let error =
        TestRuntime::start_agent("codex", build_settings("codex", &["sh", "-c", script]), None).receive_failure().await;
    assert_eq!(error, "Codex failed: it ended unexpectedly (exit status: 3)\n\nBad key: <secret>");
}

#[tokio::test]
async fn secret_in_an_agent_error_is_redacted() {
    let error_response =
        build_frame_script(&json!({"id": 3, "error": {"code": -32000, "message": "Bad key: a-long-secret"}}));
    let mut agent = TestRuntime::start_turn(
        &(build_handshake_script(2) + READ_LINE + &error_response),
        None,
        build_message(Vec::new()),
    )
    .await;
    agent.expect_events(RUN, [RuntimeEvent::Ended(RunResult::with_detail(Outcome::Error, "Bad key: <secret>"))]).await;
}

#[tokio::test(start_paused = true)]
async fn unresponsive_agent_times_out() {
    let error =
        TestRuntime::start_agent("hermes", build_settings("hermes", &["sleep", "600"]), None).receive_failure().await;
    assert_eq!(error, "Hermes failed: it has not answered for 90 seconds");
}

#[tokio::test]
async fn agent_does_not_inherit_secret_variables() {
    // Cargo sets both variables for its tests.
    let script = r#"echo "${CARGO_PKG_NAME-hidden} ${CARGO_PKG_VERSION+inherited}" >&2"#;
    let settings = Settings {
        secret_variables: vec!["CARGO_PKG_NAME".to_owned()],
        ..build_settings("mine", &["sh", "-c", script])
    };
    assert!(TestRuntime::start_agent("mine", settings, None).receive_failure().await.ends_with("hidden inherited"));
}

#[tokio::test]
async fn catalog_and_run_report_a_missing_executable() {
    let settings = build_settings("mine", &["no-such-program"]);
    let hint = "`no-such-program` was not found. Check `command` under [agents.mine].";
    assert_eq!(list_runtimes(&settings).pop().unwrap().install_hint.unwrap(), hint);
    assert_eq!(
        TestRuntime::start_agent("mine", settings, None).receive_failure().await,
        format!("mine could not be started: {hint}")
    );
}

#[tokio::test]
async fn turn_with_an_unsupported_attachment_fails() {
    for (media_type, detail) in [
        ("image/png", "x is an image, which this agent cannot take here."),
        ("application/zip", "x is neither text nor an image."),
    ] {
        let file =
            Attachment { id: AttachmentId(Uuid::nil()), name: "x".to_owned(), media_type: media_type.to_owned() };
        let mut agent = TestRuntime::start_turn(&build_handshake_script(1), None, build_message(vec![file])).await;
        agent.expect_events(RUN, [RuntimeEvent::Ended(RunResult::with_detail(Outcome::Error, detail))]).await;
    }
}

#[tokio::test]
async fn failed_resume_creates_a_conversation_with_a_warning() {
    let script = build_initialize_script(2)
        + &build_error_script(2, -32002)
        + &build_response_script(3, &json!({"sessionId": "S"}))
        + &build_response_script(4, &json!({}));
    let mut agent = TestRuntime::start_turn(&script, Some("lost"), build_message(Vec::new())).await;
    agent.expect_events(RUN, build_acceptance_events()).await;
    let Input::Runtime(RUN, RuntimeEvent::Work(Work::Notice(notice))) = agent.receive_input().await else {
        panic!("no notice")
    };
    assert!(notice.text.contains("could not resume"));
}

#[tokio::test]
async fn version_1_error_before_output_leaves_the_turn_unconfirmed_unless_it_rejects_the_prompt() {
    let result = RunResult::with_detail(Outcome::Error, "No");
    for (code, end) in [(-32603, RuntimeEvent::EndedUnconfirmed(result.clone())), (-32000, RuntimeEvent::Ended(result))]
    {
        let mut agent = TestRuntime::start_turn(
            &(build_handshake_script(1) + &build_error_script(3, code)),
            None,
            build_message(Vec::new()),
        )
        .await;
        agent.expect_events(RUN, [end]).await;
    }
}

#[tokio::test]
async fn session_that_needs_a_login_is_refused_with_the_agents_instructions() {
    let agent = json!({"protocolVersion": 1, "authMethods": [{"description": "Run `mine login`."}]});
    let script = build_response_script(1, &agent) + &build_error_script(2, -32000) + READ_LINE;
    let mut agent = TestRuntime::start_agent("mine", build_settings("mine", &["sh", "-c", &script]), None);
    let expected = "mine is not logged in: No\n\nRun `mine login`.";
    assert_eq!(agent.receive_input().await, Input::RuntimeRefused(expected.to_owned()));
}

#[tokio::test]
async fn unknown_events_and_stray_output_are_skipped() {
    let unknown_output = "echo Welcome;".to_owned()
        + &build_frame_script(&json!({"method": "new"}))
        + &build_update_script(&json!({"sessionUpdate": "new"}));
    let script = build_handshake_script(1)
        + &unknown_output
        + &build_response_script(3, &json!({"stopReason": "max_turn_requests"}));
    let mut agent = TestRuntime::start_turn(&script, None, build_message(Vec::new())).await;
    agent
        .expect_events(
            RUN,
            build_acceptance_events().into_iter().chain([RuntimeEvent::Ended(Outcome::StepLimit.into())]),
        )
        .await;
}

/// The agent becomes idle when it receives a steer, and then sends `response` to that steer.
async fn send_late_steer(response: &Value) -> (TestRuntime, MessageId) {
    let idle =
        build_update_script(&json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": "end_turn"}));
    let script = build_handshake_script(2)
        + &build_response_script(3, &json!({}))
        + READ_LINE
        + &idle
        + &build_frame_script(response)
        + &idle;
    let mut agent = TestRuntime::start_turn(&script, None, build_message(Vec::new())).await;
    let steer = build_message(Vec::new());
    agent.expect_events(RUN, build_acceptance_events()).await;
    agent.handle.send_effects(vec![Effect::Steer { run: RUN, messages: vec![steer.clone()] }]);
    agent.expect_events(RUN, [RuntimeEvent::SteerDelivered(steer.id)]).await;
    (agent, steer.id)
}

#[tokio::test]
async fn inserted_late_steer_starts_a_new_run() {
    let (mut agent, sent_steer) = send_late_steer(&json!({"id": 4, "result": {"messageId": "M"}})).await;
    let Input::Runtime(RUN, RuntimeEvent::Continued { result, steer, run }) = agent.receive_input().await else {
        panic!("no new run")
    };
    assert_eq!((result.outcome, steer), (Outcome::Completed, sent_steer));
    agent.expect_events(run, [RuntimeEvent::Ended(Outcome::Completed.into())]).await;
}

#[tokio::test]
async fn a_run_does_not_end_before_its_late_steer_is_rejected() {
    let (mut agent, steer) = send_late_steer(&json!({"id": 4, "error": {"code": -32800, "message": "No"}})).await;
    agent
        .expect_events(
            RUN,
            [RuntimeEvent::SteerRejected(steer, Reason::NotTaken), RuntimeEvent::Ended(Outcome::Completed.into())],
        )
        .await;
}

#[tokio::test]
async fn token_usage_of_a_turn_is_reported_in_both_versions() {
    let usage = json!({"totalTokens": 100, "outputTokens": 20, "thoughtTokens": 5, "cachedReadTokens": 30});
    let idle = json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": "end_turn", "usage": usage});
    let scripts = [
        build_handshake_script(1) + &build_response_script(3, &json!({"stopReason": "end_turn", "usage": usage})),
        build_handshake_script(2) + &build_response_script(3, &json!({})) + &build_update_script(&idle),
    ];
    for script in scripts {
        let mut agent = TestRuntime::start_turn(&script, None, build_message(Vec::new())).await;
        agent.expect_events(RUN, build_acceptance_events()).await;
        let expected = Usage { input: 75, cached: 30, output: 25, ..Usage::default() };
        agent.expect_events(RUN, [RuntimeEvent::Usage(expected), RuntimeEvent::Ended(Outcome::Completed.into())]).await;
    }
}

fn build_codex_item_script(method: &str, item: &Value) -> String {
    build_frame_script(&json!({"method": method, "params": {"threadId": "S", "turnId": "T", "item": item}}))
}

/// Starts a Codex that accepts a turn and then runs `script`.
async fn start_codex_turn(script: &str) -> TestRuntime {
    let message = build_message(Vec::new());
    let prelude = build_response_script(1, &json!({}))
        + READ_LINE
        // The account, the config, the models and the skills.
        + &(2..=5).map(|id| build_response_script(id, &json!({}))).collect::<String>()
        + &build_response_script(6, &json!({"thread": {"id": "S"}}))
        + &build_response_script(7, &json!({}))
        + &build_response_script(8, &json!({"turn": {"id": "T"}}))
        + &build_codex_item_script("item/started", &json!({"type": "userMessage", "clientId": message.id}));
    let settings = build_settings("codex", &["sh", "-c", &format!("{prelude} {script} {READ_LINE}")]);
    let mut agent = TestRuntime::start_agent("codex", settings, None);
    assert_matches!(agent.receive_input().await, Input::Runtime(RUN, RuntimeEvent::Ready(_)));
    agent.handle.send_effects(vec![Effect::StartTurn { run: RUN, message }]);
    agent.expect_events(RUN, build_acceptance_events()).await;
    agent
}

#[tokio::test]
async fn invalid_field_does_not_drop_its_message() {
    let item = json!({"type": "commandExecution", "id": 7, "command": "ls", "commandActions": 1, "status": {}});
    let turn = json!({"id": "T", "status": "failed", "error": {"message": "No", "codexErrorInfo": {"new": {}}}});
    let script = build_codex_item_script("item/started", &json!({"type": "new"}))
        + &build_codex_item_script("item/started", &item)
        + &build_codex_item_script("item/completed", &item)
        + &build_frame_script(
            &json!({"method": "turn/completed", "params": {"threadId": "S", "turnId": 1, "turn": turn}}),
        );
    let id = CallId("7".to_owned());
    let call = ToolCall {
        id: id.clone(),
        name: "shell".into(),
        kind: ToolKind::Shell,
        title: "ls".into(),
        input: "ls".into(),
    };
    let result = ToolResult { call: id, status: ToolStatus::Done, output: None, diffs: Vec::new() };
    let expected = [
        RuntimeEvent::Work(Work::ToolCalled(call)),
        RuntimeEvent::Work(Work::ToolEnded(result)),
        RuntimeEvent::Ended(RunResult::with_detail(Outcome::Error, "No")),
    ];
    start_codex_turn(&script).await.expect_events(RUN, expected).await;
}

#[tokio::test]
async fn codex_mcp_approval_is_answered_as_a_form() {
    let params = json!({"message": "Call it?", "_meta": {"codex_approval_kind": "mcp_tool_call", "tool_params": "x"}});
    let request = build_frame_script(&json!({"id": "R", "method": "mcpServer/elicitation/request", "params": params}));
    // The script exits with the response on stderr, which the runtime includes in its failure.
    let mut agent = start_codex_turn(&(request + r#"read -r line; echo "$line" >&2; exit 1;"#)).await;
    let Input::Runtime(RUN, RuntimeEvent::RequestOpened(request)) = agent.receive_input().await else {
        panic!("expected a request")
    };
    assert_matches!(&request.body, UserRequest::Permission(permission) if permission.detail == "Call it?\nx");
    let response = UserResponse::Permission(PermissionDecision::AllowForSession);
    agent.handle.send_effects(vec![Effect::Respond { request: request.id, response }]);
    let failure = agent.receive_failure().await;
    assert!(failure.ends_with(r#"{"id":"R","result":{"action":"accept","content":{}},"jsonrpc":"2.0"}"#), "{failure}");
}

/// No release on PyPI has this form of request yet, so the script follows the contract in Hermes's repository.
#[tokio::test]
async fn hermes_prompt_that_is_a_request_gets_a_response() {
    let build_answers = |answer: &str| UserResponse::Answers(vec![vec![answer.to_owned()]]);
    let questions = json!({"questions": [{"qid": "q", "question": "Which?", "choices": ["A"]}]});
    let allow = UserResponse::Permission(PermissionDecision::Allow);
    for (method, params, response, expected) in [
        ("approval", json!({"command": "ls"}), allow, r#"{"choice":"once"}"#),
        ("clarify", questions, build_answers("A"), r#"{"answers":{"q":"A"}}"#),
        ("sudo", json!({"session_id": "S"}), build_answers("hunter2"), r#"{"value":"hunter2"}"#),
    ] {
        let script = READ_LINE.to_owned()
            + &build_response_script(2, &json!({"session_id": "S", "stored_session_id": "S"}))
            + &build_response_script(3, &json!({}))
            + READ_LINE
            + &build_frame_script(&json!({"method": "event", "params": {"session_id": "S", "type": "message.start"}}))
            + &build_frame_script(&json!({"id": "R", "method": method, "params": params}))
            + r#"read -r line; echo "$line" >&2; exit 1"#;
        let mut agent = TestRuntime::start_agent("hermes", build_settings("hermes", &["sh", "-c", &script]), None);
        assert_matches!(agent.receive_input().await, Input::Runtime(RUN, RuntimeEvent::Ready(_)));
        agent.handle.send_effects(vec![Effect::StartTurn { run: RUN, message: build_message(Vec::new()) }]);
        agent.expect_events(RUN, build_acceptance_events()).await;
        let Input::Runtime(RUN, RuntimeEvent::RequestOpened(request)) = agent.receive_input().await else {
            panic!("expected a request")
        };
        agent.handle.send_effects(vec![Effect::Respond { request: request.id, response }]);
        let failure = agent.receive_failure().await;
        assert!(failure.contains(&format!(r#"{{"id":"R","result":{expected}"#)), "{failure}");
    }
}

#[tokio::test]
async fn thinking_that_is_streamed_and_then_repeated_whole_is_emitted_once() {
    let build_block = |text: &str| json!({"type": "text", "text": text});
    let script = build_handshake_script(2)
        + &build_response_script(3, &json!({}))
        + &build_update_script(
            &json!({"sessionUpdate": "agent_thought_chunk", "messageId": "M", "content": build_block("One")}),
        )
        + &build_update_script(
            &json!({"sessionUpdate": "agent_thought", "messageId": "M", "content": [build_block("One, two")]}),
        );
    let mut agent = TestRuntime::start_turn(&script, None, build_message(Vec::new())).await;
    agent.expect_events(RUN, build_acceptance_events()).await;
    agent.expect_events(RUN, ["One", ", two"].map(|text| RuntimeEvent::Work(Work::Thinking(text.to_owned())))).await;
}

#[tokio::test]
async fn invalid_update_is_reported_and_a_truncated_message_ends_the_runtime() {
    let script = build_handshake_script(2)
        + &build_response_script(3, &json!({}))
        + &build_update_script(&json!({"sessionUpdate": "agent_message_chunk", "content": 1}))
        + r#"echo '{"method": "session/upd'; exec sleep 600;"#;
    let mut agent = TestRuntime::start_turn(&script, None, build_message(Vec::new())).await;
    agent.expect_events(RUN, build_acceptance_events()).await;
    assert_matches!(
        agent.receive_input().await,
        Input::Runtime(RUN, RuntimeEvent::Work(Work::Notice(notice))) if notice.text.contains("invalid `agent_message_chunk`")
    );
    assert!(agent.receive_failure().await.contains("it sent a message that is not valid JSON"));
}
