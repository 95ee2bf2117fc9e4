//! Batches streamed events into fewer socket frames, because a browser's rendering cost is mostly per frame.

use std::{mem, time::Duration};

use intent::EventEnvelope;
use tokio::time::Instant;

/// An event that arrives at least this long after the previous one is sent immediately.
const BATCHING_THRESHOLD: Duration = Duration::from_millis(10);
/// The interval between frames while events are being batched.
const FLUSH_INTERVAL: Duration = Duration::from_millis(53);

pub struct EventBatcher {
    buffer: Vec<EventEnvelope>,
    last_arrival: Instant,
    next_flush: Instant,
}

impl EventBatcher {
    pub fn new(now: Instant) -> Self {
        Self { buffer: Vec::new(), last_arrival: now, next_flush: now }
    }

    /// Buffers `events`, and returns whether the buffer must be flushed now.
    pub fn push_events(&mut self, events: &[EventEnvelope], now: Instant) -> bool {
        let is_dense = now - mem::replace(&mut self.last_arrival, now) < BATCHING_THRESHOLD;
        self.buffer.extend_from_slice(events);
        !is_dense || now >= self.next_flush || !events.iter().all(|envelope| envelope.event.is_streamed())
    }

    /// Returns the time at which the buffer must be flushed, or `None` if it is empty.
    pub fn get_deadline(&self) -> Option<Instant> {
        (!self.buffer.is_empty()).then_some(self.next_flush)
    }

    pub fn take_batch(&mut self, now: Instant) -> Vec<EventEnvelope> {
        self.next_flush = now + FLUSH_INTERVAL;
        mem::take(&mut self.buffer)
    }
}

#[cfg(test)]
mod tests {
    use intent::{Event, Seq, Timestamp, Work};

    use super::*;

    /// Returns the event count of each frame. Each arrival is a time in milliseconds and an event.
    fn measure_frame_sizes(arrivals: impl IntoIterator<Item = (u64, Event)>) -> Vec<usize> {
        let start = Instant::now();
        let mut batcher = EventBatcher::new(start);
        let mut frames = Vec::new();
        for (millis, event) in arrivals {
            let now = start + Duration::from_millis(millis);
            if batcher.push_events(&[EventEnvelope { seq: Seq(0), at: Timestamp(0), event }], now) {
                frames.push(batcher.take_batch(now).len());
            }
        }
        frames.extend(batcher.get_deadline().map(|deadline| batcher.take_batch(deadline).len()));
        frames
    }

    fn build_token_arrival(millis: u64) -> (u64, Event) {
        (millis, Event::Run(intent::RunId(uuid::Uuid::nil()), intent::RunEvent::Work(Work::Text("a".to_owned()))))
    }

    #[test]
    fn slow_tokens_are_sent_singly_and_fast_tokens_in_batches() {
        assert_eq!(measure_frame_sizes((0..60).step_by(15).map(build_token_arrival)), [1, 1, 1, 1]);
        assert_eq!(measure_frame_sizes((0..120).map(build_token_arrival)), [1, 53, 53, 13]);
    }

    #[test]
    fn non_streamed_event_flushes_immediately() {
        assert_eq!(
            measure_frame_sizes([
                build_token_arrival(0),
                build_token_arrival(1),
                (2, Event::QueueResumed),
                build_token_arrival(3)
            ]),
            [1, 2, 1]
        );
    }
}
