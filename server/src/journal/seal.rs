//! Compacts the events of ended runs into a segment. One row per token suits streaming, but is too large to keep.

use intent::{EventEnvelope, Seq, SessionState, Timeline};
use rusqlite::Connection;

use super::{
    connections::Journal,
    error::Result,
    events::{insert_segment, read_unsealed_batch},
    format::encode_segment,
    history::read_sealed_state,
    key::SessionKey,
    projections::SegmentProjection,
    writer::Durability,
};

struct PreparedSegment {
    last_seq: Seq,
    bytes: Vec<u8>,
    projection: SegmentProjection,
}

impl Journal {
    /// Moves the events up to the last point with no active run into segments, so that a segment has only whole runs.
    /// Readers see the same events before and after.
    pub async fn seal_events(&self, session: SessionKey) -> Result<()> {
        let _guard = self.0.seal_lock.lock().await;
        while let Some(segment) = self.read_database(move |db| prepare_segment(db, session)).await? {
            self.0.writer.submit_write(Durability::Kill, move |db| store_segment(db, session, &segment)).await?;
        }
        Ok(())
    }
}

/// Decodes one batch at a time, because the events of a long run take many times the memory of its timeline.
fn prepare_segment(db: &Connection, session: SessionKey) -> Result<Option<PreparedSegment>> {
    let mut state = read_sealed_state(db, session)?;
    let mut timeline = Timeline::default();
    let mut bytes = Vec::new();
    loop {
        let mut envelopes = read_unsealed_batch(db, session, state.seq)?;
        if envelopes.is_empty() {
            return Ok(None);
        }
        let idle_state = apply_and_find_idle_state(&mut state, &envelopes);
        envelopes.retain(|envelope| envelope.seq <= idle_state.as_ref().unwrap_or(&state).seq);
        for envelope in &envelopes {
            timeline.apply(envelope);
        }
        bytes.append(&mut encode_segment(&envelopes)?);
        if let Some(state) = idle_state {
            let projection = SegmentProjection::new(timeline, &state)?;
            return Ok(Some(PreparedSegment { last_seq: state.seq, bytes, projection }));
        }
    }
}

/// Returns the state after the last of `envelopes` that leaves no run active.
fn apply_and_find_idle_state(state: &mut SessionState, envelopes: &[EventEnvelope]) -> Option<SessionState> {
    let mut idle_state = None;
    for envelope in envelopes {
        state.apply(envelope);
        if envelope.event.is_run_end() && !state.has_active_run() {
            idle_state = Some(state.clone());
        }
    }
    idle_state
}

fn store_segment(db: &Connection, session: SessionKey, segment: &PreparedSegment) -> Result<()> {
    // The session may have been deleted since the segment was prepared.
    if !db.prepare_cached("SELECT 1 FROM sessions WHERE key = ?")?.exists([session])? {
        return Ok(());
    }
    let segment_key = insert_segment(db, session, segment.last_seq, &segment.bytes)?;
    segment.projection.insert_projections(db, session, segment_key)
}

#[cfg(test)]
mod tests {
    use intent::{Event, Outcome, RunEvent, RunId, SessionId, Timestamp, Work};
    use protocol::SessionInfo;
    use uuid::Uuid;

    use super::*;
    use crate::journal::Commit;

    async fn read_all_events(journal: &Journal, session: SessionKey, mut after: Seq) -> Vec<EventEnvelope> {
        let mut envelopes = Vec::new();
        loop {
            let batch = journal.read_events(session, after).await.unwrap();
            let Some(last) = batch.last() else { return envelopes };
            after = last.seq;
            envelopes.extend(batch);
        }
    }

    #[tokio::test]
    async fn sealing_part_of_a_batch_neither_drops_nor_repeats_events() {
        let directory = tempfile::tempdir().unwrap();
        let id = SessionId(Uuid::nil());
        let journal = Journal::open_database(&directory.path().join("midturn.db")).unwrap();
        journal.create_session(SessionInfo::new_blank(id, String::new(), String::new(), Timestamp(0))).await.unwrap();
        let session = journal.find_session_key(id).await.unwrap();
        let build_text = |length| Event::Run(RunId(Uuid::nil()), RunEvent::Work(Work::Text("a".repeat(length))));
        let build_end = || Event::Run(RunId(Uuid::nil()), RunEvent::Ended(Outcome::Completed.into()));

        let mut expected = Vec::new();
        // The long text flushes the three events before it into one batch.
        let short_runs = vec![build_text(1), build_end(), build_text(2), build_text(5000), build_text(3)];
        let long_runs = (1..=10_000).map(|index| if index % 5000 == 0 { build_end() } else { build_text(index % 7) });
        for events in [short_runs, vec![build_end()], long_runs.collect()] {
            let build_envelope = |(seq, event)| EventEnvelope { seq: Seq(seq), at: Timestamp(0), event };
            let envelopes: Vec<_> = (expected.len() as u64 + 1..).zip(events).map(build_envelope).collect();
            expected.extend(envelopes.clone());
            journal
                .store_commit(Commit { session, events: envelopes.into(), command_result: None, summary: None })
                .await
                .unwrap();
            journal.seal_events(session).await.unwrap();
            for after in 0..=expected.len().min(6) {
                assert_eq!(read_all_events(&journal, session, Seq(after as u64)).await, expected[after..]);
            }
        }
        let read_unsealed = move |db: &Connection| read_unsealed_batch(db, session, Seq(0));
        assert_eq!(journal.read_database(read_unsealed).await.unwrap(), []);
    }
}
