//! What a session provides to its runtime.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use futures::{future::BoxFuture, stream::BoxStream};
use intent::{AttachmentId, Event, Mode};
use tokio::sync::watch;

use crate::Settings;

#[derive(Clone)]
pub struct SessionContext {
    pub workspace: PathBuf,
    /// A directory for the runtime's own files. The runtime creates it, and it is deleted with the session.
    pub state_directory: PathBuf,
    /// The current settings, which can change while the runtime is running.
    pub settings: watch::Receiver<Arc<Settings>>,
    /// The last resume token that a runtime of this session sent.
    pub resume_token: Option<String>,
    /// The session's mode when the runtime starts. An external agent is configured with its nearest equivalent.
    pub mode: Mode,
    pub choices: AgentChoices,
    pub store: Arc<dyn SessionStore>,
}

/// The settings that an agent restores when it starts.
#[derive(Clone, Default)]
pub struct AgentChoices {
    /// The agent's name for the session's mode. `None` if the agent has not yet offered that mode to the session.
    pub mode_label: Option<String>,
    /// The keys are option ids.
    pub option_values: BTreeMap<String, String>,
}

impl SessionContext {
    /// Returns a shell command that runs `words` in the workspace, or `None` if they cannot be quoted.
    pub(crate) fn build_resume_command(&self, words: &[&str]) -> Option<String> {
        let directory = shlex::try_quote(self.workspace.to_str()?).ok()?;
        Some(format!("cd {directory} && {}", shlex::try_join(words.iter().copied()).ok()?))
    }
}

/// Read access to a session's stored data.
pub trait SessionStore: Send + Sync {
    /// Streams the session's events in batches, oldest first.
    fn stream_history(&self) -> BoxStream<'_, anyhow::Result<Vec<Event>>>;

    fn read_attachment(&self, id: AttachmentId) -> BoxFuture<'_, anyhow::Result<Vec<u8>>>;
}
