//! The request channels of session tasks.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use intent::{Command, CommandResult, SessionId};
use protocol::{SessionChange, SessionInfo};
use tokio::sync::{mpsc, oneshot};

use crate::{journal, sync::lock_mutex};

pub type Reply<T> = oneshot::Sender<journal::Result<T>>;
/// Unbounded, because each sender waits for its reply before it sends again.
pub type Inbox = mpsc::UnboundedReceiver<Request>;

pub enum Request {
    Command(Command, Reply<CommandResult>),
    /// Ends the runs and jobs that a killed server left active.
    Recover(Reply<()>),
    Prewarm(Reply<()>),
    /// The reply is `None` if the session has a message, and the change alters its runtime or workspace.
    Change(SessionChange, Reply<Option<SessionInfo>>),
    /// The reply is false if the session has active work.
    Release(Reply<bool>),
    Delete(Reply<()>),
}

impl Request {
    pub fn reply_with_error(self, error: journal::Error) {
        match self {
            Self::Command(_, reply) => send_reply(reply, Err(error)),
            Self::Change(_, reply) => send_reply(reply, Err(error)),
            Self::Release(reply) => send_reply(reply, Err(error)),
            Self::Recover(reply) | Self::Prewarm(reply) | Self::Delete(reply) => send_reply(reply, Err(error)),
        }
    }
}

pub fn send_reply<T>(reply: Reply<T>, result: journal::Result<T>) {
    // Sending fails only if the requester was cancelled.
    let _ = reply.send(result);
}

/// Delivery and removal share one lock, so a request never enters the inbox of a task that is exiting.
#[derive(Clone, Default)]
pub struct Inboxes(Arc<Mutex<HashMap<SessionId, mpsc::UnboundedSender<Request>>>>);

impl Inboxes {
    /// Calls `spawn_task` first if the session has no task.
    pub fn deliver_request(&self, id: SessionId, request: Request, spawn_task: impl FnOnce(Inbox)) {
        let mut senders = lock_mutex(&self.0);
        if senders.get(&id).is_none_or(mpsc::UnboundedSender::is_closed) {
            let (sender, inbox) = mpsc::unbounded_channel();
            spawn_task(inbox);
            senders.insert(id, sender);
        }
        let _ = senders[&id].send(request);
    }

    /// Returns whether `inbox` was removed, after which its task can exit.
    pub fn remove_if_empty(&self, id: SessionId, inbox: &Inbox) -> bool {
        let mut senders = lock_mutex(&self.0);
        inbox.is_empty() && senders.remove(&id).is_some()
    }
}
