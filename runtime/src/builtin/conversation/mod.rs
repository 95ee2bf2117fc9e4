//! The agent's conversation, as a fold over [`ConversationEvent`]s.
//!
//! The same fold replays the journal when the agent starts, and applies the agent's own events afterwards. The displayed,
//! replayed and sent conversations therefore cannot differ.

mod event;
mod file_versions;
mod item;
mod record;
mod state;

pub use self::{
    event::ConversationEvent,
    file_versions::FileVersion,
    item::{Call, Item, Part, Reply, ReplyBlock, UserMessage},
    record::{AgentRecord, ProviderData, RequestWorkaround, ToolImage},
    state::{BYTES_PER_TOKEN, Conversation},
};
