//! The search index: the distinct words of each segment.
//!
//! A search term has no whitespace, so it occurs in a text exactly if it occurs in one of its words. FTS5 is not used,
//! because its trigram index cannot find a term of one or two characters, which is a whole word in Chinese.

use std::collections::BTreeSet;

use intent::{Row, Turn};
use unicode_normalization::UnicodeNormalization;

/// The text of a message of the user or the agent, or the title of a tool call.
pub fn get_searchable_text(row: &Row) -> Option<&str> {
    match row {
        Row::Text(block) => Some(&block.text),
        Row::Tool(tool) => Some(&tool.call.title),
        row => Some(&row.get_message()?.content.text),
    }
}

/// Removes differences of case, accents and Unicode representation.
pub fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let unaccented = text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
    // The conversion through uppercase unifies letters with several lowercase forms, such as `ß` and `ss`.
    unaccented.flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// Joins the distinct folded words of `turns`, omitting each that is a prefix of another.
pub(super) fn build_word_list(turns: &[Turn]) -> String {
    let texts = turns.iter().flat_map(|turn| &turn.rows).filter_map(get_searchable_text);
    let distinct: BTreeSet<_> = texts.flat_map(str::split_whitespace).map(fold_text).collect();
    let mut words: Vec<_> = distinct.into_iter().rev().collect();
    words.dedup_by(|word, longer| longer.starts_with(word.as_str()));
    words.join(" ")
}
