//! The states that the gallery shows. A script produces each one, so every state is reachable under the real rules.

use client::ConnectionStatus;
use intent::{
    Action, Content, Evidence, Input, Job, JobId, MessageEnd, NoticeKind, Outcome, PlanStep, Progress, RunResult,
    RuntimeEvent, Steering, ToolKind, ToolStatus, Work,
};

use super::{
    agent_scenes::{AGENT_CONTROLS, BACKGROUND_WORK, REQUESTS},
    fake_session::FakeSession,
    fixtures::{GUIDANCE, MARKDOWN, PROMPT, build_sample_diff},
    scene::{ClientState, Scene, define_scene},
};

pub struct Group {
    pub title: &'static str,
    pub scenes: &'static [Scene],
}

const fn define_running_scene(slug: &'static str, title: &'static str, client_state: ClientState) -> Scene {
    Scene { slug, title, script: |session| session.start_sample_run().queue_two_messages(), client_state }
}

/// Returns the first scene if `slug` is unknown.
pub fn find_scene(slug: &str) -> &'static Scene {
    GROUPS.iter().flat_map(|group| group.scenes).find(|scene| scene.slug == slug).unwrap_or(&WHOLE_RUNS[0])
}

pub static GROUPS: [Group; 9] = [
    Group { title: "Whole runs", scenes: &WHOLE_RUNS },
    Group { title: "Strip", scenes: &STRIP },
    Group { title: "Composer", scenes: &COMPOSER },
    Group { title: "Agent controls", scenes: &AGENT_CONTROLS },
    Group { title: "Receipts", scenes: &RECEIPTS },
    Group { title: "Worklog", scenes: &WORKLOG },
    Group { title: "Questions and plans", scenes: &REQUESTS },
    Group { title: "Background work", scenes: &BACKGROUND_WORK },
    Group { title: "Outcomes", scenes: &OUTCOMES },
];

static WHOLE_RUNS: [Scene; 2] = [
    define_scene("steered", "A steered run with a queue", |session| session.start_steered_run().queue_two_messages()),
    define_scene("whole-session", "Queue, steer, stop and send", |session| {
        session
            .start_steered_run()
            .queue_two_messages()
            .queue_message("Open a pull request")
            .complete_run()
            .execute_effects()
            .stream_text("Running all 212 tests.");
        session
            .apply_action(Action::StopAndSend { message: session.get_first_queued_id(), run: session.get_run_id() })
            .execute_effects();
        session.stream_text("Adding an entry under *Fixed*").request_stop().execute_effects()
    }),
];

static STRIP: [Scene; 14] = [
    define_scene("one", "One message", |session| session.start_sample_run().queue_message("Then run the whole suite")),
    define_scene("three", "Three messages", |session| {
        session.start_sample_run().queue_two_messages().queue_message("Open a pull request")
    }),
    define_scene("many", "Many messages", |session| {
        (1..=30).fold(session.start_sample_run(), |session, n| session.queue_message(&format!("Port module {n}")))
    }),
    define_scene("long", "Very long text", |session| {
        session
            .start_sample_run()
            .queue_message(&"Explain every change that you made, file by file. ".repeat(60))
            .queue_message(&"x".repeat(400))
    }),
    define_scene("scripts", "Right-to-left and emoji", |session| {
        session
            .send_message("أصلح اختبار تسجيل الدخول")
            .stream_text("سأبدأ بقراءة الاختبار.")
            .queue_message("ואז הרץ את כל הבדיקות")
            .queue_message("🎉 Ship it 🚀 日本語もどうぞ")
    }),
    define_scene("attachments", "Attachments", |session| {
        let (sent, queued) =
            (session.build_content_with_files("Why does this fail?"), session.build_content_with_files(""));
        session
            .apply_action(Action::Send(sent))
            .execute_effects()
            .stream_text("The log shows a port in use.")
            .apply_action(Action::Queue(queued))
    }),
    define_scene("edited-elsewhere", "Edited on another device", begin_edit),
    define_scene("sending", "Sending the next turn", |session| {
        session.start_sample_run().queue_two_messages().complete_run()
    }),
    define_scene("held-paused", "Held: paused", |session| {
        session.start_sample_run().queue_two_messages().apply_action(Action::Pause)
    }),
    define_scene("held-stopped", "Held: stopped", |session| {
        session.start_sample_run().queue_two_messages().request_stop().execute_effects()
    }),
    define_scene("held-failed", "Held: the run failed", |session| {
        session.start_sample_run().queue_two_messages().end_run(build_rate_limit_result())
    }),
    define_scene("held-restarted", "Held: the server restarted", |session| {
        session.start_sample_run().queue_two_messages().apply_input(Input::ServerRestarted)
    }),
    define_scene("late-steer", "A steer that was not taken", |session| {
        session.start_sample_run().send_steer(GUIDANCE).deliver_steers().apply_action(Action::Pause).complete_run()
    }),
    define_scene("returned", "Returned", |session| {
        session.start_sample_run().send_steer(GUIDANCE).deliver_steers().request_stop().execute_effects()
    }),
];

static COMPOSER: [Scene; 11] = [
    define_scene("empty", "Empty", |session| session),
    Scene { client_state: ClientState::Typed(PROMPT), ..define_scene("typed", "Idle, with text", |session| session) },
    define_scene("starting", "Starting", |session| session.apply_action(Action::Send(Content::from_text(PROMPT)))),
    define_running_scene("busy", "Busy, with text", ClientState::Typed(GUIDANCE)),
    Scene { client_state: ClientState::Editing, ..define_scene("editing", "Editing", begin_edit) },
    define_scene("stopping", "Stopping", |session| session.start_sample_run().queue_two_messages().request_stop()),
    Scene {
        client_state: ClientState::Typed(GUIDANCE),
        ..define_scene("cannot-steer", "An agent that cannot be steered", |session| {
            session.capabilities.steering = Steering::Unsupported("its protocol has no way to do so".to_owned());
            session.start_sample_run().send_steer("Check the fixture too")
        })
    },
    define_running_scene("refused", "Refused", ClientState::Rejected),
    define_running_scene(
        "overdue",
        "Unsent for five minutes",
        ClientState::Unsent { status: ConnectionStatus::Online, overdue: true },
    ),
    define_running_scene(
        "no-socket",
        "A proxy refuses the socket",
        ClientState::Unsent { status: ConnectionStatus::SocketRefused, overdue: false },
    ),
    define_running_scene(
        "logged-out",
        "Logged out",
        ClientState::Unsent { status: ConnectionStatus::LoggedOut, overdue: false },
    ),
];

static RECEIPTS: [Scene; 6] = [
    define_running_scene(
        "not-sent",
        "Not sent yet",
        ClientState::Unsent { status: ConnectionStatus::Reconnecting, overdue: false },
    ),
    define_scene("steer-sending", "Sending, behind an approval", |session| {
        session
            .start_sample_run()
            .request_permission("Run this command?", "cargo test login", Vec::new())
            .send_steer(GUIDANCE)
    }),
    define_scene("delivered", "Delivered", |session| session.start_sample_run().send_steer(GUIDANCE).deliver_steers()),
    define_scene("placed", "Delivered and placed", |session| {
        session.start_sample_run().send_steer(GUIDANCE).execute_effects()
    }),
    define_scene("applied", "Applied", |session| session.start_steered_run()),
    define_scene("unconfirmed", "Delivered, not confirmed", |session| {
        session.capabilities.evidence = Evidence::NothingAndMayLinger;
        session.start_sample_run().send_steer(GUIDANCE).deliver_steers().request_stop().execute_effects()
    }),
];

static WORKLOG: [Scene; 5] = [
    define_scene("tools", "Tools", |session| {
        session.send_message(PROMPT).run_tool(
            ToolKind::Search,
            "grep",
            "TcpListener::bind",
            ToolStatus::Done,
            "tests/fixture.rs:4",
        );
        session.run_tool(ToolKind::Shell, "shell", "cargo test login", ToolStatus::Failed, "Address already in use");
        session.run_tool(ToolKind::Other, "issues.close", "Flaky login", ToolStatus::Denied, "");
        session.run_tool(
            ToolKind::Read,
            "read_file",
            "src/login.rs",
            ToolStatus::Skipped,
            "Skipped because of a steer.",
        );
        let id = JobId(session.generate_id());
        let title = "cargo test --workspace".to_owned();
        let call = session.start_tool(ToolKind::Shell, "shell", &title);
        session.report_event(RuntimeEvent::JobStarted(Job { id, call: call.clone(), title }));
        session.end_tool(call, ToolStatus::Backgrounded, "Compiling", Vec::new()).start_tool(
            ToolKind::Read,
            "read_file",
            "Cargo.toml",
        );
        session
    }),
    define_scene("approval", "An approval with a diff", |session| {
        session.start_sample_run().request_permission("Change this file?", "", vec![build_sample_diff()])
    }),
    define_scene("plan", "A plan", |session| {
        let steps =
            [("Reproduce it", Progress::Done), ("Find the cause", Progress::Active), ("Fix it", Progress::Pending)];
        session
            .send_message(PROMPT)
            .report_work(Work::Plan(steps.map(|(text, progress)| PlanStep { text: text.to_owned(), progress }).into()))
    }),
    define_scene("notices", "Notices, and dropped text", |session| {
        session.start_sample_run().report_work(Work::MessageEnded(MessageEnd::Dropped));
        session.report_work(Work::new_notice(NoticeKind::Retry, "The provider is overloaded. Trying again in 2 s."));
        session.report_work(Work::new_notice(NoticeKind::Compaction, "Earlier work was summarised to make room."))
    }),
    define_scene("markdown", "Markdown", |session| {
        session.send_message("What did you change?").stream_text(MARKDOWN).end_run(Outcome::Completed.into())
    }),
];

static OUTCOMES: [Scene; 7] = [
    define_scene("completed", "Completed", |session| session.start_steered_run().complete_run()),
    define_scene("stopped", "Stopped", |session| session.start_sample_run().request_stop().execute_effects()),
    define_scene("died", "Ended unexpectedly", |session| {
        session
            .start_sample_run()
            .send_steer(GUIDANCE)
            .apply_input(Input::RuntimeDied("The agent's process was killed.".to_owned()))
    }),
    define_scene("step-limit", "Step limit", |session| {
        session.start_sample_run().end_run(RunResult::with_detail(Outcome::StepLimit, "The agent took 200 steps."))
    }),
    define_scene("out-of-context", "Out of context", |session| {
        session.start_sample_run().end_run(Outcome::ContextExhausted.into())
    }),
    define_scene("no-answer", "No answer", |session| session.send_message(PROMPT).end_run(Outcome::NoResponse.into())),
    define_scene("failed", "Failed", |session| session.start_sample_run().end_run(build_rate_limit_result())),
];

fn begin_edit(session: &mut FakeSession) -> &mut FakeSession {
    let message = session.start_sample_run().queue_two_messages().get_first_queued_id();
    session.apply_action(Action::BeginEdit { message, base: None })
}

fn build_rate_limit_result() -> RunResult {
    RunResult::with_detail(Outcome::Error, "The provider answered 429: too many requests.")
}
