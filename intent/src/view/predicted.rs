//! The state from which a client renders.

use crate::{
    Command, CommandError, Decision, DecisionContext, Input, MessageId, RunId, SessionState, Timestamp, decide,
};

/// The server's state with the client's unacknowledged commands applied to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PredictedState {
    pub state: SessionState,
    /// The messages whose location or content in `state` is predicted, and not yet stored by the server.
    pub unsent: Vec<MessageId>,
}

impl From<SessionState> for PredictedState {
    fn from(state: SessionState) -> Self {
        Self { state, unsent: Vec::new() }
    }
}

impl PredictedState {
    /// Returns the error that the server would return in this state, so that the composer can keep its text.
    pub fn validate_command(&self, command: &Command) -> Result<(), CommandError> {
        self.predict_decision(command).result.transpose().map(drop)
    }

    pub(crate) fn predict_decision(&self, command: &Command) -> Decision {
        // A picker offers only the modes that the agent enforces.
        let context = DecisionContext {
            enforces_all_modes: true,
            ..DecisionContext::new(Timestamp::default(), RunId(command.id.0))
        };
        decide(&self.state, Input::Command(command.clone()), &context)
    }

    pub(super) fn is_unsent(&self, message: MessageId) -> bool {
        self.unsent.contains(&message)
    }
}
