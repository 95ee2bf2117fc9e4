//! Lists an agent's sessions in a directory, and reads one by replaying it. Both need version 2.

use std::path::Path;

use agent_client_protocol_schema::v2::{MessageId, ReplayFrom, ReplayFromStart, ResumeSessionRequest, SessionUpdate};
use anyhow::Context;
use intent::Content;
use protocol::TerminalSession;
use serde::{Serialize, de::IgnoredAny};

use super::{
    adapter::AcpAdapter,
    handshake::initialize_connection,
    messages::{AgentNotification, ClientCall, SessionList},
    settings_messages::parse_timestamp,
    tools::format_block,
    updates::UpdateTranslator,
};
use crate::external::{HistoryTurn, RpcConnection, TerminalSessionReader, json::parse_json};

#[derive(Serialize)]
#[serde(tag = "method", content = "params")]
enum HistoryCall {
    #[serde(rename = "session/resume")]
    ReplaySession(ResumeSessionRequest),
}

impl TerminalSessionReader for AcpAdapter {
    async fn list_sessions(
        connection: &mut RpcConnection<()>,
        workspace: &Path,
    ) -> anyhow::Result<Vec<TerminalSession>> {
        initialize_connection(connection, None).await?;
        let request = ClientCall::ListSessions { cwd: workspace.to_string_lossy().into_owned() };
        let response: Option<SessionList> = connection.call_method(request).await?;
        let sessions =
            response.context("its list of sessions is invalid")?.sessions.into_iter().map(|session| TerminalSession {
                id: session.session_id,
                title: Content::from_text(session.title.unwrap_or_default()).derive_title(),
                updated: session.updated_at.as_deref().and_then(parse_timestamp).unwrap_or_default(),
            });
        Ok(sessions.collect())
    }

    async fn read_history(
        connection: &mut RpcConnection<()>,
        workspace: &Path,
        id: &str,
    ) -> anyhow::Result<Vec<HistoryTurn>> {
        initialize_connection(connection, None).await?;
        let request =
            ResumeSessionRequest::new(id, workspace.to_owned()).replay_from(ReplayFrom::Start(ReplayFromStart::new()));
        let mut replay = Replay::default();
        let _: IgnoredAny = connection
            .call_method_with_observer(HistoryCall::ReplaySession(request), |call| {
                if let Some(AgentNotification::SessionUpdate { session_id, update }) = call.to_typed()
                    && let Some(update) = parse_json(&update).filter(|_| session_id == id)
                {
                    replay.apply_update(update);
                }
            })
            .await?;
        Ok(replay.turns)
    }
}

#[derive(Default)]
struct Replay {
    turns: Vec<HistoryTurn>,
    /// The user message of the last turn.
    message_id: Option<MessageId>,
    translator: UpdateTranslator,
}

impl Replay {
    fn apply_update(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::UserMessage(message) => {
                let text = message.content.value().into_iter().flatten().map(format_block).collect::<String>();
                self.append_user_text(message.message_id, &text);
            }
            SessionUpdate::UserMessageChunk(chunk) => {
                self.append_user_text(chunk.message_id, &format_block(&chunk.content))
            }
            update => {
                let mut events = Vec::new();
                self.translator.translate_update(&mut events, update);
                HistoryTurn::append_events(&mut self.turns, events);
            }
        }
    }

    fn append_user_text(&mut self, id: MessageId, text: &str) {
        if self.message_id.replace(id.clone()) != Some(id) {
            self.translator = UpdateTranslator::default();
            self.turns.push(HistoryTurn::new(None));
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.text.get_or_insert_default().push_str(text);
        }
    }
}
