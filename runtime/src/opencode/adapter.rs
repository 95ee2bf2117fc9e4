//! Routes each command and message to either the ACP adapter or the subagents.

use intent::PermissionDecision;
use serde::{Deserialize, de::IgnoredAny};
use tokio::process::Command;

use super::{
    messages::{ApiRequest, EventEnvelope, PermissionReply},
    subagents::Subagents,
    transport::{combine_transports, configure_server},
};
use crate::{
    SessionContext,
    acp::AcpAdapter,
    external::{
        Adapter, AdapterIo, AgentCommand, AgentEvent, AgentProcess, AgentProfile, EVENT_METHOD, IncomingMessage,
        RpcError, SettingChange, SubagentId, Transport, json::format_json,
    },
};

pub struct OpencodeAdapter {
    acp: AcpAdapter,
    subagents: Subagents,
}

type Io = AdapterIo<<AcpAdapter as Adapter>::RequestTag>;

impl Adapter for OpencodeAdapter {
    type RequestTag = <AcpAdapter as Adapter>::RequestTag;

    const PING_METHOD: &str = AcpAdapter::PING_METHOD;

    fn spawn_process(command: &mut Command, session: &SessionContext) -> anyhow::Result<(AgentProcess, Transport)> {
        let api = configure_server(command)?;
        let (process, pipes) = AcpAdapter::spawn_process(command, session)?;
        Ok((process, combine_transports(pipes, api)))
    }

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        let (acp, profile) = AcpAdapter::open_conversation(io, session).await?;
        match io.connection.call_method::<IgnoredAny>(ApiRequest::StreamEvents.into_call()).await {
            Err(error) if error.is::<RpcError>() => io.events.push(AgentEvent::new_warning(format!(
                "opencode's HTTP server cannot be reached, so subagents are not shown, and one that needs an approval waits until you press Stop: {error}"
            ))),
            result => _ = result?,
        }
        // These start the services that the first turn would otherwise start, which takes about a second.
        for request in [ApiRequest::ListTerminals, ApiRequest::ListTools] {
            io.connection.send_untracked_request(request.into_call());
        }
        Ok((Self { acp, subagents: Subagents::default() }, profile))
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        match command {
            AgentCommand::Subagent(SubagentId(id), command) if matches!(*command, AgentCommand::Interrupt) => {
                io.connection.send_untracked_request(ApiRequest::AbortSession(&id).into_call());
            }
            AgentCommand::Respond { request: Some(id), decision } if self.subagents.close_request(&id) => {
                let is_allowed = decision.is_some_and(|decision| decision != PermissionDecision::Deny);
                let reply = if is_allowed { PermissionReply::Once } else { PermissionReply::Reject };
                io.connection
                    .send_untracked_request(ApiRequest::ReplyToPermission(&format_json(&id.0), reply).into_call());
            }
            command => self.acp.send_command(io, command),
        }
    }

    fn change_setting(&mut self, io: &mut Io, change: SettingChange) {
        self.acp.change_setting(io, change);
    }

    fn is_changing_settings(&self) -> bool {
        self.acp.is_changing_settings()
    }

    fn handle_timer(&mut self, io: &mut Io) {
        self.acp.handle_timer(io);
    }

    fn handle_message(&mut self, io: &mut Io, message: IncomingMessage<Self::RequestTag>) -> anyhow::Result<()> {
        match message {
            IncomingMessage::Notification(call) if call.method == EVENT_METHOD => {
                // Most kinds of event do not concern a subagent, and do not parse.
                if let Ok(EventEnvelope { payload }) = EventEnvelope::deserialize(&call.params) {
                    self.subagents.translate_event(&mut io.events, payload);
                }
                Ok(())
            }
            message => self.acp.handle_message(io, message),
        }
    }
}
