//! A segment: consecutive events as compressed JSON. The concatenation of consecutive segments is also a segment.

use std::mem;

use intent::{Event, EventEnvelope, Seq, Timestamp};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::event::StoredEvent;
use crate::journal::error::{Error, Result};

/// The events of one zstd frame. The memory that encoding takes is proportional to this number.
const FRAME_EVENTS: usize = 1024;

/// Sequence numbers are implicit and times are deltas, because absolute values would compress worse than the text.
#[derive(Serialize, Deserialize)]
pub(super) struct Columns<E> {
    first: Seq,
    /// For each event, the milliseconds since the previous one. The first is relative to the Unix epoch.
    gaps: Vec<i64>,
    events: Vec<E>,
}

#[derive(Serialize, Deserialize)]
struct SegmentEvent(#[serde(with = "StoredEvent")] Event);

impl<E> Columns<E> {
    pub(super) fn into_rows(self) -> impl Iterator<Item = (Seq, Timestamp, E)> {
        let times = self.gaps.into_iter().scan(0, |at: &mut u64, gap| {
            *at = at.wrapping_add_signed(gap);
            Some(Timestamp(*at))
        });
        (self.first.0..).zip(times).zip(self.events).map(|((seq, at), event)| (Seq(seq), at, event))
    }
}

pub fn encode_segment(envelopes: &[EventEnvelope]) -> Result<Vec<u8>> {
    Ok(envelopes.chunks(FRAME_EVENTS).map(encode_frame).collect::<Result<Vec<_>>>()?.concat())
}

fn encode_frame(envelopes: &[EventEnvelope]) -> Result<Vec<u8>> {
    let first = envelopes.first().map_or_default(|envelope| envelope.seq);
    let mut previous_time = 0;
    let split_envelope = |EventEnvelope { at, event, .. }| {
        (at.0.wrapping_sub(mem::replace(&mut previous_time, at.0)).cast_signed(), SegmentEvent(event))
    };
    let (gaps, events) = envelopes.iter().cloned().map(split_envelope).unzip();
    compress_json(&Columns { first, gaps, events })
}

pub fn decode_segment(bytes: &[u8]) -> Result<Vec<EventEnvelope>> {
    let json = decompress_bytes(bytes)?;
    let mut envelopes = Vec::new();
    for columns in serde_json::Deserializer::from_slice(&json).into_iter::<Columns<SegmentEvent>>() {
        envelopes.extend(columns?.into_rows().map(|(seq, at, SegmentEvent(event))| EventEnvelope { seq, at, event }));
    }
    Ok(envelopes)
}

pub fn compress_json(value: &impl Serialize) -> Result<Vec<u8>> {
    zstd::bulk::compress(&serde_json::to_vec(value)?, zstd::DEFAULT_COMPRESSION_LEVEL)
        .map_err(|error| Error::Unavailable(error.to_string()))
}

pub fn decompress_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let json = decompress_bytes(bytes)?;
    Ok(serde_json::from_slice(&json)?)
}

fn decompress_bytes(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::decode_all(bytes).map_err(Error::new_undecodable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segment_round_trips_when_the_clock_goes_backwards() {
        let build_envelope = |(seq, at)| EventEnvelope { seq: Seq(seq), at: Timestamp(at), event: Event::QueueResumed };
        let envelopes = [(7, 1_800_000_000_000), (8, 1_800_000_000_020), (9, 5), (10, u64::MAX)].map(build_envelope);
        assert_eq!(decode_segment(&encode_segment(&envelopes).unwrap()).unwrap(), envelopes);
    }
}
