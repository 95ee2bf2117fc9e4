//! Correlates the steers of one turn with Codewhale's events. A steer has no id on the wire, so events are matched by
//! text, oldest first.

use std::collections::VecDeque;

use intent::{MessageId, Reason};

use crate::external::{AgentEvent, Prompt, RpcError};

const HTTP_CONFLICT: i32 = 409;
const HTTP_SERVER_ERROR: i32 = 500;

#[derive(Default)]
pub struct SteerTracker {
    /// HTTP requests can be reordered, so each steer waits here for the response to the previous one.
    unsent: VecDeque<Steer>,
    awaiting_response: Option<MessageId>,
    /// Sent, and neither committed nor dropped.
    awaiting_event: Vec<Steer>,
    /// In the conversation, and not yet reported as placed.
    committed: Vec<MessageId>,
}

pub struct Steer {
    pub id: MessageId,
    pub text: String,
}

impl SteerTracker {
    pub fn enqueue_steer(&mut self, prompt: &Prompt) {
        // Codewhale trims the text that it repeats in an event.
        self.unsent.push_back(Steer { id: prompt.id, text: prompt.text.trim().to_owned() });
    }

    /// Returns the steer that the caller must send now, if there is one.
    pub fn dequeue_steer(&mut self) -> Option<&Steer> {
        let steer = self.unsent.pop_front_if(|_| self.awaiting_response.is_none())?;
        self.awaiting_response = Some(steer.id);
        Some(self.awaiting_event.push_mut(steer))
    }

    /// Fails if `error` leaves unknown whether Codewhale received the steer.
    pub fn translate_response(&mut self, id: MessageId, error: Option<RpcError>) -> Result<AgentEvent, RpcError> {
        self.awaiting_response.take_if(|awaited| *awaited == id);
        match error {
            None => Ok(AgentEvent::SteerReceived(id)),
            Some(error) if error.code >= HTTP_SERVER_ERROR => Err(error),
            Some(error) => {
                self.awaiting_event.retain(|steer| steer.id != id);
                let reason = if error.code == HTTP_CONFLICT { Reason::TooLate } else { Reason::Refused(error.message) };
                Ok(AgentEvent::SteerRejected(id, reason))
            }
        }
    }

    pub fn commit_steer(&mut self, text: &str) -> Option<AgentEvent> {
        let id = self.take_steer_by_text(text)?;
        self.committed.push(id);
        Some(AgentEvent::SteerReceived(id))
    }

    pub fn drop_steer(&mut self, text: &str) -> Option<AgentEvent> {
        Some(AgentEvent::SteerRejected(self.take_steer_by_text(text)?, Reason::NotTaken))
    }

    pub fn is_awaiting_event(&self) -> bool {
        !self.awaiting_event.is_empty()
    }

    /// Codewhale never passes a steer to another turn, but it reports the drop only when the next turn starts.
    pub fn reject_remaining_steers(&mut self) -> impl Iterator<Item = AgentEvent> {
        self.awaiting_event.drain(..).map(|steer| AgentEvent::SteerRejected(steer.id, Reason::NotTaken))
    }

    pub fn place_committed_steers(&mut self) -> impl Iterator<Item = AgentEvent> {
        self.committed.drain(..).map(AgentEvent::SteerPlaced)
    }

    fn take_steer_by_text(&mut self, text: &str) -> Option<MessageId> {
        let index = self.awaiting_event.iter().position(|steer| steer.text == text)?;
        Some(self.awaiting_event.remove(index).id)
    }
}
