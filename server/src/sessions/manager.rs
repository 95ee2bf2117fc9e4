//! Routes requests to session tasks, and starts the tasks on demand.

use futures::future::join_all;
use intent::{Command, CommandResult, SessionId};
use protocol::{ServerFrame, SessionChange, SessionInfo};
use tokio::sync::{broadcast, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    context::TaskContext,
    feed::Feeds,
    inbox::{Inboxes, Reply, Request},
    model::restore_model,
    task::run_session_task,
};
use crate::{
    config::Config,
    journal::{self, Journal},
    paths::DataDirectory,
};

/// A socket that lags by more broadcasts than this is sent the whole session list again.
const BROADCAST_CAPACITY: usize = 256;

#[derive(Clone)]
pub struct Sessions(TaskContext);

impl Sessions {
    pub async fn recover_live_sessions(journal: Journal, config: Config, data: DataDirectory) -> journal::Result<Self> {
        let live = journal.list_live_sessions().await?;
        let sessions = Self(TaskContext {
            feeds: Feeds::new(journal.clone()),
            journal,
            config,
            data,
            inboxes: Inboxes::default(),
            broadcasts: broadcast::Sender::new(BROADCAST_CAPACITY),
            tasks: TaskTracker::new(),
            shutdown: CancellationToken::new(),
        });
        let results = join_all(live.iter().map(|info| sessions.send_request(info.id, Request::Recover))).await;
        for (info, result) in live.iter().zip(results) {
            if let Err(error) = result {
                tracing::error!(session = %info.id, "cannot recover: {error}");
            }
        }
        Ok(sessions)
    }

    pub fn get_feeds(&self) -> &Feeds {
        &self.0.feeds
    }

    /// Returns once the result is durable.
    pub async fn execute_command(&self, id: SessionId, command: Command) -> journal::Result<CommandResult> {
        self.send_request(id, |reply| Request::Command(command, reply)).await
    }

    /// Starts the session's runtime, so that it is ready when the user has finished typing.
    pub async fn prewarm_runtime(&self, id: SessionId) -> journal::Result<()> {
        self.send_request(id, Request::Prewarm).await
    }

    /// Starts the agent of a session with no messages, so that its modes and options can be chosen first.
    pub async fn prewarm_blank_session(&self, info: &SessionInfo) {
        if info.blank && info.runtime != runtime::DEMO {
            // A failure is reported when a message is sent.
            let _ = self.prewarm_runtime(info.id).await;
        }
    }

    /// Ends the runtime of an idle session, and returns false if the session is not idle.
    pub async fn release_runtime(&self, id: SessionId) -> journal::Result<bool> {
        self.send_request(id, Request::Release).await
    }

    /// Returns `None` if `change` alters the runtime or the workspace of a session that has a message.
    pub async fn change_session(&self, id: SessionId, change: SessionChange) -> journal::Result<Option<SessionInfo>> {
        // Other changes do not need the session's state, so they also work if that cannot be loaded.
        if change.runtime.is_some() || change.workspace.is_some() || change.model.is_some() {
            return self.send_request(id, |reply| Request::Change(change, reply)).await;
        }
        self.0.journal.change_session(self.0.journal.find_session_key(id).await?, change).await
    }

    /// Stores the model of a session that has none, so that the page shows the model that will be used.
    pub async fn restore_model(&self, id: SessionId) {
        let result = async {
            let key = self.0.journal.find_session_key(id).await?;
            restore_model(&self.0, key, &self.0.journal.read_session_info(key).await?).await
        };
        // A failure, such as a full disk, must not prevent reading the session.
        if let Err(error) = result.await {
            tracing::warn!(session = %id, "cannot store the model: {error}");
        }
    }

    pub async fn delete_session(&self, id: SessionId) -> journal::Result<()> {
        self.send_request(id, Request::Delete).await
    }

    pub fn subscribe_to_broadcasts(&self) -> broadcast::Receiver<ServerFrame> {
        self.0.broadcasts.subscribe()
    }

    pub fn broadcast_session(&self, info: SessionInfo) {
        self.broadcast_frame(ServerFrame::SessionChanged(info));
    }

    pub fn broadcast_frame(&self, frame: ServerFrame) {
        self.0.broadcast_frame(frame);
    }

    /// Ends every run and every runtime, and waits for the tasks to exit.
    pub async fn shut_down_tasks(&self) {
        self.0.shutdown.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    async fn send_request<T>(
        &self,
        id: SessionId,
        build_request: impl FnOnce(Reply<T>) -> Request,
    ) -> journal::Result<T> {
        let build_error = || journal::Error::Unavailable("the session was shut down".to_owned());
        if self.0.shutdown.is_cancelled() {
            return Err(build_error());
        }
        let (reply, receiver) = oneshot::channel();
        self.0.inboxes.deliver_request(id, build_request(reply), |inbox| {
            self.0.tasks.spawn(run_session_task(self.0.clone(), id, inbox));
        });
        receiver.await.map_err(|_| build_error())?
    }
}
