//! Matching a pattern in streamed text, where a chunk can end in the middle of the pattern.

/// Returns the length in bytes of the longest suffix of `text` that is a proper prefix of `pattern`.
pub fn get_partial_match_length(text: &str, pattern: &str) -> usize {
    let mut prefix_lengths = pattern.char_indices().rev().map(|(index, _)| index);
    prefix_lengths.find(|&length| text.ends_with(&pattern[..length])).unwrap_or(0)
}
