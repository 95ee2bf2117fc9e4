//! What the simulated agent really did. It outlives the agent's process and the server.

use intent::{MessageId, RunId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    UserMessage(MessageId),
    Token(u32),
}

#[derive(Default)]
pub struct GroundTruth {
    /// The items of all runs, in the order in which the agent had them.
    pub conversation: Vec<(RunId, Item)>,
    pub received_steers: Vec<MessageId>,
    /// The steers that a model replied to in their own run.
    pub applied_steers: Vec<MessageId>,
    token_count: u32,
}

impl GroundTruth {
    pub fn contains_message(&self, message: MessageId) -> bool {
        self.conversation.iter().any(|(_, item)| *item == Item::UserMessage(message))
    }

    /// Records a unique token in `run`, and returns its text.
    pub fn generate_token(&mut self, run: RunId) -> String {
        self.token_count += 1;
        self.conversation.push((run, Item::Token(self.token_count)));
        format!("{} ", self.token_count)
    }
}
