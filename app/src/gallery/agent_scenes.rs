//! The scenes for what an outside agent does beyond a plain turn.

use intent::{
    Action, AgentInfo, AgentMode, AgentOption, Choice, Input, Mode, OptionChoice, Outcome, PlanReview, Question, RunId,
    RuntimeEvent, SessionUpdate, SlashCommand, ToolKind, ToolStatus, UsageLimit, UserRequest,
};

use super::{
    fake_session::{FakeSession, START_TIME},
    fixtures::{MARKDOWN, PROMPT, build_sample_diff},
    scene::{ClientState, Scene, define_scene},
};

pub static REQUESTS: [Scene; 7] = [
    define_scene("questions", "Questions", ask_questions),
    define_scene("secret", "A secret answer", |session| {
        let question = Question { is_secret: true, ..build_question("The password for sudo?", &[]) };
        session.send_message(PROMPT).open_request(UserRequest::Questions(vec![question]))
    }),
    define_scene("proposed-plan", "A proposed plan", propose_plan),
    define_scene("two-requests", "Questions and an approval", |session| {
        ask_questions(session).queue_two_messages().request_permission("Run this command?", "cargo test", Vec::new())
    }),
    define_scene("prefix", "A command prefix", |session| {
        session.send_message(PROMPT).request_prefix("Run this command?", "cargo test")
    }),
    define_scene("blocked", "Blocked by the sandbox", |session| {
        session
            .send_message(PROMPT)
            .run_tool(
                ToolKind::Shell,
                "shell",
                "git push",
                ToolStatus::Blocked,
                "[The sandbox blocked network access.]",
            )
            .request_prefix("The sandbox blocked network access. Run this command again outside it?", "npm install")
    }),
    define_scene("answered", "Answered", |session| {
        let request = ask_questions(session).get_first_request_id();
        let answers = vec![vec!["A free port".to_owned()], Vec::new()];
        session.apply_action(Action::AnswerQuestions { request, answers, secret_indices: Vec::new() });
        let request = session.open_request(UserRequest::Plan(MARKDOWN.to_owned())).get_first_request_id();
        session.apply_action(Action::ReviewPlan { request, review: PlanReview::Accept })
    }),
];

pub static BACKGROUND_WORK: [Scene; 4] = [
    define_scene("subagents", "Subagents", start_subagents),
    define_scene("subagent-approval", "A subagent's request", |session| {
        session.send_message(PROMPT).run_subagent("Fix the fixture", |session| {
            session.request_permission("Change this file?", "", vec![build_sample_diff()])
        })
    }),
    define_scene("subagent-detached", "A subagent outlives its run", |session| {
        start_subagents(session).stream_text("I will report back.").end_run(Outcome::Completed.into())
    }),
    define_scene("agent-turn", "A turn that the agent started", |session| {
        let run = RunId(session.start_sample_run().complete_run().generate_id());
        session.apply_input(Input::Runtime(run, RuntimeEvent::AgentTurnStarted)).stream_text("The suite has passed.")
    }),
];

pub static AGENT_CONTROLS: [Scene; 4] = [
    define_scene("options", "Mode, model and effort", declare_agent),
    Scene {
        client_state: ClientState::Typed("/review"),
        ..define_scene("command", "A command during a run", declare_agent)
    },
    define_scene("usage-limit", "A usage limit", |session| {
        let limit = UsageLimit { label: "5-hour limit".to_owned(), used_percent: 92, resets_at: Some(START_TIME) };
        declare_agent(session).apply_input(Input::Session(SessionUpdate::UsageLimits(vec![limit])))
    }),
    Scene {
        client_state: ClientState::Terminal,
        ..define_scene("terminal", "From and to a terminal", |session| session)
    },
];

fn declare_agent(session: &mut FakeSession) -> &mut FakeSession {
    let mut agent = AgentInfo::default();
    for (mode, label) in [(Mode::Plan, "Plan"), (Mode::Ask, "Ask"), (Mode::Auto, "Accept edits")] {
        agent.modes.push(AgentMode { mode, label: label.to_owned() });
    }
    for (label, values) in [("Model", ["Large", "Small"]), ("Effort", ["High", "Low"])] {
        let choices = values.map(|value| OptionChoice { value: value.into(), label: value.into() }).into();
        agent.options.push(AgentOption { id: label.into(), label: label.into(), value: values[0].into(), choices });
    }
    for (name, description) in [("compact", "Summarize the conversation"), ("review", "Review the changes")] {
        agent.commands.push(SlashCommand { name: name.into(), description: description.into(), hint: String::new() });
    }
    session.apply_input(Input::Session(SessionUpdate::Agent(agent.into()))).start_sample_run()
}

fn build_question(text: &str, choices: &[(&str, &str)]) -> Question {
    let build_choice =
        |&(label, description): &(&str, &str)| Choice { label: label.to_owned(), description: description.to_owned() };
    Question {
        text: text.to_owned(),
        choices: choices.iter().map(build_choice).collect(),
        allows_multiple: false,
        is_secret: false,
    }
}

fn ask_questions(session: &mut FakeSession) -> &mut FakeSession {
    let fixes = [("A free port", "Each test asks the system for one."), ("A lock", "The tests run one at a time.")];
    let suites = build_question("Which suites should change?", &[("login", ""), ("signup", "")]);
    let questions = vec![build_question("How should I fix it?", &fixes), Question { allows_multiple: true, ..suites }];
    session.send_message(PROMPT).open_request(UserRequest::Questions(questions))
}

fn propose_plan(session: &mut FakeSession) -> &mut FakeSession {
    session.send_message(PROMPT).open_request(UserRequest::Plan(MARKDOWN.to_owned()))
}

fn start_subagents(session: &mut FakeSession) -> &mut FakeSession {
    session
        .send_message(PROMPT)
        .run_subagent("Find the port", |session| session.stream_text("It is 8080.").end_run(Outcome::Completed.into()))
        .run_subagent("Check the other suites", |session| session.stream_text("The signup suite also"))
}
