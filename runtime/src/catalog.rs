//! Lists the available runtimes, and starts one by name.

use std::path::Path;

use anyhow::Context;
use protocol::TerminalSession;

use crate::{
    Redactor, RuntimeHandle, SessionContext, Settings,
    builtin::{Builtin, DefaultProfile},
    demo::Demo,
    external::{HistoryTurn, LaunchConfig, list_launch_configs},
    secrets::redact_work,
};

pub const BUILTIN: &str = "builtin";
pub const DEMO: &str = "demo";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogEntry {
    pub name: String,
    pub label: String,
    /// Setup instructions, if the runtime cannot be used yet.
    pub install_hint: Option<String>,
    pub has_terminal_sessions: bool,
}

pub fn list_runtimes(settings: &Settings) -> Vec<CatalogEntry> {
    let setup_hint = settings.default_model.is_none().then(|| "Set up a model in Settings.".to_owned());
    let internal = [
        CatalogEntry {
            name: BUILTIN.to_owned(),
            label: "Midturn".to_owned(),
            install_hint: setup_hint,
            has_terminal_sessions: false,
        },
        CatalogEntry {
            name: DEMO.to_owned(),
            label: "Demo".to_owned(),
            install_hint: None,
            has_terminal_sessions: false,
        },
    ];
    let external = list_launch_configs(settings).map(|launch| CatalogEntry {
        install_hint: launch.get_install_hint(),
        has_terminal_sessions: launch.has_terminal_sessions(),
        name: launch.name,
        label: launch.label,
    });
    internal.into_iter().chain(external).collect()
}

pub fn is_external_agent(name: &str) -> bool {
    ![BUILTIN, DEMO].contains(&name)
}

/// An external agent's process starts at once. The built-in agent only lists its provider's models.
pub fn start_runtime(name: &str, session: SessionContext) -> anyhow::Result<RuntimeHandle> {
    let redactor = Redactor::from_settings(&session.settings.borrow());
    let handle = match name {
        BUILTIN => RuntimeHandle::spawn_runtime(Builtin { session, profile: DefaultProfile }),
        DEMO => RuntimeHandle::spawn_runtime(Demo(session)),
        _ => {
            let launch = find_launch_config(name, &session.settings.borrow())?;
            launch.start_runtime(session)
        }
    };
    Ok(handle.with_redactor(redactor))
}

/// Lists the sessions that the agent `name` had in a terminal in `workspace`, most recently used first.
pub async fn list_terminal_sessions(
    name: &str,
    settings: &Settings,
    workspace: &Path,
) -> anyhow::Result<Vec<TerminalSession>> {
    let redactor = Redactor::from_settings(settings);
    let launch = find_launch_config(name, settings)?;
    let (queries, query) = launch.prepare_query(settings, workspace)?;
    let mut sessions = (queries.list_sessions)(query).await.map_err(|error| redact_error(&redactor, &error))?;
    for session in &mut sessions {
        redactor.redact_in_place(&mut session.title);
    }
    Ok(sessions)
}

pub async fn read_terminal_history(
    name: &str,
    settings: &Settings,
    workspace: &Path,
    id: &str,
) -> anyhow::Result<Vec<HistoryTurn>> {
    let redactor = Redactor::from_settings(settings);
    let launch = find_launch_config(name, settings)?;
    let (queries, query) = launch.prepare_query(settings, workspace)?;
    let mut turns = (queries.read_history)(query, id).await.map_err(|error| redact_error(&redactor, &error))?;
    for HistoryTurn { text, work, result, .. } in &mut turns {
        for text in text.iter_mut().chain(&mut result.detail) {
            redactor.redact_in_place(text);
        }
        for work in work {
            redact_work(&redactor, work);
        }
    }
    Ok(turns)
}

fn redact_error(redactor: &Redactor, error: &anyhow::Error) -> anyhow::Error {
    anyhow::Error::msg(redactor.redact_text(&format!("{error:#}")))
}

fn find_launch_config(name: &str, settings: &Settings) -> anyhow::Result<LaunchConfig> {
    list_launch_configs(settings)
        .find(|launch| launch.name == name)
        .with_context(|| format!("There is no agent called \"{name}\"."))
}
