//! A runtime that keeps the contract of `RuntimeEvent`, and otherwise behaves at random.

use std::{collections::VecDeque, mem};

use fastrand::Rng;
use intent::*;

use crate::{
    ground_truth::{GroundTruth, Item},
    random::generate_uuid,
};

const MAX_BACKGROUND_RUNS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentKind {
    SteersImmediately,
    SteersAtNextStep,
    ErrorsAsText,
    NoEvidence,
    CannotSteer,
    IgnoresStop,
}

impl AgentKind {
    pub const ALL: [Self; 6] = [
        Self::SteersImmediately,
        Self::SteersAtNextStep,
        Self::ErrorsAsText,
        Self::NoEvidence,
        Self::CannotSteer,
        Self::IgnoresStop,
    ];

    fn get_capabilities(self) -> Capabilities {
        let (steering, evidence) = match self {
            Self::SteersImmediately => (Steering::Immediate, Evidence::Placement),
            Self::SteersAtNextStep | Self::IgnoresStop => (Steering::AtNextStep, Evidence::Placement),
            Self::ErrorsAsText => (Steering::AtNextStep, Evidence::PlacementWithErrorsAsText),
            Self::NoEvidence => (Steering::AtNextStep, Evidence::NothingAndMayLinger),
            Self::CannotSteer => (Steering::Unsupported(String::new()), Evidence::Nothing),
        };
        Capabilities { steering, evidence, side_questions: self == Self::SteersImmediately }
    }
}

pub struct Agent {
    kind: AgentKind,
    pub effects: VecDeque<Effect>,
    pub events: VecDeque<Input>,
    /// The turn that occupies the conversation.
    turn: Option<AgentTurn>,
    background_turns: Vec<AgentTurn>,
    /// A run whose `Prepare` arrived during a turn that the agent started.
    deferred_prepare: Option<RunId>,
    /// The agent starts a turn itself only after a dispatched turn, and not between `Ready` and `StartTurn`.
    may_start_turn: bool,
    ended_runs: Vec<RunId>,
}

struct AgentTurn {
    run: RunId,
    unaccepted_message: Option<MessageId>,
    unplaced_steers: Vec<MessageId>,
    unapplied_steers: Vec<MessageId>,
    open_request: Option<RequestId>,
    is_stopping: bool,
}

impl Agent {
    pub fn new(kind: AgentKind) -> Self {
        Self {
            kind,
            effects: VecDeque::new(),
            events: VecDeque::new(),
            turn: None,
            background_turns: Vec::new(),
            deferred_prepare: None,
            may_start_turn: false,
            ended_runs: Vec::new(),
        }
    }

    pub fn handle_next_effect(&mut self, truth: &mut GroundTruth) {
        let Some(effect) = self.effects.pop_front() else { return };
        match effect {
            Effect::Prepare { run } if self.turn.is_some() => self.deferred_prepare = Some(run),
            Effect::Prepare { run } => self.report_ready(run),
            Effect::StartTurn { run, message } => {
                assert!(self.turn.is_none(), "a turn was started while the runtime was busy");
                self.turn = Some(AgentTurn::new(run, Some(message.id)));
                self.may_start_turn = true;
            }
            Effect::Steer { run, messages } => self.receive_steers(run, &messages, truth),
            Effect::AnswerSideQuestion { run, message } => {
                truth.conversation.push((run, Item::UserMessage(message.id)));
                self.background_turns.push(AgentTurn::new(run, None));
            }
            Effect::Stop { run } => {
                for turn in self.turn.iter_mut().chain(&mut self.background_turns) {
                    turn.is_stopping |= turn.run == run;
                }
            }
            Effect::Respond { request, .. } => {
                for turn in self.turn.iter_mut().chain(&mut self.background_turns) {
                    turn.open_request.take_if(|open| *open == request);
                }
            }
            Effect::StartCall { .. } | Effect::EndJob { .. } | Effect::Kill => {}
            Effect::SetMode(_) | Effect::SetOption { .. } => {}
        }
    }

    pub fn take_step(&mut self, rng: &mut Rng, truth: &mut GroundTruth) {
        if let Some(run) = rng.choice(&self.ended_runs).copied().filter(|_| rng.u8(..20) == 0) {
            let stale_events = [
                RuntimeEvent::Work(Work::Text("0 ".to_owned())),
                RuntimeEvent::Ended(Outcome::Error.into()),
                RuntimeEvent::Accepted,
            ];
            self.emit_event(run, rng.choice(stale_events).unwrap());
        } else if !self.background_turns.is_empty() && rng.u8(..3) == 0 {
            self.step_background_turn(rng, truth);
        } else if self.turn.is_some() {
            self.step_turn(rng, truth);
        } else if self.may_start_turn && rng.u8(..3) == 0 {
            let run = RunId(generate_uuid(rng));
            self.turn = Some(AgentTurn::new(run, None));
            self.may_start_turn = false;
            self.emit_event(run, RuntimeEvent::AgentTurnStarted);
        }
    }

    fn step_turn(&mut self, rng: &mut Rng, truth: &mut GroundTruth) {
        let turn = self.turn.as_mut().unwrap();
        let run = turn.run;
        let roll = rng.u8(..22);
        if turn.is_stopping && self.kind != AgentKind::IgnoresStop && roll < 11 {
            return self.end_turn(Outcome::Stopped);
        }
        if let Some(message) = turn.unaccepted_message.take() {
            if roll == 21 {
                return self.end_turn(Outcome::Error);
            }
            truth.conversation.push((run, Item::UserMessage(message)));
            return self.emit_event(run, RuntimeEvent::Accepted);
        }
        if turn.open_request.is_some() {
            return;
        }
        let has_steers = !turn.unplaced_steers.is_empty();
        match roll {
            ..16 if has_steers && self.kind == AgentKind::SteersImmediately => self.place_steers(truth),
            0..=4 if has_steers => self.place_steers(truth),
            5 if has_steers => {
                let steer = turn.unplaced_steers.remove(rng.usize(..turn.unplaced_steers.len()));
                if self.kind != AgentKind::NoEvidence {
                    self.emit_event(run, RuntimeEvent::SteerRejected(steer, Reason::NotTaken));
                }
            }
            6..=9 if has_steers && self.kind == AgentKind::SteersAtNextStep => self.start_turn_from_steer(rng, truth),
            0..=10 => {
                truth.applied_steers.append(&mut turn.unapplied_steers);
                self.emit_token(run, truth);
            }
            11 | 12 => {
                let event = turn.open_random_request(rng);
                self.emit_event(run, event);
            }
            13 => self.emit_event(run, RuntimeEvent::DeferSteers(String::new())),
            14 | 15 => self.emit_event(run, RuntimeEvent::AllowSteers),
            16 => {
                if self.kind == AgentKind::ErrorsAsText {
                    self.emit_token(run, truth);
                }
                self.end_turn(rng.choice([Outcome::Error, Outcome::StepLimit, Outcome::ContextExhausted]).unwrap());
            }
            17 | 18 => self.start_subagent(run, rng),
            _ if self.kind == AgentKind::IgnoresStop && turn.is_stopping => {}
            _ => self.end_turn(Outcome::Completed),
        }
    }

    fn step_background_turn(&mut self, rng: &mut Rng, truth: &mut GroundTruth) {
        let index = rng.usize(..self.background_turns.len());
        let turn = &mut self.background_turns[index];
        let run = turn.run;
        let outcome = match rng.u8(..10) {
            _ if turn.is_stopping => Outcome::Stopped,
            0 if let Some(request) = turn.open_request.take() => {
                return self.emit_event(run, RuntimeEvent::RequestWithdrawn(request));
            }
            _ if turn.open_request.is_some() => return,
            0..=3 => return self.emit_token(run, truth),
            4 | 5 => {
                let event = turn.open_random_request(rng);
                return self.emit_event(run, event);
            }
            6 => return self.start_subagent(run, rng),
            7 => Outcome::Error,
            _ => Outcome::Completed,
        };
        self.background_turns.remove(index);
        self.report_end(run, outcome);
    }

    fn receive_steers(&mut self, run: RunId, messages: &[Message], truth: &mut GroundTruth) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.run == run) else { return };
        assert_ne!(self.kind, AgentKind::CannotSteer, "a steer was dispatched to a runtime that cannot steer");
        turn.unplaced_steers.extend(messages.iter().map(|message| message.id));
        for message in messages {
            truth.received_steers.push(message.id);
            self.emit_event(run, RuntimeEvent::SteerDelivered(message.id));
        }
    }

    fn place_steers(&mut self, truth: &mut GroundTruth) {
        let turn = self.turn.as_mut().unwrap();
        let run = turn.run;
        let steers = mem::take(&mut turn.unplaced_steers);
        turn.unapplied_steers.extend(&steers);
        for steer in steers {
            truth.conversation.push((run, Item::UserMessage(steer)));
            if self.kind != AgentKind::NoEvidence {
                self.emit_event(run, RuntimeEvent::SteerPlaced(steer));
            }
        }
    }

    fn start_turn_from_steer(&mut self, rng: &mut Rng, truth: &mut GroundTruth) {
        let mut previous = self.turn.take().unwrap();
        let steer = previous.unplaced_steers.remove(0);
        let run = RunId(generate_uuid(rng));
        truth.conversation.push((run, Item::UserMessage(steer)));
        self.turn = Some(AgentTurn { unplaced_steers: previous.unplaced_steers, ..AgentTurn::new(run, None) });
        self.emit_event(previous.run, RuntimeEvent::Continued { result: Outcome::Completed.into(), steer, run });
    }

    fn start_subagent(&mut self, parent: RunId, rng: &mut Rng) {
        if self.background_turns.len() < MAX_BACKGROUND_RUNS {
            let run = RunId(generate_uuid(rng));
            self.background_turns.push(AgentTurn::new(run, None));
            self.emit_event(run, RuntimeEvent::SubagentStarted(Subagent { parent, call: None, name: String::new() }));
        }
    }

    fn end_turn(&mut self, outcome: Outcome) {
        let run = self.turn.take().unwrap().run;
        self.report_end(run, outcome);
        if let Some(run) = self.deferred_prepare.take() {
            self.report_ready(run);
        }
    }

    fn report_ready(&mut self, run: RunId) {
        self.may_start_turn = false;
        let modes =
            [Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full].map(|mode| AgentMode { mode, label: String::new() });
        let agent = AgentInfo { modes: modes.into(), ..AgentInfo::default() };
        self.events.push_back(Input::Session(SessionUpdate::Agent(agent.into())));
        self.emit_event(run, RuntimeEvent::Ready(self.kind.get_capabilities()));
    }

    fn report_end(&mut self, run: RunId, outcome: Outcome) {
        self.ended_runs.push(run);
        self.emit_event(run, RuntimeEvent::Ended(outcome.into()));
    }

    fn emit_token(&mut self, run: RunId, truth: &mut GroundTruth) {
        self.emit_event(run, RuntimeEvent::Work(Work::Text(truth.generate_token(run))));
    }

    fn emit_event(&mut self, run: RunId, event: RuntimeEvent) {
        self.events.push_back(Input::Runtime(run, event));
    }
}

impl AgentTurn {
    fn new(run: RunId, unaccepted_message: Option<MessageId>) -> Self {
        Self {
            run,
            unaccepted_message,
            unplaced_steers: Vec::new(),
            unapplied_steers: Vec::new(),
            open_request: None,
            is_stopping: false,
        }
    }

    fn open_random_request(&mut self, rng: &mut Rng) -> RuntimeEvent {
        let body = match rng.u8(..6) {
            0 => UserRequest::Plan(String::new()),
            1 => UserRequest::Questions(vec![Question {
                text: String::new(),
                choices: Vec::new(),
                allows_multiple: false,
                is_secret: false,
            }]),
            _ => {
                let grant = Grant::Command(rng.u8(..2).to_string());
                let offers = [
                    GrantOffer::RuntimeManaged(String::new()),
                    GrantOffer::Session(grant.clone()),
                    GrantOffer::Session(grant),
                ];
                UserRequest::Permission(PermissionRequest {
                    call: None,
                    title: String::new(),
                    detail: String::new(),
                    diffs: Vec::new(),
                    confined: rng.bool(),
                    grant: rng.choice(offers).unwrap(),
                })
            }
        };
        let id = RequestId(generate_uuid(rng));
        self.open_request = Some(id);
        RuntimeEvent::RequestOpened(OpenRequest { id, body })
    }
}
