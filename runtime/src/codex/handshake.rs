//! Initializes the connection, checks the login, and opens the session's thread.

use anyhow::ensure;
use intent::{Capabilities, Evidence, Steering};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{
    client_messages::{
        ApprovalPolicy, ApprovalsReviewer, ClientCapabilities, ClientInfo, ClientNotification, ClientRequest,
        ThreadOptions,
    },
    commands::Commands,
    server_responses::{AccountResponse, ConfigResponse, ModelList, SkillList, ThreadResponse},
    settings::ThreadSettings,
};
use crate::{
    SessionContext,
    external::{AdapterIo, AgentProfile, ImageSupport, RpcConnection, RpcError},
    handle::LoginRequired,
};

const LOGIN_HINT: &str = "Run `codex login`, or `printenv OPENAI_API_KEY | codex login --with-api-key`.";

pub struct OpenThread {
    /// Its `resume_token` is the thread's id.
    pub profile: AgentProfile,
    pub settings: ThreadSettings,
    pub commands: Commands,
    pub has_account: bool,
}

pub async fn initialize_connection<Tag>(connection: &mut RpcConnection<Tag>) -> anyhow::Result<()> {
    let client_info = ClientInfo { name: "midturn", title: "Midturn", version: env!("CARGO_PKG_VERSION") };
    // Background terminals and plan mode are in the experimental API.
    let capabilities = ClientCapabilities { experimental_api: true };
    connection.call_method::<IgnoredAny>(ClientRequest::Initialize { client_info, capabilities }).await?;
    connection.send_notification(ClientNotification::Initialized);
    Ok(())
}

/// Opens the thread last, because Codex can then start a turn, and a handshake request skips notifications.
pub async fn open_thread<Tag>(io: &mut AdapterIo<Tag>, session: &SessionContext) -> anyhow::Result<OpenThread> {
    let connection = &mut io.connection;
    initialize_connection(connection).await?;
    let AccountResponse { account, requires_openai_auth } =
        call_optional_method(connection, ClientRequest::ReadAccount {}).await?;
    ensure!(account.is_some() || !requires_openai_auth, LoginRequired(LOGIN_HINT.to_owned()));
    let cwd = session.workspace.to_string_lossy().into_owned();
    let ConfigResponse { config } =
        call_optional_method(connection, ClientRequest::ReadConfig { cwd: cwd.clone() }).await?;
    let models: ModelList = call_optional_method(connection, ClientRequest::ListModels {}).await?;
    let skills: SkillList =
        call_optional_method(connection, ClientRequest::ListSkills { cwds: vec![cwd.clone()] }).await?;

    // The sandbox is set afterwards, because a thread that starts with a writable one marks its project as trusted.
    let options =
        ThreadOptions { cwd, approvals_reviewer: ApprovalsReviewer::User, approval_policy: ApprovalPolicy::Untrusted };
    let resume = session.resume_token.clone().map(|thread_id| ClientRequest::ResumeThread {
        thread_id,
        exclude_turns: true,
        options: options.clone(),
    });
    let ThreadResponse { thread, model, reasoning_effort } =
        io.resume_or_create(resume, ClientRequest::StartThread(options)).await?;

    let mut settings = ThreadSettings::new(config, models.data, model, reasoning_effort);
    settings.set_mode(session.mode);
    for (id, value) in &session.choices.option_values {
        settings.set_option(id, value.clone());
    }
    let capabilities = Capabilities::new(Steering::Immediate, Evidence::Placement);
    let profile = AgentProfile::new("Codex", capabilities, thread.id, ImageSupport::TurnsAndSteers);
    let profile = AgentProfile { has_background_commands: true, ..profile };
    Ok(OpenThread { profile, settings, commands: skills.into(), has_account: account.is_some() })
}

/// An error response gives the default value, because a session can work without the result.
async fn call_optional_method<Tag, Response: DeserializeOwned + Default>(
    connection: &mut RpcConnection<Tag>,
    request: ClientRequest,
) -> anyhow::Result<Response> {
    match connection.call_method(request).await {
        Err(error) if error.is::<RpcError>() => Ok(Response::default()),
        result => result,
    }
}
