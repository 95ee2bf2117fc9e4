//! A session without a server or a model. Its events still come from the real `decide`.

use intent::{
    Action, Capabilities, Command, CommandId, Content, DecisionContext, Effect, EventEnvelope, Evidence, Input,
    MessageEnd, MessageId, Outcome, PermissionDecision, RequestId, RunId, RunResult, RuntimeEvent, SessionState,
    Steering, Timestamp, UserResponse, Work, decide,
};
use uuid::Uuid;

pub const START_TIME: Timestamp = Timestamp(1_767_258_000_000);
const MILLIS_PER_INPUT: u64 = 100;

pub struct FakeSession {
    pub events: Vec<EventEnvelope>,
    pub capabilities: Capabilities,
    /// The subagent that reports events, in place of the foreground run.
    pub subagent_run: Option<RunId>,
    state: SessionState,
    now: Timestamp,
    id_count: u128,
    /// The effects that the fake agent has not executed yet.
    effects: Vec<Effect>,
}

impl FakeSession {
    pub fn new() -> Self {
        let capabilities = Capabilities::new(Steering::Immediate, Evidence::Placement);
        Self {
            events: Vec::new(),
            capabilities,
            subagent_run: None,
            state: SessionState::default(),
            now: START_TIME,
            id_count: 0,
            effects: Vec::new(),
        }
    }

    pub fn generate_id(&mut self) -> Uuid {
        self.id_count += 1;
        Uuid::from_u128(self.id_count)
    }

    /// Keeps the first `event_count` events, and rebuilds the state from them.
    pub fn truncate_events(&mut self, event_count: usize) {
        self.events.truncate(event_count);
        self.effects.clear();
        self.state = SessionState::default();
        for envelope in &self.events {
            self.state.apply(envelope);
        }
    }

    pub fn apply_input(&mut self, input: Input) -> &mut Self {
        self.now.0 += MILLIS_PER_INPUT;
        let context =
            DecisionContext { enforces_all_modes: true, ..DecisionContext::new(self.now, RunId(self.generate_id())) };
        let decision = decide(&self.state, input, &context);
        for envelope in &decision.events {
            self.state.apply(envelope);
        }
        self.events.extend(decision.events);
        self.effects.extend(decision.effects);
        self
    }

    pub fn advance_clock(&mut self, seconds: u64) -> &mut Self {
        self.now.0 += seconds * 1000;
        self
    }

    pub fn apply_action(&mut self, action: Action) -> &mut Self {
        let id = CommandId(self.generate_id());
        self.apply_input(Input::Command(Command { id, action }))
    }

    pub fn get_run_id(&self) -> RunId {
        self.state.run.as_ref().map_or(RunId(Uuid::nil()), |run| run.id)
    }

    pub fn get_first_queued_id(&self) -> MessageId {
        self.state.queue.first().map_or(MessageId(Uuid::nil()), |row| row.message.id)
    }

    pub fn get_first_request_id(&self) -> RequestId {
        self.state.iter_open_requests().next().map_or(RequestId(Uuid::nil()), |(_, request)| request.id)
    }

    pub fn report_event(&mut self, event: RuntimeEvent) -> &mut Self {
        self.apply_input(Input::Runtime(self.subagent_run.unwrap_or(self.get_run_id()), event))
    }

    pub fn report_work(&mut self, work: Work) -> &mut Self {
        self.report_event(RuntimeEvent::Work(work))
    }

    pub fn stream_text(&mut self, text: &str) -> &mut Self {
        self.report_work(Work::Text(text.to_owned()))
    }

    pub fn end_run(&mut self, result: RunResult) -> &mut Self {
        self.report_event(RuntimeEvent::Ended(result))
    }

    /// Sends a message, which the agent accepts.
    pub fn send_message(&mut self, text: &str) -> &mut Self {
        self.apply_action(Action::Send(Content::from_text(text))).execute_effects()
    }

    pub fn queue_message(&mut self, text: &str) -> &mut Self {
        self.apply_action(Action::Queue(Content::from_text(text)))
    }

    pub fn send_steer(&mut self, text: &str) -> &mut Self {
        self.apply_action(Action::Steer { run: self.get_run_id(), content: Content::from_text(text) })
    }

    pub fn request_stop(&mut self) -> &mut Self {
        self.apply_action(Action::Stop { run: self.get_run_id() })
    }

    /// Reports every steer of the run as delivered, but not as placed.
    pub fn deliver_steers(&mut self) -> &mut Self {
        let steers: Vec<_> = self.state.run.iter().flat_map(|run| &run.steers).map(|steer| steer.message.id).collect();
        self.effects.clear();
        steers.into_iter().fold(self, |session, steer| session.report_event(RuntimeEvent::SteerDelivered(steer)))
    }

    /// Executes all pending effects without streaming any text.
    pub fn execute_effects(&mut self) -> &mut Self {
        while !self.effects.is_empty() {
            let effect = self.effects.remove(0);
            self.execute_effect(effect);
        }
        self
    }

    /// Applies `command`, executes its effects, and streams a canned reply where a real agent would reply.
    pub fn handle_user_command(&mut self, command: Command) {
        self.apply_input(Input::Command(command));
        while !self.effects.is_empty() {
            let effect = self.effects.remove(0);
            let reply = match effect {
                Effect::StartTurn { .. } => "This agent only pretends to work. Queue, steer or stop it.",
                Effect::Steer { .. } if self.capabilities.evidence == Evidence::Placement => {
                    "Understood. Changing course."
                }
                Effect::Respond { response: UserResponse::Permission(PermissionDecision::Deny), .. } => {
                    "I will leave that alone."
                }
                Effect::Respond { .. } => "Going ahead.",
                _ => "",
            };
            self.execute_effect(effect).stream_text(reply);
        }
    }

    fn execute_effect(&mut self, effect: Effect) -> &mut Self {
        match effect {
            Effect::Prepare { .. } => self.report_event(RuntimeEvent::Ready(self.capabilities.clone())),
            Effect::StartTurn { .. } => self.report_event(RuntimeEvent::Accepted),
            Effect::Steer { messages, .. } if self.capabilities.evidence == Evidence::Placement => {
                self.report_work(Work::MessageEnded(MessageEnd::Cut));
                messages.iter().fold(self, |session, steer| {
                    session
                        .report_event(RuntimeEvent::SteerDelivered(steer.id))
                        .report_event(RuntimeEvent::SteerPlaced(steer.id))
                })
            }
            Effect::Steer { .. } => self.deliver_steers(),
            Effect::Stop { run } => self.apply_input(Input::Runtime(run, RuntimeEvent::Ended(Outcome::Stopped.into()))),
            Effect::EndJob { job } => self.report_event(RuntimeEvent::JobEnded(job)),
            Effect::Respond { .. }
            | Effect::StartCall { .. }
            | Effect::Kill
            | Effect::AnswerSideQuestion { .. }
            | Effect::SetMode(_)
            | Effect::SetOption { .. } => self,
        }
    }
}
