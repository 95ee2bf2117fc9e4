//! Tracks the turns of the main session and of its subagents, each of which is a child session with its own updates.

use std::{collections::HashMap, mem};

use agent_client_protocol_schema::v2::{
    BackgroundWork, ErrorCode, SessionMessage, SessionUpdate, StateUpdate, StopReason, SubagentUpdate,
};
use intent::{NoticeKind, Outcome, RunResult};
use serde_json::json;

use super::{tools::format_block, updates::UpdateTranslator};
use crate::external::{AgentEvent, SubagentId, SubagentStart};

#[derive(Default)]
pub struct SessionStream {
    pub updates: UpdateTranslator,
    /// The last state was not `idle`.
    pub is_busy: bool,
    background: Vec<BackgroundWork>,
}

pub enum TurnChange {
    Started,
    Ended(Option<StopReason>),
}

impl SessionStream {
    pub fn apply_state(&mut self, events: &mut Vec<AgentEvent>, state: StateUpdate) -> Option<TurnChange> {
        let (background, stop_reason) = match state {
            StateUpdate::Idle(state) => (state.background, Some(state.stop_reason)),
            StateUpdate::Running(state) => (state.background, None),
            StateUpdate::RequiresAction(state) => (state.background, None),
            _ => return None,
        };
        if let Some(background) = background {
            self.updates.tool_calls.apply_background_list(events, &background);
            self.background = background;
        }
        match (mem::replace(&mut self.is_busy, stop_reason.is_none()), stop_reason) {
            (false, None) => Some(TurnChange::Started),
            // `idle` repeats, with no stop reason, whenever the background work changes.
            (true, None) | (false, Some(None)) => None,
            (_, Some(reason)) => Some(TurnChange::Ended(reason)),
        }
    }

    /// `login_hint` tells the user how to log in, if that is why the turn failed.
    pub fn build_result(&mut self, reason: Option<StopReason>, login_hint: &str) -> RunResult {
        translate_stop_reason(reason, self.updates.take_error(), login_hint)
    }
}

#[derive(Default)]
pub struct Subagents(HashMap<String, Subagent>);

struct Subagent {
    /// `None` if the main session started the subagent.
    parent: Option<SubagentId>,
    name: String,
    stream: SessionStream,
}

impl Subagents {
    pub fn find_stream(&mut self, id: &str) -> Option<&mut SessionStream> {
        self.0.get_mut(id).map(|subagent| &mut subagent.stream)
    }

    pub fn add_subagent(&mut self, SubagentStart { id, parent, name, .. }: &SubagentStart) {
        let subagent = Subagent { parent: parent.clone(), name: name.clone(), stream: SessionStream::default() };
        self.0.insert(id.0.clone(), subagent);
    }

    pub fn remove_subagent(&mut self, id: &SubagentId) {
        self.0.remove(&id.0);
    }

    /// Whether the turn of `main` waits for a subagent, which a cancel would stop too.
    pub fn has_foreground_subagent(&self, main: &SessionStream) -> bool {
        let is_listed = |id: &str| {
            main.background
                .iter()
                .any(|work| matches!(work, BackgroundWork::Subagent(child) if &*child.session_id.0 == id))
        };
        self.0.iter().any(|(id, subagent)| subagent.parent.is_none() && subagent.stream.is_busy && !is_listed(id))
    }

    /// Applies what the session `parent` reports about one of its subagents.
    pub fn apply_announcement(
        &mut self,
        events: &mut Vec<AgentEvent>,
        parent: Option<SubagentId>,
        update: SubagentUpdate,
    ) {
        let id = update.session_id.to_string();
        let subagent = self.0.entry(id.clone()).or_insert_with(|| Subagent {
            parent,
            name: "Subagent".to_owned(),
            stream: SessionStream::default(),
        });
        if let Some(title) = update.title.take() {
            subagent.name = title;
        }
        if let Some(state) = update.state.take() {
            self.apply_update(events, &id, SessionUpdate::StateUpdate(state));
        }
    }

    /// Applies an update of the session `id`, unless that is not a known subagent.
    pub fn apply_update(&mut self, events: &mut Vec<AgentEvent>, id: &str, update: SessionUpdate) {
        let Some(Subagent { parent, name, stream }) = self.0.get_mut(id) else { return };
        let id = SubagentId(id.to_owned());
        let mut own_events = Vec::new();
        match update {
            SessionUpdate::SubagentUpdate(update) => return self.apply_announcement(events, Some(id), update),
            SessionUpdate::StateUpdate(state) => match stream.apply_state(&mut own_events, state) {
                Some(TurnChange::Started) => {
                    stream.updates.clear_turn();
                    let start =
                        SubagentStart { id: id.clone(), parent: parent.clone(), call: None, name: name.clone() };
                    events.push(AgentEvent::SubagentStarted(start));
                }
                Some(TurnChange::Ended(reason)) => {
                    own_events.push(AgentEvent::TurnEnded(stream.build_result(reason, "")))
                }
                None => {}
            },
            SessionUpdate::SessionMessage(message) => translate_message(&mut own_events, stream, &id, message),
            // The context that the session shows is the main agent's.
            SessionUpdate::UsageUpdate(_) => {}
            update => stream.updates.translate_update(&mut own_events, update),
        }
        events.extend(own_events.into_iter().map(|event| event.into_subagent_event(&id)));
    }
}

fn translate_message(
    events: &mut Vec<AgentEvent>,
    stream: &mut SessionStream,
    id: &SubagentId,
    message: SessionMessage,
) {
    let Some(content) = message.content.value() else { return };
    let text: String = content.iter().map(format_block).collect();
    if message.sender_session_id.value().is_some_and(|sender| *sender.0 == *id.0) {
        stream.updates.emit_report(events, message.message_id, text);
    } else {
        events.push(AgentEvent::Notice(NoticeKind::Info, format!("Instructions: {text}")));
    }
}

/// Appends `login_hint` to the `message` of an error whose `code` asks for authentication.
pub fn describe_error(code: ErrorCode, message: String, login_hint: &str) -> String {
    if code == ErrorCode::AuthRequired && !login_hint.is_empty() {
        format!("{message}\n\n{login_hint}")
    } else {
        message
    }
}

/// `last_error` is the error notice that ended the turn's output, if there was one.
fn translate_stop_reason(reason: Option<StopReason>, last_error: Option<String>, login_hint: &str) -> RunResult {
    let build_error = |detail: String| RunResult::with_detail(Outcome::Error, detail);
    match reason {
        None | Some(StopReason::EndTurn) => last_error.map_or(Outcome::Completed.into(), build_error),
        Some(StopReason::Cancelled) => Outcome::Stopped.into(),
        Some(StopReason::MaxTurnRequests) => Outcome::StepLimit.into(),
        Some(StopReason::MaxTokens) => {
            RunResult::with_detail(Outcome::ContextExhausted, "The model ran out of tokens.")
        }
        Some(StopReason::Refusal) => build_error("The model refused to go on.".to_owned()),
        Some(StopReason::Error(reason)) => {
            let detail = reason.error.map(|error| describe_error(error.code, error.message, login_hint));
            RunResult { outcome: Outcome::Error, detail: detail.or(last_error) }
        }
        Some(other) => {
            build_error(format!("The agent stopped for a reason that Midturn does not know: {}", json!(other)))
        }
    }
}
