//! A session of the built-in agent keeps its model when the default model changes.

use intent::{Command, limits};
use protocol::{ServerFrame, SessionChange, SessionInfo};

use super::{context::TaskContext, store::JournalStore};
use crate::journal::{Result, SessionKey};

/// Gives the message in `command` a model name that includes the provider. The first such name becomes the session's.
pub(super) async fn assign_model(
    context: &TaskContext,
    key: SessionKey,
    info: SessionInfo,
    command: &mut Command,
) -> Result<()> {
    let is_new_message = command.get_new_message_id().is_some();
    let Some(content) = command.action.get_content_mut().filter(|_| info.runtime == runtime::BUILTIN) else {
        // An external agent holds its model as an option.
        command.set_default_model(info.model.filter(|_| !runtime::is_external_agent(&info.runtime)));
        return Ok(());
    };
    let config = context.config.get_current();
    if content.model != info.model {
        content.model = content.model.take().map(|name| config.qualify_model_name(name));
    }
    if !is_new_message {
        return Ok(());
    }
    let session_model = restore_model(context, key, &info).await?;
    content.model = content.model.take().or(session_model.clone()).or_else(|| config.get_default_model());
    if session_model.is_none() && content.model.as_ref().is_some_and(|name| name.len() <= limits::NAME_BYTES) {
        store_model(context, key, content.model.clone()).await?;
    }
    Ok(())
}

/// Version 0.1.0 stored no model for a session that used the default one. Such a session gets the model that it used
/// last. Returns the session's model.
pub(super) async fn restore_model(
    context: &TaskContext,
    key: SessionKey,
    info: &SessionInfo,
) -> Result<Option<String>> {
    if info.model.is_some() || info.blank || info.runtime != runtime::BUILTIN {
        return Ok(info.model.clone());
    }
    let store = JournalStore { journal: context.journal.clone(), key };
    // The runtime reads the same history, and reports the error.
    let model = runtime::find_last_model(&store, &context.config.get_current().runtime).await.unwrap_or_default();
    store_model(context, key, model.clone()).await?;
    Ok(model)
}

async fn store_model(context: &TaskContext, key: SessionKey, model: Option<String>) -> Result<()> {
    if model.is_some()
        && let Some(info) = context.journal.change_session(key, SessionChange { model, ..Default::default() }).await?
    {
        context.broadcast_frame(ServerFrame::SessionChanged(info));
    }
    Ok(())
}
