//! Subscriptions to a session. A lagging subscriber reads from the journal, so it never blocks the run and its buffer
//! is bounded.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use intent::{EventEnvelope, Seq, SessionId};
use tokio::sync::{
    broadcast::{self, error::RecvError},
    watch,
};

use crate::journal::{Error, Journal, Result, SessionKey};
use crate::sync::lock_mutex;

/// The number of commits that are buffered for a slow subscriber.
const COMMIT_CAPACITY: usize = 32;

/// The channels of the sessions that have subscribers.
#[derive(Clone)]
pub struct Feeds {
    journal: Journal,
    channels: Arc<Mutex<HashMap<SessionId, Channel>>>,
}

struct Channel {
    commits: broadcast::Sender<Arc<[EventEnvelope]>>,
    draft: watch::Sender<()>,
}

pub struct Feed {
    feeds: Feeds,
    pub id: SessionId,
    pub key: SessionKey,
    commits: broadcast::Receiver<Arc<[EventEnvelope]>>,
    draft: watch::Receiver<()>,
    /// The sequence number of the last event returned.
    cursor: Seq,
    is_lagging: bool,
}

pub enum Update {
    Events(Arc<[EventEnvelope]>),
    DraftChanged,
}

impl Feeds {
    pub(super) fn new(journal: Journal) -> Self {
        Self { journal, channels: Arc::default() }
    }

    pub fn subscribe_after(&self, id: SessionId, key: SessionKey, after: Seq) -> Feed {
        let mut channels = lock_mutex(&self.channels);
        let create_channel =
            || Channel { commits: broadcast::Sender::new(COMMIT_CAPACITY), draft: watch::Sender::new(()) };
        let channel = channels.entry(id).or_insert_with(create_channel);
        let commits = channel.commits.subscribe();
        let mut draft = channel.draft.subscribe();
        draft.mark_changed();
        Feed { feeds: self.clone(), id, key, commits, draft, cursor: after, is_lagging: true }
    }

    pub fn notify_draft_changed(&self, id: SessionId) {
        if let Some(channel) = lock_mutex(&self.channels).get(&id) {
            channel.draft.send_replace(());
        }
    }

    pub(super) fn publish_events(&self, id: SessionId, events: Arc<[EventEnvelope]>) {
        if let Some(channel) = lock_mutex(&self.channels).get(&id).filter(|_| !events.is_empty()) {
            let _ = channel.commits.send(events);
        }
    }

    pub(super) fn close_channel(&self, id: SessionId) {
        lock_mutex(&self.channels).remove(&id);
    }
}

impl Feed {
    pub fn get_cursor(&self) -> Seq {
        self.cursor
    }

    /// Returns events without gaps or duplicates. The first update is always `DraftChanged`. Cancel safe.
    pub async fn receive_update(&mut self) -> Result<Update> {
        loop {
            let events = tokio::select! {
                biased;
                Ok(()) = self.draft.changed() => return Ok(Update::DraftChanged),
                stored = self.feeds.journal.read_events(self.key, self.cursor), if self.is_lagging => {
                    let stored: Arc<[EventEnvelope]> = stored?.into();
                    self.is_lagging = !stored.is_empty();
                    stored
                }
                live = self.commits.recv(), if !self.is_lagging => match live {
                    Ok(events) => events,
                    Err(RecvError::Lagged(_)) => {
                        self.is_lagging = true;
                        continue;
                    }
                    Err(RecvError::Closed) => return Err(Error::UnknownSession),
                },
            };
            let (Some(first), Some(last)) = (events.first(), events.last()) else { continue };
            if last.seq > self.cursor && first.seq == self.cursor.get_next() {
                self.cursor = last.seq;
                return Ok(Update::Events(events));
            }
            self.is_lagging = last.seq > self.cursor;
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut channels = lock_mutex(&self.feeds.channels);
        // Unsubscribing under the lock ensures that the last of several concurrent drops removes the channel.
        self.draft = watch::channel(()).1;
        if channels.get(&self.id).is_some_and(|channel| channel.draft.is_closed()) {
            channels.remove(&self.id);
        }
    }
}
