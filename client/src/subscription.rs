//! The position of the open session in its event stream.

use intent::{EventEnvelope, Seq, SessionId, Snapshot};
use protocol::{ClientFrame, Epoch, Resume};

pub(crate) struct Subscription {
    pub session: SessionId,
    /// `None` until the session has a snapshot.
    cursor: Option<Resume>,
}

impl Subscription {
    pub fn new(session: SessionId) -> Self {
        Self { session, cursor: None }
    }

    pub fn build_open_frame(&self) -> ClientFrame {
        ClientFrame::Open { session: self.session, resume: self.cursor.clone() }
    }

    pub fn record_snapshot(&mut self, snapshot: &Snapshot, epoch: Epoch) {
        self.cursor = Some(Resume { epoch, after: snapshot.state.seq });
    }

    /// Retains the events that continue the stream, and returns whether a gap follows them.
    pub fn filter_events(&mut self, events: &mut Vec<EventEnvelope>) -> bool {
        // Events that precede the snapshot belong to an earlier subscription to the same session.
        let Some(Resume { after, .. }) = &mut self.cursor else {
            events.clear();
            return false;
        };
        let last_received: Seq = events.last().map_or_default(|envelope| envelope.seq);
        events.retain(|envelope| {
            let is_next = envelope.seq == after.get_next();
            if is_next {
                *after = envelope.seq;
            }
            is_next
        });
        last_received > *after
    }
}
