//! The serde form of the events in a socket frame. A batch of tokens is sent as one string, because decoding an object
//! for each token is a large part of a browser's work while a fast model streams.

use intent::{Event, EventEnvelope, RunEvent, RunId, Seq, Timestamp, Work};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Batch<Events> {
    Events(Events),
    Tokens(Tokens),
}

/// Consecutive text deltas of one run. They all decode with the time of the first, since no view reads a token's time.
#[derive(Serialize, Deserialize)]
struct Tokens {
    run: RunId,
    first_seq: Seq,
    at: Timestamp,
    text: String,
    byte_lengths: Vec<usize>,
}

pub fn serialize<S: Serializer>(events: &[EventEnvelope], serializer: S) -> Result<S::Ok, S::Error> {
    join_tokens(events).map_or(Batch::Events(events), Batch::Tokens).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<EventEnvelope>, D::Error> {
    match Batch::deserialize(deserializer)? {
        Batch::Events(events) => Ok(events),
        Batch::Tokens(tokens) => {
            split_tokens(&tokens).ok_or_else(|| D::Error::custom("byte_lengths do not match text"))
        }
    }
}

fn join_tokens(events: &[EventEnvelope]) -> Option<Tokens> {
    let first = events.first()?;
    let mut tokens = Tokens {
        run: first.event.get_run_id()?,
        first_seq: first.seq,
        at: first.at,
        text: String::new(),
        byte_lengths: Vec::new(),
    };
    for (seq, envelope) in (first.seq.0..).zip(events) {
        match &envelope.event {
            Event::Run(run, RunEvent::Work(Work::Text(text))) if *run == tokens.run && envelope.seq.0 == seq => {
                tokens.text.push_str(text);
                tokens.byte_lengths.push(text.len());
            }
            _ => return None,
        }
    }
    Some(tokens)
}

fn split_tokens(tokens: &Tokens) -> Option<Vec<EventEnvelope>> {
    let mut remaining = tokens.text.as_str();
    let split_token = |(seq, &byte_length)| {
        let (token, rest) = remaining.split_at_checked(byte_length)?;
        remaining = rest;
        let event = Event::Run(tokens.run, RunEvent::Work(Work::Text(token.to_owned())));
        Some(EventEnvelope { seq: Seq(seq), at: tokens.at, event })
    };
    (tokens.first_seq.0..).zip(&tokens.byte_lengths).map(split_token).collect()
}
