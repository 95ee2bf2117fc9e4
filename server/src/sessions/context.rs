//! The resources that all session tasks share.

use protocol::ServerFrame;
use tokio::sync::broadcast;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{feed::Feeds, inbox::Inboxes};
use crate::{config::Config, journal::Journal, paths::DataDirectory};

#[derive(Clone)]
pub struct TaskContext {
    pub journal: Journal,
    pub feeds: Feeds,
    pub config: Config,
    pub data: DataDirectory,
    pub inboxes: Inboxes,
    pub broadcasts: broadcast::Sender<ServerFrame>,
    pub tasks: TaskTracker,
    pub shutdown: CancellationToken,
}

impl TaskContext {
    pub fn broadcast_frame(&self, frame: ServerFrame) {
        // Sending fails only if no socket is open.
        let _ = self.broadcasts.send(frame);
    }
}
