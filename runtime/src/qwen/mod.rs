//! The adapter for `qwen --acp`: the ACP adapter, and Qwen Code's extensions for questions, subagents, background
//! commands and the turns that it starts.

mod adapter;
mod messages;
mod subagents;

pub use adapter::QwenAdapter;
