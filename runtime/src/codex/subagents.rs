//! Tracks the threads of subagents, whose notifications arrive on the session's connection.

use std::collections::HashMap;

use intent::{CallId, Content, Usage};

use super::{
    items::{ItemTranslator, build_command_exit, build_run_result},
    server_messages::{ActivityKind, Item, ServerNotification},
    usage::UsageTracker,
};
use crate::external::{AgentEvent, SubagentId, SubagentStart};

const SPAWN_TOOL: &str = "spawnAgent";

#[derive(Default)]
pub struct Subagents {
    threads: HashMap<SubagentId, SubagentThread>,
    /// The origin in the last spawn call that started. A thread can start its turn before that call names it.
    last_spawn: Origin,
}

#[derive(Default)]
struct SubagentThread {
    origin: Origin,
    turn_id: Option<String>,
    items: ItemTranslator,
    usage: UsageTracker,
}

#[derive(Clone, Default)]
struct Origin {
    parent: Option<SubagentId>,
    call: Option<CallId>,
    name: Option<String>,
}

impl Subagents {
    pub fn get_turn_id(&self, id: &SubagentId) -> Option<String> {
        self.threads.get(id)?.turn_id.clone()
    }

    pub fn get_items(&self, id: &SubagentId) -> Option<&ItemTranslator> {
        self.threads.get(id).map(|thread| &thread.items)
    }

    /// Starts a run for each subagent that a notification of `parent` announces, so that the session is not idle
    /// between the end of the parent's turn and the start of the subagent's.
    pub fn detect_spawns(&mut self, parent: Option<&SubagentId>, notification: &ServerNotification) -> Vec<AgentEvent> {
        let (ServerNotification::ItemStarted { item } | ServerNotification::ItemCompleted { item }) = notification
        else {
            return Vec::new();
        };
        let parent = parent.cloned();
        match item {
            Item::CollabAgentToolCall { id, tool, prompt, receiver_thread_ids, .. } if tool == SPAWN_TOOL => {
                let name = Some(Content::from_text(&prompt.0).derive_title()).filter(|name| !name.is_empty());
                let origin = Origin { parent, call: Some(CallId(id.0.clone())), name };
                self.last_spawn = origin.clone();
                receiver_thread_ids.iter().filter_map(|id| self.register_thread(id, origin.clone())).collect()
            }
            Item::SubAgentActivity { kind, agent_thread_id, agent_path } => {
                let origin = Origin { parent, call: None, name: agent_path.rsplit('/').next().map(str::to_owned) };
                let start = self.register_thread(agent_thread_id, origin);
                start.filter(|_| matches!(kind, Some(ActivityKind::Started))).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn handle_notification(
        &mut self,
        events: &mut Vec<AgentEvent>,
        id: SubagentId,
        notification: ServerNotification,
    ) {
        let spawns = self.detect_spawns(Some(&id), &notification);
        if let ServerNotification::TurnStarted { .. } = notification {
            self.register_thread(&id.0, self.last_spawn.clone());
        }
        let Some(thread) = self.threads.get_mut(&id) else { return };
        let mut thread_events = Vec::from_iter(build_command_exit(&notification));
        match notification {
            ServerNotification::TurnStarted { turn } => {
                thread.turn_id = Some(turn.id.0);
                events.push(thread.origin.build_start(id.clone()));
                thread_events.push(AgentEvent::ReadyForInterrupt);
            }
            ServerNotification::TurnCompleted { turn } => {
                thread.turn_id = None;
                thread.items.drop_partial_message(&mut thread_events);
                thread_events.push(AgentEvent::TurnEnded(build_run_result(turn)));
            }
            ServerNotification::TokenUsageUpdated { token_usage } => {
                // The session shows the size of the main agent's context.
                let usage = thread.usage.translate_usage(&token_usage);
                let tokens = usage.map(|usage| Usage { context_used: None, context_window: None, ..usage });
                thread_events.extend(tokens.map(AgentEvent::TokenUsage));
            }
            notification => thread.items.translate_notification(&mut thread_events, notification),
        }
        events.extend(thread_events.into_iter().map(|event| AgentEvent::Subagent(id.clone(), event.into())));
        events.extend(spawns);
    }

    /// Returns the event that starts the subagent, unless its thread is already known.
    fn register_thread(&mut self, thread_id: &str, origin: Origin) -> Option<AgentEvent> {
        let id = SubagentId(thread_id.to_owned());
        if self.threads.contains_key(&id) {
            return None;
        }
        let start = origin.build_start(id.clone());
        self.threads.insert(id, SubagentThread { origin, ..SubagentThread::default() });
        Some(start)
    }
}

impl Origin {
    fn build_start(&self, id: SubagentId) -> AgentEvent {
        let Self { parent, call, name } = self.clone();
        AgentEvent::SubagentStarted(SubagentStart {
            id,
            parent,
            call,
            name: name.unwrap_or_else(|| "Subagent".to_owned()),
        })
    }
}
