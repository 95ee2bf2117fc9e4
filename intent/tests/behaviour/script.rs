//! Runs a script through `decide` and `apply`. The clock advances one second per input.
//!
//! | Line | Meaning |
//! |---|---|
//! | `steer S` | A command. A message is named by its first text. `@1` names run 1; otherwise it is the latest. |
//! | `agent places S` | A runtime event. |
//! | `... => steer S` | The effects of that input must be these, or its error must be this one. |
//! | `= user A; text Hi \| running` | The whole session must now read like this. |
//! | `strip = ...` | The named view must read like this. |

use std::hash::{DefaultHasher, Hash, Hasher};

use intent::*;
use uuid::Uuid;

use crate::transcript;

#[derive(Default)]
pub struct ScriptSession {
    pub state: SessionState,
    pub timeline: Timeline,
    pub journal: Vec<EventEnvelope>,
    pub names: Vec<String>,
    results: Vec<(Command, CommandResult)>,
    clock: u64,
}

pub fn run_script(script: &str) -> ScriptSession {
    let mut session = ScriptSession::default();
    session.execute_script(script);
    session
}

pub fn derive_uuid(name: &str) -> Uuid {
    let mut hash = DefaultHasher::new();
    name.hash(&mut hash);
    Uuid::from_u64_pair(0, hash.finish())
}

pub fn derive_message_id(name: &str) -> MessageId {
    MessageId(derive_uuid(name))
}

pub fn build_command(name: &str, action: Action) -> Command {
    Command { id: CommandId(derive_uuid(name)), action }
}

impl ScriptSession {
    pub fn execute_script(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (input, expected) =
                line.split_once("=>").map_or((line, None), |(input, then)| (input, Some(then.trim())));
            if let Some((view, expected)) = input.split_once('=') {
                assert_eq!(transcript::format_view(self, view.trim()), expected.trim(), "at `{line}`");
                continue;
            }
            let decision = self.execute_line(input.trim());
            match (decision.result, expected) {
                (Some(Err(error)), _) => assert_eq!(Some(&*format!("{error:?}")), expected, "at `{line}`"),
                (_, Some(expected)) => assert_eq!(transcript::format_effects(self, &decision), expected, "at `{line}`"),
                (_, None) => {}
            }
        }
    }

    pub fn submit_input(&mut self, input: Input) -> Decision {
        self.clock += 1000;
        let mut context =
            DecisionContext::new(Timestamp(self.clock), RunId(derive_uuid(&format!("run {}", self.clock))));
        for envelope in &self.journal {
            if let intent::Event::ProjectGrantAdded(grant) = &envelope.event {
                context.project_grants.push(grant.clone());
            }
        }
        if let Input::Command(command) = &input {
            context.previous_result =
                self.results.iter().find(|(old, _)| old.id == command.id).map(|(_, answer)| *answer);
            context.run_exists = self.timeline.turns.iter().any(|turn| Some(turn.run) == command.action.get_run_id());
        }
        let decision = decide(&self.state, input.clone(), &context);
        for envelope in &decision.events {
            self.state.apply(envelope);
            self.timeline.apply(envelope);
            self.journal.push(envelope.clone());
        }
        if let (Input::Command(command), Some(answer)) = (input, decision.result) {
            self.results.push((command, answer));
        }
        decision
    }

    fn execute_line(&mut self, line: &str) -> Decision {
        let (line, number) =
            line.split_once(" @").map_or((line, None), |(line, run)| (line, run.parse::<usize>().ok()));
        let turn = self.timeline.turns.get(number.unwrap_or(self.timeline.turns.len()).wrapping_sub(1));
        let run = turn.map_or(RunId(Uuid::nil()), |turn| turn.run);
        let words: Vec<&str> = line.split(' ').collect();
        self.names.extend(words.iter().map(|word| (*word).to_owned()));
        let input = match words[..] {
            ["run", name, ref kind @ ..] => {
                self.execute_line(&format!("send {name}"));
                return self.execute_line(format!("agent starts {}", kind.join(" ")).trim());
            }
            ["agent", "starts", "a", "turn"] => Input::Runtime(self.generate_run_id(), RuntimeEvent::AgentTurnStarted),
            ["agent", "spawns", name] => {
                let subagent = Subagent { parent: run, call: None, name: name.to_owned() };
                Input::Runtime(self.generate_run_id(), RuntimeEvent::SubagentStarted(subagent))
            }
            ["agent", "offers", ref offer @ ..] => {
                Input::Session(SessionUpdate::Agent(extend_agent_info(&self.state.agent, offer).into()))
            }
            ["agent", "enters", mode] => Input::Session(SessionUpdate::Mode(parse_enum(mode))),
            ["agent", "starts", ref kind @ ..] => {
                if kind == ["with", "every", "feature"] {
                    self.execute_line("agent offers modes plan ask auto full");
                }
                self.submit_input(Input::Runtime(run, RuntimeEvent::Ready(parse_capabilities(kind))));
                Input::Runtime(run, RuntimeEvent::Accepted)
            }
            ["agent", "answers", text] => {
                self.submit_input(Input::Runtime(run, RuntimeEvent::Work(Work::Text(text.to_owned()))));
                Input::Runtime(run, RuntimeEvent::Ended(Outcome::Completed.into()))
            }
            ["agent", "cannot", "start"] => Input::RuntimeRefused("It is not logged in.".to_owned()),
            ["agent", "dies"] => Input::RuntimeDied("It crashed.".to_owned()),
            ["agent", ref report @ ..] => Input::Runtime(run, self.parse_runtime_event(report)),
            ["server", "restarts"] => Input::ServerRestarted,
            ["stop", "times", "out"] => Input::StopTimedOut(run),
            ["repeat"] => Input::Command(self.results.last().unwrap().0.clone()),
            ["send" | "queue" | "steer" | "ask" | "retry", name, ..] => {
                Input::Command(build_command(name, parse_action(&words, run)))
            }
            _ => {
                Input::Command(build_command(&self.clock.to_string(), self.resolve_edit_id(parse_action(&words, run))))
            }
        };
        self.submit_input(input)
    }

    fn generate_run_id(&self) -> RunId {
        RunId(derive_uuid(&format!("runtime run {}", self.clock)))
    }

    /// Fills in the id of the latest edit that was started on the message.
    fn resolve_edit_id(&self, action: Action) -> Action {
        let find_edit_id = |id: Uuid| {
            let begin = Action::BeginEdit { message: MessageId(id), base: None };
            self.results.iter().rfind(|(command, answer)| command.action == begin && answer.is_ok()).unwrap().0.id
        };
        match action {
            Action::SaveEdit { message, content, .. } => {
                Action::SaveEdit { message, edit: find_edit_id(message.0), content }
            }
            Action::CancelEdit { edit } => Action::CancelEdit { edit: find_edit_id(edit.0) },
            action => action,
        }
    }

    fn parse_runtime_event(&self, words: &[&str]) -> RuntimeEvent {
        let build_call_id = |name: &str| CallId(name.to_owned());
        match *words {
            ["is", "ready", ref kind @ ..] => RuntimeEvent::Ready(parse_capabilities(kind)),
            ["accepts"] => RuntimeEvent::Accepted,
            ["says", ref text @ ..] => RuntimeEvent::Work(Work::Text(text.join(" ").replace('_', " "))),
            ["thinks", ref text @ ..] => RuntimeEvent::Work(Work::Thinking(text.join(" "))),
            ["message", end] => RuntimeEvent::Work(Work::MessageEnded(parse_enum(end))),
            ["calls", id, ref title @ ..] => {
                let (name, title) = ("shell".to_owned(), [&[id], title].concat().join(" "));
                RuntimeEvent::Work(Work::ToolCalled(ToolCall {
                    id: build_call_id(id),
                    name,
                    kind: ToolKind::Shell,
                    title,
                    input: String::new(),
                }))
            }
            ["prints", id, text] => {
                RuntimeEvent::Work(Work::ToolOutput { call: build_call_id(id), text: text.to_owned() })
            }
            ["finishes", id, ref output @ ..] => {
                let output = output.first().map(|output| (*output).to_owned());
                RuntimeEvent::Work(Work::ToolEnded(ToolResult {
                    call: build_call_id(id),
                    status: ToolStatus::Done,
                    output,
                    diffs: Vec::new(),
                }))
            }
            ["plans", step] => {
                RuntimeEvent::Work(Work::Plan(vec![PlanStep { text: step.to_owned(), progress: Progress::Active }]))
            }
            ["notes", ref text @ ..] => RuntimeEvent::Work(Work::new_notice(NoticeKind::Info, text.join(" "))),
            ["bookmarks", mark] => RuntimeEvent::ResumeToken(mark.to_owned()),
            ["receives", name] => RuntimeEvent::SteerDelivered(derive_message_id(name)),
            ["places", name] => RuntimeEvent::SteerPlaced(derive_message_id(name)),
            ["doubts", name] => RuntimeEvent::SteerRejected(derive_message_id(name), Reason::MayHaveArrived),
            ["returns", name] => {
                RuntimeEvent::ResponseUnused { message: derive_message_id(name), text: name.to_owned() }
            }
            ["refuses", name] => RuntimeEvent::SteerRejected(derive_message_id(name), Reason::Refused("no".to_owned())),
            ["drops", name] => RuntimeEvent::SteerRejected(derive_message_id(name), Reason::NotTaken),
            ["keeps", "steers", "back"] => RuntimeEvent::DeferSteers("a tool".to_owned()),
            ["allows", "steers"] => RuntimeEvent::AllowSteers,
            ["asks", name] => open_request(name, build_permission(name, GrantOffer::RuntimeManaged(name.to_owned()))),
            ["asks", "to", "run", name] => {
                open_request(name, build_permission(name, GrantOffer::Session(Grant::Command(name.to_owned()))))
            }
            ["asks", "to", "run", name, "with", ref arguments @ ..] => {
                let offer = ScriptOffer {
                    commands: format!("{name} {}", arguments.join(" ")).split("; ").map(str::to_owned).collect(),
                    leaves_sandbox: false,
                    grants: vec![Grant::CommandPrefix(name.to_owned())],
                    label: String::new(),
                };
                open_request(name, build_permission(name, GrantOffer::Script(offer)))
            }
            ["asks", "to", "write", name] => {
                open_request(name, build_permission(name, GrantOffer::Session(Grant::FileWrite(name.to_owned()))))
            }
            ["questions", name] | ["questions", name, "secretly"] => {
                let is_secret = words.ends_with(&["secretly"]);
                let question =
                    Question { text: name.to_owned(), choices: Vec::new(), allows_multiple: false, is_secret };
                open_request(name, UserRequest::Questions(vec![question]))
            }
            ["proposes", name] => open_request(name, UserRequest::Plan(name.to_owned())),
            ["withdraws", name] => RuntimeEvent::RequestWithdrawn(RequestId(derive_uuid(name))),
            ["backgrounds", name] => RuntimeEvent::JobStarted(Job {
                id: JobId(derive_uuid(name)),
                call: build_call_id(name),
                title: name.to_owned(),
            }),
            ["reports", "job", name, status, ref output @ ..] => {
                let output = output.first().map(|output| (*output).to_owned());
                let call = build_call_id(name);
                RuntimeEvent::BackgroundCallEnded(ToolResult {
                    call,
                    status: parse_enum(status),
                    output,
                    diffs: Vec::new(),
                })
            }
            ["detaches", id, output] => RuntimeEvent::Work(Work::ToolEnded(ToolResult {
                call: build_call_id(id),
                status: ToolStatus::Backgrounded,
                output: Some(output.to_owned()),
                diffs: Vec::new(),
            })),
            ["reaps", name] => RuntimeEvent::JobEnded(JobId(derive_uuid(name))),
            ["ends", "unconfirmed"] => RuntimeEvent::EndedUnconfirmed(Outcome::Error.into()),
            ["ends", outcome] => RuntimeEvent::Ended(parse_enum::<Outcome>(outcome).into()),
            ["makes", "a", "turn", "of", name] => RuntimeEvent::Continued {
                result: Outcome::Completed.into(),
                steer: derive_message_id(name),
                run: RunId(derive_uuid(&format!("run of {name}"))),
            },
            _ => panic!("no such runtime event: {words:?}"),
        }
    }
}

fn parse_action(words: &[&str], run: RunId) -> Action {
    let build_approve_action = |name, allow, remember| Action::Approve {
        request: RequestId(derive_uuid(name)),
        allow,
        remember,
        scope: GrantScope::Session,
    };
    // `send B "A"` is a second message with the first one's text.
    let build_content = || Content::from_text(words[words.len() - 1].trim_matches('"'));
    match *words {
        ["send", ..] => Action::Send(build_content()),
        ["queue", ..] => Action::Queue(build_content()),
        ["steer", ..] => Action::Steer { run, content: build_content() },
        ["promote", name] => Action::Promote { message: derive_message_id(name), run },
        ["stop"] => Action::Stop { run },
        ["stop", "and", "send", name] => Action::StopAndSend { message: derive_message_id(name), run },
        ["restart", "the", "agent"] => Action::RestartRuntime { run },
        ["pause"] => Action::Pause,
        ["resume"] => Action::Resume,
        ["move", name, "last"] => Action::Move { message: derive_message_id(name), before: None },
        ["move", name, "before", other] => {
            Action::Move { message: derive_message_id(name), before: Some(derive_message_id(other)) }
        }
        ["combine", ref names @ ..] => {
            Action::Combine { messages: names.iter().map(|name| derive_message_id(name)).collect() }
        }
        ["delete", name] => Action::Delete { message: derive_message_id(name) },
        ["split", name] => Action::Split { message: derive_message_id(name) },
        ["restore", name] => Action::Restore { message: derive_message_id(name) },
        ["requeue", name] => Action::Requeue { message: derive_message_id(name) },
        ["edit", name] => Action::BeginEdit { message: derive_message_id(name), base: None },
        ["save", name, "as", _] => Action::SaveEdit {
            message: derive_message_id(name),
            edit: CommandId(derive_uuid(name)),
            content: build_content(),
        },
        ["cancel", "editing", name] => Action::CancelEdit { edit: CommandId(derive_uuid(name)) },
        ["allow", name] => build_approve_action(name, true, false),
        ["always", "allow", name] => build_approve_action(name, true, true),
        ["allow", name, "in", "project"] => Action::Approve {
            request: RequestId(derive_uuid(name)),
            allow: true,
            remember: true,
            scope: GrantScope::Project,
        },
        ["revoke", name] => Action::RevokeGrant(Grant::CommandPrefix(name.to_owned())),
        ["deny", name] => build_approve_action(name, false, false),
        ["retry", ..] => Action::Retry { run, content: build_content() },
        ["ask", ..] => Action::AskSideQuestion(build_content()),
        ["answer", name, ref answers @ ..] => Action::AnswerQuestions {
            request: RequestId(derive_uuid(name)),
            answers: answers.iter().map(|answer| vec![answer.to_string()]).collect(),
            secret_indices: Vec::new(),
        },
        ["accept", name] => Action::ReviewPlan { request: RequestId(derive_uuid(name)), review: PlanReview::Accept },
        ["revise", name, feedback] => Action::ReviewPlan {
            request: RequestId(derive_uuid(name)),
            review: PlanReview::Feedback(feedback.to_owned()),
        },
        ["set", "mode", mode] => Action::SetMode { mode: parse_enum(mode) },
        ["set", option, value] => Action::SetOption { option: option.to_owned(), value: value.to_owned() },
        ["end", "job", name] => Action::EndJob { job: JobId(derive_uuid(name)) },
        _ => panic!("no such command: {words:?}"),
    }
}

/// A label is its value in upper case.
fn extend_agent_info(current: &AgentInfo, offer: &[&str]) -> AgentInfo {
    let mut agent = current.clone();
    let (&id, values) = offer.split_first().unwrap();
    let names = values.iter().map(|name| name.to_string());
    match id {
        "modes" => {
            agent.modes = names.map(|name| AgentMode { mode: parse_enum(&name), label: name.to_uppercase() }).collect()
        }
        "commands" => {
            agent.commands =
                names.map(|name| SlashCommand { name, description: String::new(), hint: String::new() }).collect()
        }
        _ => {
            let choices = names.map(|value| OptionChoice { label: value.to_uppercase(), value }).collect();
            agent.options = vec![AgentOption { id: id.into(), label: id.into(), value: values[0].into(), choices }];
        }
    }
    agent
}

fn parse_capabilities(kind: &[&str]) -> Capabilities {
    let (steering, evidence) = match kind.join(" ").as_str() {
        "" => (Steering::Immediate, Evidence::Placement),
        "with every feature" => return Capabilities { side_questions: true, ..parse_capabilities(&[]) },
        "steering between steps" => (Steering::AtNextStep, Evidence::Placement),
        "with errors as text" => (Steering::AtNextStep, Evidence::PlacementWithErrorsAsText),
        "without evidence" => (Steering::AtNextStep, Evidence::Nothing),
        "with lingering steers" => (Steering::AtNextStep, Evidence::NothingAndMayLinger),
        "without steering" => (Steering::Unsupported("it has no way to".to_owned()), Evidence::Nothing),
        other => panic!("no such runtime: {other}"),
    };
    Capabilities::new(steering, evidence)
}

pub fn parse_enum<T: serde::de::DeserializeOwned>(name: &str) -> T {
    serde_json::from_value(name.into()).unwrap()
}

fn open_request(name: &str, body: UserRequest) -> RuntimeEvent {
    RuntimeEvent::RequestOpened(OpenRequest { id: RequestId(derive_uuid(name)), body })
}

/// A request belongs to the call that has its name.
fn build_permission(title: &str, grant: GrantOffer) -> UserRequest {
    let confined = matches!(grant, GrantOffer::Session(Grant::FileWrite(_)));
    UserRequest::Permission(PermissionRequest {
        call: Some(CallId(title.to_owned())),
        title: title.to_owned(),
        detail: String::new(),
        diffs: Vec::new(),
        confined,
        grant,
    })
}
