//! Reads the sessions that an agent had in a terminal. Each query starts the agent, and terminates it afterwards.

use std::{path::Path, time::Duration};

use anyhow::Context;
use futures::{FutureExt, future::BoxFuture};
use protocol::TerminalSession;
use tokio::{process::Command, time::timeout};

use super::{
    adapter::Adapter,
    agent_process::AgentProcess,
    history::HistoryTurn,
    rpc::{RpcConnection, Transport},
};

const QUERY_TIMEOUT: Duration = Duration::from_secs(60);

/// The methods receive a new connection, and perform the handshake themselves.
pub trait TerminalSessionReader: Adapter {
    /// Lists the sessions in `workspace`, most recently used first.
    fn list_sessions(
        connection: &mut RpcConnection<()>,
        workspace: &Path,
    ) -> impl Future<Output = anyhow::Result<Vec<TerminalSession>>> + Send;

    fn read_history(
        connection: &mut RpcConnection<()>,
        workspace: &Path,
        id: &str,
    ) -> impl Future<Output = anyhow::Result<Vec<HistoryTurn>>> + Send;
}

/// An agent that is about to be started for one query.
pub struct AgentQuery<'a> {
    pub label: &'a str,
    pub command: Command,
    pub workspace: &'a Path,
}

type QueryFuture<'a, T> = BoxFuture<'a, anyhow::Result<Vec<T>>>;

/// The queries of one [`TerminalSessionReader`], as values that a preset can hold.
pub struct TerminalQueries {
    pub list_sessions: fn(AgentQuery<'_>) -> QueryFuture<'_, TerminalSession>,
    pub read_history: for<'a> fn(AgentQuery<'a>, &'a str) -> QueryFuture<'a, HistoryTurn>,
}

impl TerminalQueries {
    pub const fn new<A: TerminalSessionReader>() -> Self {
        Self {
            list_sessions: |query| {
                let workspace = query.workspace;
                query
                    .run_agent(A::PING_METHOD, move |mut connection| async move {
                        A::list_sessions(&mut connection, workspace).await
                    })
                    .boxed()
            },
            read_history: |query, id| {
                let workspace = query.workspace;
                query
                    .run_agent(A::PING_METHOD, move |mut connection| async move {
                        A::read_history(&mut connection, workspace, id).await
                    })
                    .boxed()
            },
        }
    }
}

impl AgentQuery<'_> {
    async fn run_agent<T, Response: Future<Output = anyhow::Result<T>>>(
        mut self,
        ping_method: &'static str,
        send_query: impl FnOnce(RpcConnection<()>) -> Response,
    ) -> anyhow::Result<T> {
        let label = self.label;
        let (process, pipes) =
            AgentProcess::spawn_piped(&mut self.command).with_context(|| format!("{label} could not be started"))?;
        let connection = RpcConnection::new(Transport::from_pipes(pipes), ping_method);
        match timeout(QUERY_TIMEOUT, send_query(connection)).await.ok().context("it did not answer in time").flatten() {
            Ok(response) => {
                tokio::spawn(process.terminate_gracefully());
                Ok(response)
            }
            Err(error) => Err(process.into_error(label, &error).await),
        }
    }
}
