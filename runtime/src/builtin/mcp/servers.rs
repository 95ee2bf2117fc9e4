//! The set of a session's MCP servers, which follows the settings.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use anyhow::anyhow;
use futures::future::join_all;
use tokio::time::timeout;

use super::connection::{Connection, connect_server};
use crate::{Settings, builtin::tools::RegisteredTool, settings::McpServer};

/// Long enough for `npx` to download a server.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const REFRESH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct McpServers {
    servers: BTreeMap<String, Server>,
}

struct Server {
    config: McpServer,
    /// `None` if the server failed to start. It is not retried until `config` changes, so that it delays only one run.
    connection: Option<Connection>,
}

impl McpServers {
    pub fn is_up_to_date(&self, settings: &Settings) -> bool {
        self.servers.len() == settings.mcp.len()
            && self.servers.iter().all(|(name, server)| server.is_current(name, settings))
    }

    /// Terminates the servers that have changed or disconnected, and starts the missing ones. Returns an error message
    /// for each server that failed to start.
    pub async fn update_servers(&mut self, settings: &Settings, workspace: &Path) -> Vec<String> {
        self.servers.retain(|name, server| server.is_current(name, settings));
        let missing = settings.mcp.iter().filter(|(name, _)| !self.servers.contains_key(*name));
        let attempts = missing.map(|(name, config)| async move {
            let result = timeout(START_TIMEOUT, connect_server(name, config, settings, workspace)).await;
            (name, config, result.unwrap_or_else(|_| Err(anyhow!("it did not answer in time"))))
        });
        let mut errors = Vec::new();
        for (name, config, result) in join_all(attempts).await {
            if let Err(error) = &result {
                errors.push(format!("The MCP server {name} is left out: {error:#}"));
            }
            self.servers.insert(name.clone(), Server { config: config.clone(), connection: result.ok() });
        }
        errors
    }

    /// Fetches the tools of the servers that have announced a change. A server that fails keeps its previous tools.
    pub async fn refresh_tools(&mut self) {
        for (name, server) in &mut self.servers {
            if let Some(connection) = &mut server.connection {
                let _ = timeout(REFRESH_TIMEOUT, connection.refresh_tools(name)).await;
            }
        }
    }

    pub fn list_tools(&self) -> Vec<Arc<RegisteredTool>> {
        let connections = self.servers.values().flat_map(|server| &server.connection);
        connections.flat_map(|connection| connection.tools.iter().cloned()).collect()
    }
}

impl Server {
    fn is_current(&self, name: &str, settings: &Settings) -> bool {
        settings.mcp.get(name) == Some(&self.config) && !self.connection.as_ref().is_some_and(Connection::is_closed)
    }
}
