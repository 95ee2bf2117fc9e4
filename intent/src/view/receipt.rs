//! The delivery status of a message, as far as the evidence supports it.

use std::fmt;

use crate::{PlacedSteer, Reason, Row, SteerTimes, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    /// Only this browser has the message.
    NotSentYet,
    /// The server has stored the message, and the runtime does not have it.
    Sending,
    /// The runtime has received the message.
    Delivered,
    /// The message entered the conversation, and model output followed in the same run.
    Applied,
    /// Delivered to a runtime that gives no evidence, in a run that has ended.
    Unconfirmed,
}

/// What a pending message waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaitReason {
    Connection,
    Start,
    Approval,
    /// The response to a question or a plan.
    Answer,
    Edit,
    Tool,
    MessageEnd,
    /// The runtime's report on the delivered steer.
    Agent,
    Stop,
    /// A cause that the adapter describes.
    Adapter(String),
    /// The runtime rejected the steer, so it moves to the queue when the run ends.
    RunEnd(Reason),
}

/// One line of an opened receipt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReceiptStep {
    pub name: &'static str,
    pub at: Timestamp,
    pub evidence: &'static str,
}

impl ReceiptStep {
    pub(super) fn new_stored(at: Timestamp) -> Self {
        Self { name: "Stored", at, evidence: "The server wrote it to its journal." }
    }

    pub(super) fn new_delivered(at: Timestamp) -> Self {
        Self { name: "Delivered", at, evidence: "The agent's runtime was handed it." }
    }

    fn new_placed(at: Timestamp) -> Self {
        Self { name: "Placed", at, evidence: "The runtime reported it in the conversation, at this point." }
    }

    fn new_placed_by_preemption(at: Timestamp) -> Self {
        let evidence = "Midturn cancelled any message in progress, and the agent took this as its next prompt.";
        Self { name: "Placed", at, evidence }
    }

    fn new_applied(at: Timestamp) -> Self {
        Self { name: "Applied", at, evidence: "Model output followed it in the same run." }
    }
}

impl Row {
    /// `None` unless this row is a steer.
    pub fn get_receipt(&self) -> Option<Receipt> {
        match self {
            Self::Steer(PlacedSteer { applied: Some(_), .. }) => Some(Receipt::Applied),
            Self::Steer(_) => Some(Receipt::Delivered),
            Self::Unconfirmed { .. } => Some(Receipt::Unconfirmed),
            _ => None,
        }
    }

    pub fn get_receipt_steps(&self) -> Vec<ReceiptStep> {
        let build_delivery_steps = |times: &SteerTimes| {
            vec![ReceiptStep::new_stored(times.stored), ReceiptStep::new_delivered(times.delivered)]
        };
        match self {
            Self::Steer(steer) => {
                let mut steps = build_delivery_steps(&steer.times);
                steps.push(if steer.preempted {
                    ReceiptStep::new_placed_by_preemption(steer.placed)
                } else {
                    ReceiptStep::new_placed(steer.placed)
                });
                steps.extend(steer.applied.map(ReceiptStep::new_applied));
                steps
            }
            Self::Unconfirmed { times, .. } => build_delivery_steps(times),
            _ => Vec::new(),
        }
    }
}

impl Receipt {
    /// The value of `receipt` in the HTTP API, and of the `data-receipt` attribute.
    pub fn get_name(self) -> &'static str {
        match self {
            Self::NotSentYet => "unsent",
            Self::Sending => "sending",
            Self::Delivered => "delivered",
            Self::Applied => "applied",
            Self::Unconfirmed => "unconfirmed",
        }
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotSentYet => "Not sent yet",
            Self::Sending => "Sending",
            Self::Delivered => "Delivered",
            Self::Applied => "Guidance applied",
            Self::Unconfirmed => "Delivered, not confirmed",
        })
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Self::Connection => "the server",
            Self::Start => "the agent to start",
            Self::Approval => "your answer to the approval",
            Self::Answer => "your answer",
            Self::Edit => "an edit to end",
            Self::Tool => "the running tool",
            Self::MessageEnd => "the agent's message to end",
            Self::Agent => "the agent to take it",
            Self::Stop => "the run to stop",
            Self::Adapter(what) => what,
            Self::RunEnd(reason) => return write!(f, "{reason}. It goes to the queue when the run ends"),
        };
        write!(f, "Waiting for {what}")
    }
}
