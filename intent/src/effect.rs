//! Instructions for the runtime. An effect is performed after the events that record it are stored, and is never
//! retried.

use crate::{CallId, JobId, Message, Mode, RequestId, RunId, UserResponse};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Prepare for a turn, then emit [`RuntimeEvent::Ready`](crate::RuntimeEvent::Ready). If `run` ends before its
    /// turn is dispatched, the runtime receives no further effect for it.
    Prepare {
        run: RunId,
    },
    StartTurn {
        run: RunId,
        message: Message,
    },
    /// Insert `messages` into the conversation together, in this order.
    Steer {
        run: RunId,
        messages: Vec<Message>,
    },
    /// Answer `message` in the background run `run`, outside the agent's conversation.
    AnswerSideQuestion {
        run: RunId,
        message: Message,
    },
    Stop {
        run: RunId,
    },
    Respond {
        request: RequestId,
        response: UserResponse,
    },
    /// The reply to [`RuntimeEvent::CallReady`](crate::RuntimeEvent::CallReady): `call` is stored, and may run.
    StartCall {
        call: CallId,
    },
    EndJob {
        job: JobId,
    },
    /// A runtime that is not running reads the mode and the options from the session's state when it starts.
    SetMode(Mode),
    SetOption {
        option: String,
        value: String,
    },
    /// Terminate the runtime. The next `Prepare` starts a new one.
    Kill,
}
