//! Starts one MCP server, or connects to it, and performs the handshake.

use std::{collections::BTreeMap, env, path::Path, sync::Arc};

use anyhow::{Context, bail};
use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    RoleClient,
    model::ProtocolVersion,
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use tokio::{
    io::{self, AsyncReadExt},
    process::ChildStderr,
};
use tokio_util::task::AbortOnDropHandle;

use super::tool_list::{ChangeListener, fetch_tools};
use crate::{
    Settings,
    builtin::{shell_process::build_command, tools::RegisteredTool},
    http::get_http_client,
    process::{Pipes, ProcessTree},
    secrets::Redactor,
    settings::{McpServer, Secret},
};

/// The limit on the stderr output that is quoted when a server fails to start.
const MAX_STDERR_BYTES: u64 = 2 << 10;

type Service = RunningService<RoleClient, ChangeListener>;

pub struct Connection {
    pub tools: Vec<Arc<RegisteredTool>>,
    service: Service,
    _subscription: Option<AbortOnDropHandle<()>>,
    _processes: Option<ProcessTree>,
}

impl Connection {
    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    pub async fn refresh_tools(&mut self, server_name: &str) {
        if self.service.service().take_change()
            && let Ok(tools) = fetch_tools(server_name, self.service.peer()).await
        {
            self.tools = tools;
        }
    }
}

/// Tries `initialize` first, because some older servers exit or hang if another request precedes it. A server that has
/// only protocol version 2026-07-28 or later refuses that, and gets `server/discover` on a new connection.
pub async fn connect_server(
    name: &str,
    config: &McpServer,
    settings: &Settings,
    workspace: &Path,
) -> anyhow::Result<Connection> {
    let mut subscription = None;
    let (service, processes) = match start_service(config, ClientLifecycleMode::Initialize, settings, workspace).await {
        Ok(started) => started,
        Err(error) => {
            let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            let (service, processes) =
                start_service(config, lifecycle, settings, workspace).await.map_err(|_| error)?;
            subscription = service.service().clone().subscribe_to_changes(service.peer()).await;
            (service, processes)
        }
    };
    Ok(Connection {
        tools: fetch_tools(name, service.peer()).await?,
        service,
        _subscription: subscription.map(|future| AbortOnDropHandle::new(tokio::spawn(future))),
        _processes: processes,
    })
}

async fn start_service(
    config: &McpServer,
    lifecycle: ClientLifecycleMode,
    settings: &Settings,
    workspace: &Path,
) -> anyhow::Result<(Service, Option<ProcessTree>)> {
    match config {
        McpServer::Stdio { command, env } => {
            let (service, processes) = spawn_server(command, env, lifecycle, settings, workspace).await?;
            Ok((service, Some(processes)))
        }
        McpServer::Http { url, key, headers } => {
            let client = get_http_client(&Url::parse(url).context("its URL is not valid")?)?;
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.auth_header = key.as_ref().map(|key| key.expose_secret().to_owned());
            for (name, value) in headers {
                let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose_secret()).ok());
                config.custom_headers.extend([header.with_context(|| format!("its header {name:?} is not valid"))?]);
            }
            let transport = StreamableHttpClientTransport::with_client(client, config);
            Ok((ChangeListener::default().serve_with_lifecycle(transport, lifecycle).await?, None))
        }
    }
}

async fn spawn_server(
    command: &[String],
    env: &BTreeMap<String, Secret>,
    lifecycle: ClientLifecycleMode,
    settings: &Settings,
    workspace: &Path,
) -> anyhow::Result<(Service, ProcessTree)> {
    let (program, arguments) = command.split_first().context("its command is empty")?;
    let mut command = build_command(&expand_home(program), workspace, settings);
    command.args(arguments.iter().map(|argument| expand_home(argument)));
    command.envs(env.iter().map(|(name, value)| (name, expand_home(value.expose_secret()))));
    let (processes, Pipes { stdin, stdout, stderr }) =
        ProcessTree::spawn_piped(&command).with_context(|| format!("{program} cannot be run"))?;
    let stderr = tokio::spawn(read_stderr(stderr, settings.redactor.clone()));
    match ChangeListener::default().serve_with_lifecycle((stdout, stdin), lifecycle).await {
        Ok(service) => Ok((service, processes)),
        Err(error) => {
            // Killing the server closes its stderr, which completes `read_stderr`.
            processes.kill_processes().await;
            let reason = stderr.await.ok().filter(|text| !text.is_empty()).unwrap_or_else(|| error.to_string());
            bail!("{program} did not start as an MCP server: {reason}")
        }
    }
}

/// Returns the first [`MAX_STDERR_BYTES`], and discards the rest so that the server never blocks on a full pipe.
async fn read_stderr(mut stderr: ChildStderr, redactor: Redactor) -> String {
    let mut prefix = Vec::new();
    let _ = (&mut stderr).take(MAX_STDERR_BYTES).read_to_end(&mut prefix).await;
    let _ = io::copy(&mut stderr, &mut io::sink()).await;
    let is_truncated = prefix.len() as u64 == MAX_STDERR_BYTES;
    let mut text = String::from_utf8_lossy_owned(prefix);
    // `drain_redacted_text` omits the start of a secret that the limit has split.
    let text = if is_truncated { redactor.drain_redacted_text(&mut text) } else { text };
    text.trim().to_owned()
}

/// Expands a leading `~`, as a shell would.
fn expand_home(text: &str) -> String {
    let remainder = text.strip_prefix('~').filter(|remainder| remainder.is_empty() || remainder.starts_with('/'));
    match remainder.zip(env::home_dir()) {
        Some((remainder, home)) => format!("{}{remainder}", home.display()),
        None => text.to_owned(),
    }
}
