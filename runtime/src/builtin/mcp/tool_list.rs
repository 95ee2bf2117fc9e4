//! Fetches a server's tools, and tracks whether they have changed since.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Context;
use rmcp::{ClientHandler, Peer, RoleClient, model::SubscriptionFilter, service::NotificationContext};

use super::schema::flatten_root_schema;
use crate::builtin::{
    model::ToolSpec,
    tools::{McpTool, RegisteredTool},
};

/// The limit on a tool's name in every API.
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Default)]
pub struct ChangeListener {
    has_changed: Arc<AtomicBool>,
}

impl ClientHandler for ChangeListener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_changed.store(true, Ordering::Relaxed);
    }
}

impl ChangeListener {
    /// Returns whether the list has changed since the previous call.
    pub fn take_change(&self) -> bool {
        self.has_changed.swap(false, Ordering::Relaxed)
    }

    /// From protocol version 2026-07-28, a server sends notifications only to a subscription. Returns the future that
    /// receives them, or `None` if the server refuses the subscription.
    pub async fn subscribe_to_changes(self, peer: &Peer<RoleClient>) -> Option<impl Future<Output = ()> + use<>> {
        let mut subscription = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await.ok()?;
        Some(async move {
            while let Ok(Some(_)) = subscription.next().await {
                self.has_changed.store(true, Ordering::Relaxed);
            }
        })
    }
}

pub async fn fetch_tools(server_name: &str, peer: &Peer<RoleClient>) -> anyhow::Result<Vec<Arc<RegisteredTool>>> {
    peer.clear_response_cache().await;
    let mut tools: Vec<Arc<RegisteredTool>> = Vec::new();
    for tool in peer.list_all_tools().await.context("it did not list its tools")? {
        let mut name = qualify_tool_name(server_name, &tool.name);
        if tools.iter().any(|registered| registered.spec.name == name) {
            name = qualify_tool_name(server_name, &format!("{}_{}", tools.len(), tool.name));
        }
        let description = tool.description.unwrap_or_default().into_owned();
        tools.push(RegisteredTool::new(McpTool {
            spec: ToolSpec { name, description, parameters: flatten_root_schema(&tool.input_schema) },
            peer: peer.clone(),
            server_name: server_name.to_owned(),
            remote_name: tool.name.into(),
        }));
    }
    Ok(tools)
}

/// Returns the name under which the model calls `tool`.
fn qualify_tool_name(server: &str, tool: &str) -> String {
    let sanitize_character =
        |character: char| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' };
    format!("{server}__{tool}").chars().map(sanitize_character).take(MAX_NAME_BYTES).collect()
}
