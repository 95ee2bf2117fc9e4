//! Text encodings, line endings and truncation.

use std::mem;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub const TRUNCATION_MARKER_SUFFIX: &str = " bytes left out ...]";

/// A file's decoded text, and its original encoding.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct TextFile {
    pub text: String,
    /// Whether invalid bytes were replaced, in which case encoding `text` would corrupt the file.
    pub is_lossy: bool,
    /// The encoding that the byte order mark specifies, if the file has one.
    bom_encoding: Option<&'static Encoding>,
}

impl TextFile {
    /// Returns `None` if `bytes` is binary data.
    pub fn decode_bytes(bytes: &[u8]) -> Option<Self> {
        let (text, _, is_lossy) = UTF_8.decode(bytes);
        let bom_encoding = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        (!text.contains('\0')).then(|| Self { text: text.into_owned(), is_lossy, bom_encoding })
    }

    /// Removes a byte order mark from `text` if [`Self::encode_text`] would duplicate it.
    pub fn strip_bom<'a>(&self, text: &'a str) -> &'a str {
        if self.bom_encoding.is_some() && !self.text.starts_with('\u{feff}') {
            text.trim_prefix('\u{feff}')
        } else {
            text
        }
    }

    /// Encodes `text` with this file's encoding and byte order mark.
    pub fn encode_text(&self, text: &str) -> Vec<u8> {
        let text = self.bom_encoding.map_or("", |_| "\u{feff}").to_owned() + text;
        match self.bom_encoding {
            Some(encoding) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}

/// The start and the end of a text of any length, in bounded memory. Error messages are usually at either end.
#[derive(Clone)]
pub struct Excerpt {
    limit: usize,
    head: String,
    tail: String,
    omitted_bytes: usize,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self { limit, head: String::new(), tail: String::new(), omitted_bytes: 0 }
    }

    pub fn push_text(&mut self, text: &str) {
        let head_capacity = if self.tail.is_empty() { self.limit / 4 - self.head.len() } else { 0 };
        let (head, tail) = text.split_at(text.floor_char_boundary(head_capacity));
        self.head.push_str(head);
        self.tail.push_str(tail);
        if self.tail.len() > 2 * self.limit {
            self.trim_tail();
        }
    }

    /// Returns an excerpt of the text that was pushed since the previous call.
    pub fn take_text(&mut self) -> String {
        self.trim_tail();
        match mem::replace(self, Self::new(self.limit)) {
            Self { head, tail, omitted_bytes: 0, .. } => head + &tail,
            Self { head, tail, omitted_bytes, .. } => {
                format!("{head}\n[... {omitted_bytes}{TRUNCATION_MARKER_SUFFIX}\n{tail}")
            }
        }
    }

    fn trim_tail(&mut self) {
        let excess = self.tail.ceil_char_boundary((self.head.len() + self.tail.len()).saturating_sub(self.limit));
        self.tail.drain(..excess);
        self.omitted_bytes += excess;
    }
}

/// Retains at most `limit` bytes of `text`, and replaces the rest with a marker in the middle.
pub fn truncate_middle(text: &str, limit: usize) -> String {
    let mut excerpt = Excerpt::new(limit);
    excerpt.push_text(text);
    excerpt.take_text()
}

/// Returns the ending of the line that contains byte `index`. An unterminated last line uses that of the previous line.
pub fn detect_line_ending(text: &str, index: usize) -> &'static str {
    let newline = text[index..].find('\n').map(|offset| index + offset).or_else(|| text.rfind('\n'));
    if newline.is_some_and(|newline| text[..newline].ends_with('\r')) { "\r\n" } else { "\n" }
}

pub fn replace_line_endings(text: &str, line_ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', line_ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_retains_both_ends_at_character_boundaries() {
        assert_eq!(truncate_middle("short", 8), "short");
        assert_eq!(truncate_middle("äääääääääé", 9), "ä\n[... 12 bytes left out ...]\nääé");
    }

    #[test]
    fn excerpt_is_independent_of_chunk_boundaries() {
        let text = "añb€c".repeat(100);
        let mut excerpt = Excerpt::new(50);
        for character in text.chars() {
            excerpt.push_text(&character.to_string());
        }
        assert_eq!(excerpt.take_text(), truncate_middle(&text, 50));
        assert_eq!(excerpt.take_text(), "");
    }
}
