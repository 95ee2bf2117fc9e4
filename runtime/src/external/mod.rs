//! The code that the adapters for external agents share.
//!
//! ```text
//! Effect       --> RunDriver --> AgentCommand --> Adapter --> RpcConnection --> AgentProcess
//! RuntimeEvent <--           <-- AgentEvent   <--         <--               <--
//! ```
//!
//! The driver holds the state of the run, and an [`Adapter`] only translates. Neither awaits anything after the
//! handshake, so the agent's messages are handled in the order in which it sent them. Receipts depend on that order.

mod adapter;
mod agent_process;
pub mod diff;
mod driver;
mod framing;
mod history;
mod http_api;
pub mod json;
mod launch;
mod polled_jobs;
mod prompt;
mod rpc;
mod serve;
mod terminal_sessions;
#[cfg(test)]
mod tests;
pub mod tool_conventions;
mod turn;

pub use adapter::{Adapter, AdapterIo, SettingChange};
pub use agent_process::AgentProcess;
pub use history::HistoryTurn;
pub use http_api::{EVENT_METHOD, HttpApi};
pub use launch::{LaunchConfig, list_launch_configs};
pub use polled_jobs::{JobExit, POLL_INTERVAL, PolledJobs};
pub use prompt::Prompt;
pub use rpc::{Frame, IncomingMessage, MethodCall, RpcConnection, RpcError, Transport, UNEXPECTED_EXIT};
pub use terminal_sessions::TerminalSessionReader;
pub use turn::{
    AgentCommand, AgentEvent, AgentPermissionRequest, AgentProfile, BackgroundCommand, ImageSupport, InputRequest,
    RpcId, SubagentId, SubagentStart,
};
