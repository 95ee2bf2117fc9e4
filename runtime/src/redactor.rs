//! A set of secrets, and their replacement in text.

use std::{
    collections::BTreeSet,
    fmt, mem,
    ops::Range,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard},
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::partial_match::get_partial_match_length;

pub const MASK: &str = "<secret>";
/// A shorter key is a placeholder such as `none` or `ollama`, and redacting it would corrupt ordinary text.
const MIN_SECRET_BYTES: usize = 8;
/// A part of a secret is redacted from this length on. A shorter part could be ordinary text.
pub(crate) const MIN_FRAGMENT_BYTES: usize = 16;

/// Text that must not reach a log, the journal or the browser.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose_secret(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// Clones share one set, so a secret that is added applies to runs in progress. No secret is ever removed.
#[derive(Clone, Default)]
pub struct Redactor(Arc<RwLock<BTreeSet<String>>>);

impl Redactor {
    /// Also adds the JSON encoding of each secret, and the lines of a multi-line one, which a diff separates.
    pub fn add_secrets(&self, secrets: impl IntoIterator<Item = Secret>) {
        let mut patterns = Vec::new();
        for secret in secrets {
            let text = secret.expose_secret().trim();
            if text.len() >= MIN_SECRET_BYTES {
                let encoded = json!(text).to_string();
                let lines = text.lines().map(str::trim).filter(|line| line.len() >= MIN_FRAGMENT_BYTES);
                patterns.extend(lines.chain([text, &encoded[1..encoded.len() - 1]]).map(str::to_owned));
            }
        }
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(patterns);
    }

    pub fn contains_secret(&self, text: &str) -> bool {
        self.read_patterns().iter().any(|pattern| text.contains(pattern))
    }

    pub fn redact_text(&self, text: &str) -> String {
        self.redact_suffix(text, 0)
    }

    pub fn redact_in_place(&self, text: &mut String) {
        if self.contains_secret(text) {
            *text = self.redact_text(text);
        }
    }

    pub fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Redacts streamed text. A suffix that could be the start of a secret stays in `pending` for the next call.
    pub fn drain_redacted_text(&self, pending: &mut String) -> String {
        let suffix = pending.split_off(self.find_incomplete_secret(pending));
        self.redact_text(&mem::replace(pending, suffix))
    }

    /// Returns `text[start..]`, redacted. A secret that begins before `start` is recognized too.
    pub(crate) fn redact_suffix(&self, text: &str, start: usize) -> String {
        let mut redacted = String::with_capacity(text.len() - start);
        let mut position = start;
        for range in self.find_secrets(text).into_iter().filter(|range| range.end > start) {
            redacted += &text[position..range.start.max(position)];
            redacted += MASK;
            position = range.end;
        }
        redacted + &text[position..]
    }

    /// Returns the offset from which the redaction of `text` depends on the text that follows it.
    pub(crate) fn find_incomplete_secret(&self, text: &str) -> usize {
        let length = self.read_patterns().iter().map(|pattern| get_partial_match_length(text, pattern)).max();
        let offset = text.len() - length.unwrap_or(0);
        self.find_secrets(text).into_iter().find(|range| range.contains(&offset)).map_or(offset, |range| range.start)
    }

    /// Returns sorted, disjoint ranges. Secrets that overlap form one range.
    fn find_secrets(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for pattern in self.read_patterns().iter().filter(|pattern| text.contains(*pattern)) {
            ranges.extend(text.match_indices(pattern).map(|(start, _)| start..start + pattern.len()));
        }
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, previous| {
            let overlaps = next.start < previous.end;
            if overlaps {
                previous.end = previous.end.max(next.end);
            }
            overlaps
        });
        ranges
    }

    fn read_patterns(&self) -> RwLockReadGuard<'_, BTreeSet<String>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FromIterator<Secret> for Redactor {
    fn from_iter<I: IntoIterator<Item = Secret>>(secrets: I) -> Self {
        let redactor = Self::default();
        redactor.add_secrets(secrets);
        redactor
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_is_redacted_at_every_chunk_boundary() {
        // The second secret is a prefix of the first.
        let redactor = Redactor::from_iter(["sk-0123456789", "sk-012345"].map(Secret::new));
        let text = "key=sk-0123456789;";
        for split in 0..text.len() {
            let mut pending = text[..split].to_owned();
            let first = redactor.drain_redacted_text(&mut pending);
            pending.push_str(&text[split..]);
            assert_eq!(first + &redactor.drain_redacted_text(&mut pending), "key=<secret>;");
        }
    }

    #[test]
    fn secret_is_redacted_in_json_and_in_diff_lines() {
        let redactor = Redactor::from_iter([r#"pass"word\1"#, "0123456789abcdef\nfedcba9876543210"].map(Secret::new));
        assert_eq!(redactor.redact_text(r#"{"a":"pass\"word\\1"}"#), r#"{"a":"<secret>"}"#);
        assert_eq!(redactor.redact_text("+0123456789abcdef\n+fedcba9876543210\n"), "+<secret>\n+<secret>\n");
    }
}
