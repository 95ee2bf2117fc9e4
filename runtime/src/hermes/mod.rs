//! The adapter for the gateway of Hermes's terminal interface.
//!
//! Hermes appends a steer to the result of a tool call. If no call is running it discards the steer, and it never
//! reports which happened. So a steer preempts the turn. With preemption off, steers are deferred until a tool runs,
//! and none is reported as placed.

mod adapter;
mod gateway;
mod jobs;
mod messages;
mod requests;
mod skills;
mod subagents;
mod turn;

pub use adapter::HermesAdapter;
pub use gateway::find_gateway;
