//! The tables of events. An event is appended to `event_buffer`, moves in bulk to `event_batches`, and is compacted
//! into `segments` when its run has ended.

use intent::{EventEnvelope, Seq};
use rusqlite::{Connection, params};

use super::{
    error::Result,
    format::{decode_lines, decode_segment, encode_line},
    key::{SessionKey, decode_item},
};

/// `event_buffer` has no index, so it is limited to this many rows, each of at most `MAX_BUFFERED_EVENT_BYTES`.
const MAX_BUFFERED_EVENTS: i64 = 4096;
const MAX_BUFFERED_EVENT_BYTES: usize = 1024;
/// [`read_event_batch`] stops after the segment or batch that reaches either limit.
const BATCH_EVENTS: usize = 2000;
const BATCH_COMPRESSED_BYTES: usize = 128 << 10;

/// Appends one event, which `line` encodes.
pub(super) fn append_event(db: &Connection, session: SessionKey, seq: Seq, line: &str) -> Result<()> {
    let row = params![session, seq.0, line];
    if line.len() > MAX_BUFFERED_EVENT_BYTES {
        flush_event_buffer(db)?;
        db.prepare_cached("INSERT INTO event_batches VALUES (?, ?, ?)")?.execute(row)?;
    } else if db.prepare_cached("INSERT INTO event_buffer VALUES (?, ?, ?)")?.insert(row)? >= MAX_BUFFERED_EVENTS {
        flush_event_buffer(db)?;
    }
    Ok(())
}

/// The session must have no events in `event_buffer`.
pub(super) fn insert_event_batch(db: &Connection, session: SessionKey, envelopes: &[EventEnvelope]) -> Result<()> {
    let Some(last) = envelopes.last() else { return Ok(()) };
    let lines = envelopes.iter().map(encode_line).collect::<serde_json::Result<Vec<_>>>()?.join("\n");
    db.prepare_cached("INSERT INTO event_batches VALUES (?, ?, ?)")?.execute(params![session, last.seq.0, lines])?;
    Ok(())
}

/// Replaces the unsealed events up to `last_seq` with `segment`, and returns the segment's key.
pub(super) fn insert_segment(db: &Connection, session: SessionKey, last_seq: Seq, segment: &[u8]) -> Result<i64> {
    let range = params![session, last_seq.0];
    db.prepare_cached("DELETE FROM event_batches WHERE session = ? AND last_seq <= ?")?.execute(range)?;
    db.prepare_cached("DELETE FROM event_buffer WHERE session = ? AND seq <= ?")?.execute(range)?;
    let mut insert = db.prepare_cached("INSERT INTO segments (session, last_seq, events) VALUES (?, ?, ?)")?;
    Ok(insert.insert(params![session, last_seq.0, segment])?)
}

pub(super) fn read_segment(db: &Connection, segment_key: i64) -> Result<Vec<EventEnvelope>> {
    let mut query = db.prepare_cached("SELECT session, last_seq, events FROM segments WHERE key = ?")?;
    let (session, last_seq, bytes): (i64, i64, Vec<u8>) = query.query_one([segment_key], |row| row.try_into())?;
    decode_stored_segment(db, SessionKey(session), last_seq, &bytes)
}

fn decode_stored_segment(
    db: &Connection,
    session: SessionKey,
    last_seq: i64,
    bytes: &[u8],
) -> Result<Vec<EventEnvelope>> {
    decode_item(db, session, format_args!("segment that ends at event {last_seq}"), || decode_segment(bytes))
}

/// The keys of the segments that end after `after`, oldest first.
pub(super) fn list_segments(db: &Connection, session: SessionKey, after: Seq) -> Result<Vec<i64>> {
    let mut query =
        db.prepare_cached("SELECT key FROM segments WHERE session = ? AND last_seq > ? ORDER BY last_seq")?;
    Ok(query.query_map(params![session, clamp_seq(after)], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

/// Reads every event after `after`, which must not be before the end of the last segment.
pub(super) fn read_unsealed_events(db: &Connection, session: SessionKey, after: Seq) -> Result<Vec<EventEnvelope>> {
    read_unsealed_until_limit(db, session, after, usize::MAX)
}

/// Like [`read_unsealed_events`], but reads only the next batch. It is empty only if there are no events.
pub(super) fn read_unsealed_batch(db: &Connection, session: SessionKey, after: Seq) -> Result<Vec<EventEnvelope>> {
    read_unsealed_until_limit(db, session, after, BATCH_EVENTS)
}

/// Reads the next batch of events after `after`. The batch is empty only if there are none.
pub(super) fn read_event_batch(db: &Connection, session: SessionKey, after: Seq) -> Result<Vec<EventEnvelope>> {
    let mut query = db
        .prepare_cached("SELECT events, last_seq FROM segments WHERE session = ? AND last_seq > ? ORDER BY last_seq")?;
    let mut segments = query.query(params![session, clamp_seq(after)])?;
    let mut envelopes = Vec::new();
    let mut byte_count = 0;
    while let Some(row) = segments.next()? {
        let bytes: Vec<u8> = row.get(0)?;
        let segment = decode_stored_segment(db, session, row.get(1)?, &bytes)?;
        envelopes.extend(segment.into_iter().filter(|envelope| envelope.seq > after));
        byte_count += bytes.len();
        if envelopes.len() >= BATCH_EVENTS || byte_count >= BATCH_COMPRESSED_BYTES {
            return Ok(envelopes);
        }
    }
    let last_sealed = envelopes.last().map_or(after, |envelope| envelope.seq);
    envelopes.extend(read_unsealed_batch(db, session, last_sealed)?);
    Ok(envelopes)
}

pub(super) fn read_last_seq(db: &Connection, session: SessionKey) -> Result<Seq> {
    let mut query = db.prepare_cached(
        "SELECT coalesce((SELECT last_seq FROM unsealed_events WHERE session = ?1 ORDER BY 1 DESC LIMIT 1),
                         (SELECT max(last_seq) FROM segments WHERE session = ?1), 0)",
    )?;
    Ok(Seq(query.query_one([session], |row| row.get(0))?))
}

/// A client can pass any `u64`, but SQLite's integers are signed.
pub(super) fn clamp_seq(seq: Seq) -> i64 {
    i64::try_from(seq.0).unwrap_or(i64::MAX)
}

/// Stops at the end of the batch that brings the number of events to `soft_limit`.
fn read_unsealed_until_limit(
    db: &Connection,
    session: SessionKey,
    after: Seq,
    soft_limit: usize,
) -> Result<Vec<EventEnvelope>> {
    let mut query = db.prepare_cached(
        "SELECT events, last_seq FROM unsealed_events WHERE session = ? AND last_seq > ? ORDER BY last_seq",
    )?;
    let mut batches = query.query(params![session, clamp_seq(after)])?;
    let mut envelopes = Vec::new();
    while envelopes.len() < soft_limit
        && let Some(row) = batches.next()?
    {
        let last_seq: i64 = row.get(1)?;
        decode_item(db, session, format_args!("batch that ends at event {last_seq}"), || {
            for envelope in decode_lines(&row.get::<_, String>(0)?) {
                envelopes.extend(Some(envelope?).filter(|envelope| envelope.seq > after));
            }
            Ok(())
        })?;
    }
    Ok(envelopes)
}

/// Emptying `event_buffer` restarts its row ids at 1, so the last inserted id is an upper bound on its row count.
fn flush_event_buffer(db: &Connection) -> Result<()> {
    db.prepare_cached(
        "INSERT INTO event_batches
         SELECT session, max(seq), group_concat(event, char(10) ORDER BY seq) FROM event_buffer GROUP BY session",
    )?
    .execute([])?;
    db.prepare_cached("DELETE FROM event_buffer")?.execute([])?;
    Ok(())
}
