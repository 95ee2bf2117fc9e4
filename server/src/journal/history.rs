//! Reading a session's events, state and timeline.

use intent::{
    EventEnvelope, MessageId, Outcome, PAGE_BYTES, PAGE_ROWS, Row, RunId, RunOrigin, RunResult, Seq, SessionState,
    Snapshot, Timeline, Timestamp, Turn, take_row_page,
};
use protocol::{RowPage, TurnPage};
use rusqlite::{Connection, params};
use uuid::Uuid;

use super::{
    connections::Journal,
    error::{Error, Result},
    events::{clamp_seq, list_segments, read_event_batch, read_last_seq, read_segment, read_unsealed_events},
    key::SessionKey,
    projections::{apply_background_results, read_checkpoint, read_outline, read_unloaded_rows},
};

/// A page of turns ends with the segment that reaches this many rows, which is about three screens of short turns.
/// The first page is rendered and hydrated before the session can be used.
const TURN_PAGE_ROWS: usize = PAGE_ROWS / 2;

impl Journal {
    pub async fn read_state(&self, session: SessionKey) -> Result<SessionState> {
        self.read_database(move |db| Ok(read_unsealed_snapshot(db, session)?.state)).await
    }

    pub async fn read_last_seq(&self, session: SessionKey) -> Result<Seq> {
        self.read_database(move |db| read_last_seq(db, session)).await
    }

    /// Reads the next batch of events after `after`. The batch is empty only if there are none.
    pub async fn read_events(&self, session: SessionKey, after: Seq) -> Result<Vec<EventEnvelope>> {
        self.read_database(move |db| read_event_batch(db, session, after)).await
    }

    /// Reads the state and the newest page of the timeline. If the state cannot be decoded, the snapshot has only the
    /// error, so that the session's page still opens and the session can be deleted.
    pub async fn read_snapshot(&self, session: SessionKey) -> Result<Snapshot> {
        self.read_database(move |db| {
            let mut snapshot = match read_unsealed_snapshot(db, session) {
                Err(error @ Error::Undecodable { .. }) => {
                    let state = SessionState { seq: read_last_seq(db, session)?, ..SessionState::default() };
                    let timeline = Timeline { turns: vec![build_error_turn(RunId(Uuid::nil()), &error)] };
                    return Ok(Snapshot { state, timeline, older: None });
                }
                result => result?,
            };
            for turn in &mut snapshot.timeline.turns {
                turn.unload_rows();
            }
            let page = read_turn_page(db, session, snapshot.state.seq)?;
            snapshot.timeline.turns.splice(..0, page.turns);
            Ok(Snapshot { older: page.older, ..snapshot })
        })
        .await
    }

    /// Reads the state and every row of the timeline.
    pub async fn read_full_snapshot(&self, session: SessionKey) -> Result<Snapshot> {
        self.read_database(move |db| {
            let mut snapshot = read_unsealed_snapshot(db, session)?;
            let mut turns = Vec::new();
            for segment_key in list_segments(db, session, Seq::default())? {
                turns.extend(read_segment_turns(db, segment_key)?);
            }
            apply_background_results(db, session, &mut turns)?;
            snapshot.timeline.turns.splice(..0, turns);
            Ok(snapshot)
        })
        .await
    }

    pub async fn read_turn_page(&self, session: SessionKey, through: Seq) -> Result<TurnPage> {
        self.read_database(move |db| read_turn_page(db, session, through)).await
    }

    /// Reads the newest page of the unloaded rows of `run` whose index is below `before`.
    pub async fn read_row_page(&self, session: SessionKey, run: RunId, before: u32) -> Result<RowPage> {
        self.read_database(move |db| {
            let mut rows = read_unloaded_rows(db, session, run, before)?;
            if rows.is_empty() {
                // A run has no projection until its events are sealed.
                let mut turns = read_unsealed_snapshot(db, session)?.timeline.turns.into_iter();
                let unloaded = turns.find(|turn| turn.run == run).map_or_default(|mut turn| turn.unload_rows());
                rows.extend(unloaded.into_iter().rev().filter(|(index, _)| *index < before as usize));
            }
            Ok(RowPage { rows: take_row_page(rows) })
        })
        .await
    }
}

/// The state at the end of the last segment.
pub(super) fn read_sealed_state(db: &Connection, session: SessionKey) -> Result<SessionState> {
    let mut state = read_checkpoint(db, session)?;
    // There are segments after the checkpoint only if the checkpoint is missing or cannot be decoded.
    for segment_key in list_segments(db, session, state.seq)? {
        for envelope in &read_segment(db, segment_key)? {
            state.apply(envelope);
        }
    }
    Ok(state)
}

/// The current state, and the turns that are not in a segment.
pub(super) fn read_unsealed_snapshot(db: &Connection, session: SessionKey) -> Result<Snapshot> {
    let mut state = read_sealed_state(db, session)?;
    let envelopes = read_unsealed_events(db, session, state.seq)?;
    for envelope in &envelopes {
        state.apply(envelope);
    }
    Ok(Snapshot { state, timeline: Timeline::from_events(&envelopes), older: None })
}

fn read_turn_page(db: &Connection, session: SessionKey, through: Seq) -> Result<TurnPage> {
    let mut query = db.prepare_cached(
        "SELECT key, last_seq FROM segments WHERE session = ? AND last_seq <= ? ORDER BY last_seq DESC",
    )?;
    let mut segments = query.query(params![session, clamp_seq(through)])?;
    let mut page = TurnPage::default();
    while let Some(segment) = segments.next()? {
        let rows = || page.turns.iter().flat_map(|turn| &turn.rows);
        if rows().count() >= TURN_PAGE_ROWS || rows().map(Row::count_text_bytes).sum::<usize>() >= PAGE_BYTES {
            page.older = Some(Seq(segment.get(1)?));
            break;
        }
        let segment_key = segment.get(0)?;
        let mut turns =
            read_outline(db, session, segment_key)?.map_or_else(|| read_segment_turns(db, segment_key), Ok)?;
        apply_background_results(db, session, &mut turns)?;
        page.turns.splice(..0, turns);
    }
    Ok(page)
}

/// A segment that cannot be decoded becomes one turn with the error, so that the other turns stay readable.
pub(super) fn read_segment_turns(db: &Connection, segment_key: i64) -> Result<Vec<Turn>> {
    match read_segment(db, segment_key) {
        Err(error @ Error::Undecodable { .. }) => {
            Ok(vec![build_error_turn(RunId(Uuid::from_u64_pair(0, segment_key.cast_unsigned())), &error)])
        }
        envelopes => Ok(Timeline::from_events(&envelopes?).turns),
    }
}

fn build_error_turn(run: RunId, error: &Error) -> Turn {
    let end = Row::End { result: RunResult::with_detail(Outcome::Error, error.to_string()), at: Timestamp(0) };
    let origin = RunOrigin::User { message: MessageId(run.0), direct: true };
    Turn { run, origin, started: Timestamp(0), parent_row_count: None, rows: vec![end] }
}
