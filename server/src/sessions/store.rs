//! A runtime's read access to its session in the journal.

use anyhow::Context;
use futures::{
    future::BoxFuture,
    stream::{self, BoxStream},
};
use intent::{AttachmentId, Event, Seq};

use crate::journal::{Journal, SessionKey};

pub struct JournalStore {
    pub journal: Journal,
    pub key: SessionKey,
}

impl runtime::SessionStore for JournalStore {
    fn stream_history(&self) -> BoxStream<'_, anyhow::Result<Vec<Event>>> {
        Box::pin(stream::try_unfold(Seq::default(), move |after| async move {
            let events = self.journal.read_events(self.key, after).await?;
            let last = events.last().map(|envelope| envelope.seq);
            Ok(last.map(|last| (events.into_iter().map(|envelope| envelope.event).collect(), last)))
        }))
    }

    fn read_attachment(&self, id: AttachmentId) -> BoxFuture<'_, anyhow::Result<Vec<u8>>> {
        Box::pin(
            async move { Ok(self.journal.read_attachment(id).await?.context("An attachment is no longer stored.")?.1) },
        )
    }
}
