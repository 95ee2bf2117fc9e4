//! The tools that the model can call.
//!
//! To add a tool, implement [`tool::Tool`] in a new module, and add it to the list in [`registry`].

mod ask_user;
mod coercion;
mod context;
mod edit_file;
mod find;
mod glob;
mod grep;
mod job;
mod mcp_tool;
mod output;
mod permission;
mod propose_plan;
mod read_file;
mod registry;
mod schema;
mod search;
mod shell;
mod tool;
mod write_file;

pub use self::{
    context::{ToolContext, ToolEnvironment},
    mcp_tool::McpTool,
    output::{ToolError, ToolOutput},
    registry::{RegisteredTool, ToolRegistry},
};
