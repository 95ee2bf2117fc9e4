//! What started a run.

use serde::{Deserialize, Serialize};

use crate::{CallId, Message, MessageId, RunId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOrigin {
    /// The first queued message. `direct` is true if the message never waited in the queue.
    User { message: MessageId, direct: bool },
    /// The runtime started a turn from a steer that the previous run did not use.
    Steer { message: MessageId },
    /// The agent started a turn with no user message. It is a background run if another run has the foreground.
    Agent,
    /// Always a background run.
    Subagent(Subagent),
    /// Always a background run. The message never enters the agent's conversation.
    SideQuestion(Message),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subagent {
    pub parent: RunId,
    /// The parent's tool call that started the subagent, if the runtime reports it.
    pub call: Option<CallId>,
    pub name: String,
}
