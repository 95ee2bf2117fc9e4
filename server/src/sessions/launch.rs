//! Starts a session's runtime with the session's settings.

use std::sync::Arc;

use intent::{AgentInfo, SessionState};
use protocol::SessionInfo;
use runtime::{AgentChoices, MODEL_OPTION, RuntimeHandle, SessionContext};

use super::{context::TaskContext, store::JournalStore};
use crate::journal::{Preferences, SessionKey};

pub(super) async fn start_runtime(
    context: &TaskContext,
    key: SessionKey,
    info: &SessionInfo,
    state: &SessionState,
) -> RuntimeHandle {
    let is_first_start = state.resume_token.is_none() && *state.agent == AgentInfo::default();
    let Preferences { mode, mut option_values } = if is_first_start && runtime::is_external_agent(&info.runtime) {
        // A session can start without the preferences.
        context.journal.read_preferences(info.runtime.clone()).await.unwrap_or_default()
    } else {
        let values = state.agent.options.iter().map(|option| (option.id.clone(), option.value.clone()));
        Preferences { mode: None, option_values: values.collect() }
    };
    option_values.extend(info.model.clone().map(|model| (MODEL_OPTION.to_owned(), model)));
    let mode = mode.unwrap_or_else(|| state.resolve_mode(context.config.get_current().default_mode));
    let mode_label = state.agent.modes.iter().find(|offered| offered.mode == mode).map(|offered| offered.label.clone());
    let session = SessionContext {
        workspace: info.workspace.clone().into(),
        state_directory: context.data.get_state_directory(info.id),
        settings: context.config.watch_runtime_settings(),
        resume_token: state.resume_token.clone(),
        mode,
        choices: AgentChoices { mode_label, option_values },
        store: Arc::new(JournalStore { journal: context.journal.clone(), key }),
    };
    runtime::start_runtime(&info.runtime, session)
        .unwrap_or_else(|error| RuntimeHandle::spawn_runtime(MissingRuntime(error)))
}

/// Replaces a runtime that is no longer configured, so that its run ends with the configuration error.
struct MissingRuntime(anyhow::Error);

impl runtime::Runtime for MissingRuntime {
    async fn serve_session(self, _: runtime::RuntimeChannel) -> anyhow::Result<()> {
        Err(self.0)
    }
}
