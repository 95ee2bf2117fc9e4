//! Clients of MCP servers. Each session starts its own servers, in its workspace, before its first request.

mod connection;
mod schema;
mod servers;
mod tool_list;

pub use self::servers::McpServers;
