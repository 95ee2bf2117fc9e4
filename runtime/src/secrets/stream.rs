//! Redaction of text that arrives in chunks, where a secret can span several of them.

use crate::redactor::{MASK, MIN_FRAGMENT_BYTES, Redactor};

/// Ordinary text matches the start of a secret by chance in at most this many bytes.
const MAX_CHANCE_MATCH_BYTES: usize = 4;

#[derive(Default)]
pub struct StreamBuffer {
    /// The end of the stream, which could be the start of a secret.
    text: String,
    /// The length of the prefix of `text` that has already been returned.
    released_bytes: usize,
    /// A letter or a digit precedes `text`, and is not part of an escape sequence.
    follows_word: bool,
    /// The last word before `text` can be the end of an escape sequence such as `%20`, `\n` or `ESC[1;32m`.
    is_in_escape: bool,
}

impl StreamBuffer {
    /// Returns the redacted text that no later chunk can change.
    pub fn push_chunk(&mut self, redactor: &Redactor, chunk: &str) -> String {
        self.text += chunk;
        let end = redactor.find_incomplete_secret(&self.text);
        let start = self.released_bytes.min(end);
        let redacted = redactor.redact_suffix(&self.text[..end], start);
        if let Some(separator) = self.text[..end].chars().rfind(|character| !character.is_alphanumeric()) {
            self.is_in_escape = matches!(separator, '%' | '\\' | '[' | ';');
        }
        if let Some(last) = self.text.drain(..end).next_back() {
            self.follows_word = last.is_ascii_alphanumeric() && !self.is_in_escape;
        }
        self.released_bytes -= start;
        redacted
    }

    /// Whether the withheld text only completes a word, as the `sk` of `ask` does. A secret starts at a word boundary.
    pub fn has_word_suffix(&self) -> bool {
        self.follows_word
            && self.released_bytes < self.text.len()
            && self.text.len() <= MAX_CHANCE_MATCH_BYTES
            && self.text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    }

    /// Returns the withheld text if it only completes a word. If a secret does follow, its remainder is still redacted.
    pub fn release_word_suffix(&mut self) -> String {
        if !self.has_word_suffix() {
            return String::new();
        }
        let released = self.text[self.released_bytes..].to_owned();
        self.released_bytes = self.text.len();
        released
    }

    /// Returns the withheld text at the end of the stream, or a mask if it is long enough to be a truncated secret.
    pub fn into_remainder(self, redactor: &Redactor, is_interrupted: bool) -> String {
        if self.text.len() >= if is_interrupted { MAX_CHANCE_MATCH_BYTES + 1 } else { MIN_FRAGMENT_BYTES } {
            return MASK.to_owned();
        }
        redactor.redact_suffix(&self.text, self.released_bytes)
    }
}
