//! A three-way merge that never reports a conflict: every inserted word is kept, and every deleted word is removed.

use std::collections::{HashMap, HashSet};

use super::diff::match_items;
use crate::Content;

/// Where both sides inserted at the same position, the insertion of `first` precedes that of `second`.
pub(super) fn merge_contents(ancestor: &Content, first: &Content, second: &Content) -> Content {
    let is_removed = |file| {
        ancestor.attachments.contains(file) && !(first.attachments.contains(file) && second.attachments.contains(file))
    };
    let added = second.attachments.iter().filter(|file| !first.attachments.contains(file));
    Content {
        text: merge_texts(&ancestor.text, &first.text, &second.text),
        attachments: first.attachments.iter().chain(added).filter(|file| !is_removed(file)).cloned().collect(),
        model: second.model.clone(),
    }
}

fn merge_texts(ancestor: &str, first: &str, second: &str) -> String {
    if first == ancestor || first == second {
        return second.to_owned();
    }
    if second == ancestor {
        return first.to_owned();
    }
    let [tokens, first_tokens, second_tokens] = [ancestor, first, second].map(split_tokens);
    let removed_words = find_removed_words([&tokens, &first_tokens, &second_tokens]);
    let sides = [first_tokens, second_tokens].map(|side| Alignment::new(&tokens, &side, &removed_words));
    let are_unrelated = sides.iter().flat_map(|side| &side.retained_spaces).all(Option::is_none);
    let mut merged = MergedText { text: String::new(), separator: if are_unrelated { "\n\n" } else { " " } };
    for (index, token) in tokens.iter().enumerate() {
        merged.push_insertions(sides.each_ref().map(|side| side.insertions[index].as_str()));
        if let [Some(first_space), Some(second_space)] = sides.each_ref().map(|side| side.retained_spaces[index]) {
            merged.push_text(token.word);
            merged.text.push_str(if first_space == token.space { second_space } else { first_space });
        }
    }
    let insertions = sides.each_ref().map(|side| side.insertions[tokens.len()].as_str());
    // The side whose text ends first. If its user has typed a space there, their next word needs a gap of its own.
    let leading = usize::from(insertions[1].is_empty());
    let [leading_insertion, trailing_insertion] = [insertions[leading], insertions[1 - leading]];
    let has_new_space = [first, second][leading].ends_with(char::is_whitespace)
        && !(leading_insertion.is_empty() && ancestor.ends_with(char::is_whitespace));
    let is_same_typing = leading_insertion.starts_with(trailing_insertion)
        || (!leading_insertion.is_empty() && trailing_insertion.starts_with(leading_insertion));
    if has_new_space && !is_same_typing {
        merged.push_text(leading_insertion);
        merged.text.extend([merged.separator, trailing_insertion]);
    } else {
        merged.push_insertions(insertions);
    }
    // Removing the last word exposes the whitespace that preceded it.
    if ![first, second].iter().any(|text| text.ends_with(char::is_whitespace)) {
        merged.text.truncate(merged.text.trim_end().len());
    }
    merged.text
}

/// A word and the whitespace after it. Only words are compared, so that whitespace cannot misalign them.
struct Token<'a> {
    word: &'a str,
    space: &'a str,
}

fn split_tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word_end = match is_single_character_word(first) {
            true => first.len_utf8(),
            false => text.find(|next| !is_word_constituent(next)).unwrap_or(text.len()),
        };
        let (word, rest) = text.split_at(word_end);
        let (space, rest) = rest.split_at(rest.len() - rest.trim_start().len());
        tokens.push(Token { word, space });
        text = rest;
    }
    tokens
}

/// The unique words that only the second side removed. Earlier merges can have moved them on the first side, where a
/// diff then reports them as inserted.
fn find_removed_words<'a>(ancestor_and_sides: [&[Token<'a>]; 3]) -> HashSet<&'a str> {
    let mut counts = HashMap::<_, [usize; 3]>::new();
    for (index, tokens) in ancestor_and_sides.into_iter().enumerate() {
        for token in tokens {
            counts.entry(token.word).or_default()[index] += 1;
        }
    }
    counts.into_iter().filter(|(_, counts)| *counts == [1, 1, 0]).map(|(word, _)| word).collect()
}

fn match_tokens(old: &[Token], new: &[Token]) -> Vec<(usize, usize)> {
    let [old_words, new_words] = [old, new].map(|tokens| tokens.iter().map(|token| token.word).collect::<Vec<_>>());
    match_items(&old_words, &new_words)
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese have no spaces, so each character counts as a word.
fn is_single_character_word(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
        && !character.is_whitespace()
}

fn is_word_constituent(character: char) -> bool {
    !character.is_whitespace() && !is_single_character_word(character)
}

/// How one side differs from the ancestor.
struct Alignment<'a> {
    /// For each token of the ancestor, the whitespace that follows it on this side, or `None` if it was deleted.
    retained_spaces: Vec<Option<&'a str>>,
    /// The text inserted before each token of the ancestor, and finally after the last one.
    insertions: Vec<String>,
}

impl<'a> Alignment<'a> {
    fn new(ancestor: &[Token], tokens: &[Token<'a>], removed_words: &HashSet<&str>) -> Self {
        let mut retained_spaces = vec![None; ancestor.len()];
        let mut insertions = vec![String::new(); ancestor.len() + 1];
        let mut matches = match_tokens(ancestor, tokens).into_iter().peekable();
        let mut insertion_index = 0;
        for (index, token) in tokens.iter().enumerate() {
            if let Some((old_index, _)) = matches.next_if(|(_, new_index)| *new_index == index) {
                retained_spaces[old_index] = Some(token.space);
                insertion_index = old_index + 1;
            } else if !removed_words.contains(token.word) {
                insertions[insertion_index].extend([token.word, token.space]);
            }
        }
        Self { retained_spaces, insertions }
    }
}

struct MergedText {
    text: String,
    /// Keeps two words from different sides apart.
    separator: &'static str,
}

impl MergedText {
    /// An insertion that is a prefix of the other is dropped, because both tabs then saved the same typing.
    fn push_insertions(&mut self, [first, second]: [&str; 2]) {
        if second.starts_with(first) {
            self.push_text(second);
        } else {
            self.push_text(first);
            if !first.starts_with(second) {
                self.push_text(second);
            }
        }
    }

    fn push_text(&mut self, text: &str) {
        if self.text.ends_with(is_word_constituent) && text.starts_with(is_word_constituent) {
            self.text.push_str(self.separator);
        }
        self.text.push_str(text);
    }
}
