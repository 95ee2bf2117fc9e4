//! The working state of one decision.

use crate::{
    CommandError, CommandResult, Effect, Event, EventEnvelope, Grant, Mode, RunEvent, RunId, SessionState, Timestamp,
};

/// The facts that a decision needs from outside the session's state.
#[derive(Clone, Debug)]
pub struct DecisionContext {
    pub now: Timestamp,
    /// The id for a run that a runtime event or a restart starts. A run that a command starts takes the command's id,
    /// so that a browser can refer to it before the server responds.
    pub new_run_id: RunId,
    /// The mode of a session for which the user has not chosen one.
    pub default_mode: Mode,
    /// The session's agent enforces every mode, and therefore does not declare them.
    pub enforces_all_modes: bool,
    /// The grants of the session's workspace. Only a permission request needs them.
    pub project_grants: Vec<Grant>,
    /// The stored result of the command's id, if the command is a duplicate.
    pub previous_result: Option<CommandResult>,
    /// Whether the session ever had the run that the command refers to.
    pub run_exists: bool,
    /// Whether all the command's attachments are stored.
    pub attachments_exist: bool,
}

impl DecisionContext {
    /// The context of an input that is not a duplicate and has only valid references.
    pub fn new(now: Timestamp, new_run_id: RunId) -> Self {
        Self {
            now,
            new_run_id,
            default_mode: Mode::default(),
            enforces_all_modes: false,
            project_grants: Vec::new(),
            previous_result: None,
            run_exists: true,
            attachments_exist: true,
        }
    }
}

/// The caller stores `events` in one commit, then publishes them, then performs `effects`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    pub events: Vec<EventEnvelope>,
    pub effects: Vec<Effect>,
    /// `Some` if the input was a command.
    pub result: Option<CommandResult>,
}

/// Builds a [`Decision`]. Each event is applied to `state` when it is emitted, so later rules see its consequences.
pub(super) struct Decider {
    pub state: SessionState,
    pub context: DecisionContext,
    pub decision: Decision,
}

pub(super) type RuleResult<T = ()> = Result<T, CommandError>;

impl Decider {
    pub fn emit_event(&mut self, event: Event) {
        let envelope = EventEnvelope { seq: self.state.seq.get_next(), at: self.context.now, event };
        self.state.apply(&envelope);
        self.decision.events.push(envelope);
    }

    pub fn emit_run_event(&mut self, run: RunId, event: RunEvent) {
        self.emit_event(Event::Run(run, event));
    }

    pub fn emit_effect(&mut self, effect: Effect) {
        self.decision.effects.push(effect);
    }
}
