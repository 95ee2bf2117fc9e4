//! Listing and revoking the grants that apply to a session.

use axum::{
    Json,
    extract::{Query, State},
};
use intent::{Action, Command, CommandId, Grant, GrantScope};
use protocol::GrantInfo;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{error::HttpError, extract::SessionPath, state::App};

#[derive(Deserialize)]
pub struct RevocationQuery {
    id: String,
}

pub async fn list_grants(State(app): State<App>, session: SessionPath) -> Result<Json<Vec<GrantInfo>>, HttpError> {
    let grants = read_grants(&app, session).await?;
    Ok(Json(grants.iter().map(|(scope, grant)| build_grant_info(*scope, grant)).collect()))
}

/// Returns the remaining grants. Revoking a grant that no longer exists is a no-op.
pub async fn revoke_grant(
    State(app): State<App>,
    session: SessionPath,
    Query(RevocationQuery { id }): Query<RevocationQuery>,
) -> Result<Json<Vec<GrantInfo>>, HttpError> {
    let grants = read_grants(&app, session).await?;
    match grants.into_iter().find(|(scope, grant)| build_grant_info(*scope, grant).id == id) {
        Some((GrantScope::Session, grant)) => {
            let command = Command { id: CommandId(Uuid::new_v4()), action: Action::RevokeGrant(grant) };
            app.sessions.execute_command(session.id, command).await??;
        }
        Some((GrantScope::Project, grant)) => app.journal.delete_project_grant(session.key, &grant).await?,
        None => {}
    }
    list_grants(State(app), session).await
}

async fn read_grants(app: &App, session: SessionPath) -> Result<Vec<(GrantScope, Grant)>, HttpError> {
    let session_grants = app.journal.read_state(session.key).await?.grants;
    let project_grants = app.journal.list_project_grants(session.key).await?;
    let session_grants = session_grants.into_iter().map(|grant| (GrantScope::Session, grant));
    Ok(session_grants.chain(project_grants.into_iter().map(|grant| (GrantScope::Project, grant))).collect())
}

/// The id is derived from the grant, so a stale list cannot revoke a different one.
fn build_grant_info(scope: GrantScope, grant: &Grant) -> GrantInfo {
    let (description, subject) = match grant {
        Grant::Command(script) => ("This exact command", script),
        Grant::CommandPrefix(prefix) => ("Commands that start with this", prefix),
        Grant::UnsandboxedPrefix(prefix) => ("Commands that start with this, outside the sandbox", prefix),
        Grant::FileWrite(path) => ("Any change to this file", path),
        Grant::FileRead(path) => ("Any read of this file", path),
        Grant::McpCall(call) => ("This exact MCP call", call),
    };
    let scope = match scope {
        GrantScope::Session => "session",
        GrantScope::Project => "project",
    };
    let label = format!("{description}, in this {scope}");
    let digest = Sha256::new().chain_update(&label).chain_update(subject).finalize();
    let id = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    GrantInfo { id, scope: scope.to_owned(), subject: subject.clone(), label }
}
