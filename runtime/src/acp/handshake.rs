//! Negotiates the version and capabilities, and opens the agent's session.

use agent_client_protocol_schema::{ProtocolVersion, v1, v2};
use anyhow::{Context, bail};
use intent::{Capabilities, Evidence, Steering};
use serde_json::Value;

use super::{
    messages::{AuthStatus, ClientCall, InitializeResponse, SessionList, SessionResponse, Version},
    settings::{SessionSettings, SettingsRequest},
    settings_messages::SettingsCall,
    streams::describe_error,
};
use crate::{
    SessionContext,
    external::{AdapterIo, AgentProfile, ImageSupport, RpcConnection, RpcError, json::parse_or_default},
    handle::LoginRequired,
};

/// In version 2 this agent accepts and withdraws steers without advertising it, and never reports an error as text.
const CLAUDE_AGENT_NAME: &str = "@agentclientprotocol/claude-agent-acp";
/// Claude lists no method of authentication to a client that cannot open a terminal.
const CLAUDE_LOGIN_HINT: &str = "Log in with `claude-agent-acp --cli auth login`.";
/// The version 1 agents that are known to keep the prompt and the partial text of a cancelled turn.
const PREEMPTIBLE_AGENT_NAMES: [&str; 2] = ["OpenCode", "qwen-code"];
/// This agent removes a cancelled turn from its conversation.
const GEMINI_AGENT_NAME: &str = "gemini-cli";

pub struct AcpSession {
    pub version: Version,
    pub id: String,
    /// The agent responds to `$/cancel_request` for a waiting prompt immediately and accurately.
    pub can_withdraw_prompts: bool,
    /// Tells the user how to log in. It is empty if the agent gives no instructions.
    pub login_hint: String,
}

/// `extensions` is the `_meta` of the version 1 capabilities, in which a client declares an agent's own extensions.
pub async fn initialize_connection<Tag>(
    connection: &mut RpcConnection<Tag>,
    extensions: Option<v1::Meta>,
) -> anyhow::Result<InitializeResponse> {
    let client = v2::Implementation::new("midturn", env!("CARGO_PKG_VERSION")).title("Midturn");
    let elicitation = v2::ElicitationCapabilities::new().form(v2::ElicitationFormCapabilities::new());
    let initialize = v2::InitializeRequest::new(ProtocolVersion::V2, client)
        .capabilities(v2::ClientCapabilities::new().elicitation(elicitation));
    let client_capabilities = extensions.map(|meta| v1::ClientCapabilities::new().meta(meta).into());
    connection.call_method(ClientCall::Initialize { request: initialize.into(), client_capabilities }).await
}

pub async fn open_session<Tag: From<SettingsRequest>>(
    io: &mut AdapterIo<Tag>,
    session: &SessionContext,
    extensions: Option<v1::Meta>,
) -> anyhow::Result<(AcpSession, SessionSettings, AgentProfile)> {
    let agent = initialize_connection(&mut io.connection, extensions).await?;
    let version = match agent.protocol_version.as_u64() {
        Some(1) => Version::V1,
        Some(2) => Version::V2,
        _ => bail!("it speaks version {} of the Agent Client Protocol, not 1 or 2", agent.protocol_version),
    };

    let is_claude = version == Version::V2 && agent.info.name == CLAUDE_AGENT_NAME;
    let listed_hint = agent.auth_methods.first().map_or_default(|method| method.description.as_str());
    let login_hint = if is_claude { CLAUDE_LOGIN_HINT } else { listed_hint }.to_owned();
    let can_resume = version == Version::V2 || agent.agent_capabilities.session_capabilities.resume.is_some();
    let opened = async {
        let response = resume_or_create_session(io, session, can_resume).await?;
        // Earlier messages were replayed history. Later ones report the session's settings and commands.
        io.connection.keep_other_messages();
        if is_claude {
            require_login(&mut io.connection).await?;
            io.connection.send_request(SettingsRequest::ReadQuota.into(), SettingsCall::ReadQuota {});
        }
        Ok(response)
    };
    let response = opened.await.map_err(|error| classify_error(error, &login_hint))?;
    let SessionResponse { session_id } = parse_or_default(&response);
    let id = session_id.filter(|id| !id.is_empty()).or_else(|| session.resume_token.clone());
    let id = id.context("it gave its session no id")?;

    let resume_command = build_resume_command(&agent, session, &id);
    let settings =
        SessionSettings::restore_choices(io, session, id.clone(), parse_or_default(&response), resume_command);
    let capabilities = derive_capabilities(version, &agent);
    let profile = AgentProfile::new("The agent", capabilities, id.clone(), derive_image_support(version, &agent));
    let profile = AgentProfile {
        can_be_preempted: is_claude || is_preemptible_v1_agent(&agent),
        // Claude never ends a turn that fails after two steers, if it took the first between two messages.
        steers_only_during_tool_calls: is_claude,
        can_withdraw_steers: is_claude,
        takes_plan_feedback_as_prompt: true,
        ..profile
    };
    Ok((AcpSession { version, id, can_withdraw_prompts: is_claude, login_hint }, settings, profile))
}

async fn resume_or_create_session<Tag>(
    io: &mut AdapterIo<Tag>,
    session: &SessionContext,
    can_resume: bool,
) -> anyhow::Result<Value> {
    let cwd = session.workspace.to_string_lossy().into_owned();
    let resume = session.resume_token.clone().map(|id| v1::LoadSessionRequest::new(id, &cwd));
    let resume = resume.map(if can_resume { ClientCall::ResumeSession } else { ClientCall::LoadSession });
    let build_create_call = || ClientCall::NewSession(v1::NewSessionRequest::new(&cwd));
    match (io.resume_or_create(resume, build_create_call()).await, &session.resume_token) {
        (Err(error), Some(id)) if error.is::<RpcError>() && is_session_unlisted(&mut io.connection, &cwd, id).await => {
            io.warn_of_lost_conversation(&error);
            io.connection.call_method(build_create_call()).await
        }
        (response, _) => response,
    }
}

/// Claude opens a session without a login. This gives the error with which other agents refuse the session.
async fn require_login<Tag>(connection: &mut RpcConnection<Tag>) -> Result<(), RpcError> {
    let code = v2::ErrorCode::AuthRequired;
    match connection.call_method(ClientCall::ReadAuthStatus {}).await {
        Ok(AuthStatus::Unauthenticated) => Err(RpcError::new(code.into(), code.to_string())),
        _ => Ok(()),
    }
}

fn classify_error(error: anyhow::Error, login_hint: &str) -> anyhow::Error {
    match error.downcast_ref::<RpcError>().map(|cause| (v2::ErrorCode::from(cause.code), cause.to_string())) {
        Some((code @ v2::ErrorCode::AuthRequired, text)) => {
            LoginRequired(describe_error(code, text, login_hint)).into()
        }
        _ => error,
    }
}

/// opencode reports a missing session as an internal error, so only its list of sessions tells the two apart.
async fn is_session_unlisted<Tag>(connection: &mut RpcConnection<Tag>, cwd: &str, id: &str) -> bool {
    let list = connection.call_method(ClientCall::ListSessions { cwd: cwd.to_owned() }).await;
    let Ok(Some(SessionList { sessions, next_cursor: None })) = list else { return false };
    sessions.iter().all(|session| session.session_id != id)
}

/// Steering is not probed, because one agent responds to `_session/steering` with success and ignores it.
fn derive_capabilities(version: Version, agent: &InitializeResponse) -> Capabilities {
    let is_advertised = agent.meta.steering.supported;
    let preemption_obstacle = match agent.agent_info.name.as_str() {
        _ if is_preemptible_v1_agent(agent) => "`steer_timing` is `next_step`",
        GEMINI_AGENT_NAME => "forgets a turn that is cancelled",
        _ => "may forget a turn that is cancelled",
    };
    let (steering, evidence) = match version {
        Version::V2 if agent.info.name == CLAUDE_AGENT_NAME => (Steering::AtNextStep, Evidence::Placement),
        Version::V2 if is_advertised => (Steering::AtNextStep, Evidence::PlacementWithErrorsAsText),
        Version::V1 if is_advertised => (Steering::AtNextStep, Evidence::Nothing),
        _ => (
            Steering::Unsupported(format!("it takes no messages during a turn, and {preemption_obstacle}")),
            Evidence::Nothing,
        ),
    };
    Capabilities::new(steering, evidence)
}

fn is_preemptible_v1_agent(agent: &InitializeResponse) -> bool {
    PREEMPTIBLE_AGENT_NAMES.contains(&agent.agent_info.name.as_str())
}

fn derive_image_support(version: Version, agent: &InitializeResponse) -> ImageSupport {
    let accepts_images = match version {
        Version::V1 => agent.agent_capabilities.prompt_capabilities.image,
        Version::V2 => {
            agent.capabilities.session.as_ref().and_then(|session| session.prompt.as_ref()?.image.as_ref()).is_some()
        }
    };
    if accepts_images { ImageSupport::TurnsAndSteers } else { ImageSupport::None }
}

/// The command line that continues session `id` in the agent's own terminal interface.
fn build_resume_command(agent: &InitializeResponse, session: &SessionContext, id: &str) -> Option<String> {
    match (agent.info.name.as_str(), agent.agent_info.name.as_str()) {
        (CLAUDE_AGENT_NAME, _) => session.build_resume_command(&["claude", "--resume", id]),
        (_, "OpenCode") => session.build_resume_command(&["opencode", "--session", id]),
        _ => None,
    }
}
