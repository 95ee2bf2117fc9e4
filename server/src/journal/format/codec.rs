//! Converts domain values to and from the JSON of the current format.

use intent::{CommandResult, DraftRecord, EventEnvelope, Grant, Mode};
use serde_with::{DeserializeAs, Same, SerializeAs, de::DeserializeAsWrap, ser::SerializeAsWrap};

use super::{
    event::StoredEventEnvelope,
    records::{StoredCommandError, StoredDraftRecord},
    values::{StoredGrant, StoredMode},
};

type StoredCommandResult = Result<Same, StoredCommandError>;

pub fn encode_line(envelope: &EventEnvelope) -> serde_json::Result<String> {
    encode_as::<StoredEventEnvelope, _>(envelope)
}

pub fn decode_lines(lines: &str) -> impl Iterator<Item = serde_json::Result<EventEnvelope>> {
    lines.lines().map(decode_as::<StoredEventEnvelope, _>)
}

pub fn encode_command_result(result: &CommandResult) -> serde_json::Result<String> {
    encode_as::<StoredCommandResult, _>(result)
}

pub fn decode_command_result(json: &str) -> serde_json::Result<CommandResult> {
    decode_as::<StoredCommandResult, _>(json)
}

pub fn encode_draft(record: &DraftRecord) -> serde_json::Result<String> {
    encode_as::<StoredDraftRecord, _>(record)
}

pub fn decode_draft(json: &str) -> serde_json::Result<DraftRecord> {
    decode_as::<StoredDraftRecord, _>(json)
}

pub fn encode_mode(mode: &Mode) -> serde_json::Result<String> {
    encode_as::<StoredMode, _>(mode)
}

pub fn decode_mode(json: &str) -> serde_json::Result<Mode> {
    decode_as::<StoredMode, _>(json)
}

pub fn encode_grant(grant: &Grant) -> serde_json::Result<String> {
    encode_as::<StoredGrant, _>(grant)
}

pub fn decode_grant(json: &str) -> serde_json::Result<Grant> {
    decode_as::<StoredGrant, _>(json)
}

fn encode_as<Stored: SerializeAs<T>, T>(value: &T) -> serde_json::Result<String> {
    serde_json::to_string(&SerializeAsWrap::<T, Stored>::new(value))
}

fn decode_as<'de, Stored: DeserializeAs<'de, T>, T>(json: &'de str) -> serde_json::Result<T> {
    serde_json::from_str(json).map(DeserializeAsWrap::<T, Stored>::into_inner)
}
