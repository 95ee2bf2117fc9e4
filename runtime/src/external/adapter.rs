//! The interface that each agent protocol implements.

use std::time::Duration;

use anyhow::Context;
use intent::{Mode, SessionUpdate};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{process::Command, time::Instant};

use super::{
    agent_process::AgentProcess,
    rpc::{IncomingMessage, RpcConnection, RpcError, Transport},
    turn::{AgentCommand, AgentEvent, AgentProfile},
};
use crate::{SessionContext, process::TreeRoot};

/// Translates between one protocol and [`AgentCommand`]s and [`AgentEvent`]s. An adapter has no access to the run. It
/// keeps only the state that it needs to correlate and reassemble its protocol's messages.
pub trait Adapter: Sized + Send + 'static {
    /// Records what an outgoing request was for, and is delivered with the response.
    type RequestTag: Send;

    /// A method with no side effects. Any response to it, even an error, shows that the agent is alive.
    const PING_METHOD: &str;

    fn spawn_process(command: &mut Command, _session: &SessionContext) -> anyhow::Result<(AgentProcess, Transport)> {
        let (process, pipes) = AgentProcess::spawn_piped(command)?;
        Ok((process, Transport::from_pipes(pipes)))
    }

    /// Performs the handshake, and resumes or creates the conversation.
    fn open_conversation(
        io: &mut AdapterIo<Self::RequestTag>,
        session: &SessionContext,
    ) -> impl Future<Output = anyhow::Result<(Self, AgentProfile)>> + Send;

    fn send_command(&mut self, io: &mut AdapterIo<Self::RequestTag>, command: AgentCommand);

    /// The adapter reports the resulting mode and options in [`AdapterIo::updates`].
    fn change_setting(&mut self, io: &mut AdapterIo<Self::RequestTag>, change: SettingChange) {
        if let SettingChange::Option { id, .. } = change {
            io.warn_of_unknown_option(&id);
        }
    }

    /// While this is true, the next turn waits, so that it runs with the new settings.
    fn is_changing_settings(&self) -> bool {
        false
    }

    /// Called when the timer that [`AdapterIo::schedule_timer`] set has expired.
    fn handle_timer(&mut self, _io: &mut AdapterIo<Self::RequestTag>) {}

    /// An error terminates the agent, and leaves the delivery of its pending messages unknown.
    fn handle_message(
        &mut self,
        io: &mut AdapterIo<Self::RequestTag>,
        message: IncomingMessage<Self::RequestTag>,
    ) -> anyhow::Result<()>;
}

#[derive(Clone)]
pub enum SettingChange {
    Mode(Mode),
    Option { id: String, value: String },
}

/// An adapter's outputs: `connection` leads to the agent, `events` to the driver, and `updates` to the session.
pub struct AdapterIo<Tag> {
    pub connection: RpcConnection<Tag>,
    pub events: Vec<AgentEvent>,
    pub updates: Vec<SessionUpdate>,
    pub process_root: TreeRoot,
    pub(super) timer_deadline: Option<Instant>,
}

impl<Tag> AdapterIo<Tag> {
    /// An adapter has one timer, so the earliest deadline applies.
    pub fn schedule_timer(&mut self, delay: Duration) {
        let deadline = Instant::now() + delay;
        self.timer_deadline = Some(self.timer_deadline.map_or(deadline, |current| current.min(deadline)));
    }

    pub fn warn_of_unknown_option(&mut self, id: &str) {
        self.events.push(AgentEvent::new_warning(format!("This agent has no option `{id}`, so it was not changed.")));
    }

    pub fn warn_of_lost_conversation(&mut self, error: &anyhow::Error) {
        let cause = error.root_cause();
        let text =
            format!("The agent could not resume this conversation, so it knows nothing of the turns above: {cause}");
        self.events.push(AgentEvent::new_warning(text));
    }

    /// Calls `resume`. If it is `None`, or the agent no longer has the conversation, calls `create`. Any other
    /// refusal is an error, because a new conversation would replace the existing one permanently.
    pub async fn resume_or_create<Call: Serialize, Response: DeserializeOwned + Default>(
        &mut self,
        resume: Option<Call>,
        create: Call,
    ) -> anyhow::Result<Response> {
        if let Some(resume) = resume {
            match self.connection.call_method(resume).await {
                Err(error) if error.downcast_ref().is_some_and(is_conversation_missing) => {
                    self.warn_of_lost_conversation(&error)
                }
                result => return result.context("it could not resume the conversation"),
            }
        }
        self.connection.call_method(create).await
    }
}

/// Most agents have no error code for this, so the text is matched too. An agent that lacks the method also matches.
fn is_conversation_missing(error: &RpcError) -> bool {
    const CODES: [i32; 3] = [-32002, -32601, 404];
    const PHRASES: [&str; 4] = ["not found", "no rollout found", "invalid session identifier", "no previous sessions"];
    let text = error.to_string().to_lowercase();
    CODES.contains(&error.code) || PHRASES.iter().any(|phrase| text.contains(phrase))
}
