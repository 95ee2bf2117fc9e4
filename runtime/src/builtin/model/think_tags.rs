//! Extracts thinking that a model embeds in its text as `<think>...</think>`. Only an opening tag at the start of the
//! message is parsed, so a reply can mention the tag. Some chat templates put the opening tag in the prompt, and the
//! reply then has only the closing one.

use std::mem;

use super::Delta;
use crate::partial_match::get_partial_match_length;

const OPENING_TAG: &str = "<think>";
const CLOSING_TAG: &str = "</think>";

#[derive(Default)]
pub struct ThinkTagParser {
    state: State,
    /// Buffered text that could be the start of a tag.
    pending: String,
    /// The text that was emitted in [`State::Untagged`].
    untagged_text: String,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    /// The message has no opening tag, and can still have a closing one.
    Untagged,
    Inside,
    AfterClosingTag,
    Text,
}

impl ThinkTagParser {
    pub fn parse_chunk(&mut self, chunk: &str, deltas: &mut Vec<Delta>) {
        let mut text = mem::take(&mut self.pending) + chunk;
        while !text.is_empty() {
            let trimmed = text.trim_start();
            (self.state, text) = match self.state {
                State::Start if let Some(rest) = trimmed.strip_prefix(OPENING_TAG) => (State::Inside, rest.to_owned()),
                State::Start if OPENING_TAG.starts_with(trimmed) => {
                    self.pending = text;
                    return;
                }
                State::Start => (State::Untagged, text),
                State::Untagged if let Some((before, rest)) = text.split_once(CLOSING_TAG) => {
                    if self.is_tag_quoted(before) {
                        (State::Text, text)
                    } else {
                        deltas.extend((!self.untagged_text.is_empty()).then_some(Delta::DiscardText));
                        let thinking = mem::take(&mut self.untagged_text) + before;
                        deltas.extend((!thinking.trim().is_empty()).then_some(Delta::Thinking(thinking)));
                        (State::AfterClosingTag, rest.to_owned())
                    }
                }
                State::Untagged => {
                    self.pending = text.split_off(text.len() - get_partial_match_length(&text, CLOSING_TAG));
                    self.untagged_text += &text;
                    return deltas.extend((!text.is_empty()).then_some(Delta::Text(text)));
                }
                State::Inside if let Some((thinking, rest)) = text.split_once(CLOSING_TAG) => {
                    deltas.extend((!thinking.is_empty()).then(|| Delta::Thinking(thinking.to_owned())));
                    (State::AfterClosingTag, rest.to_owned())
                }
                State::Inside => {
                    self.pending = text.split_off(text.len() - get_partial_match_length(&text, CLOSING_TAG));
                    return deltas.extend((!text.is_empty()).then_some(Delta::Thinking(text)));
                }
                State::AfterClosingTag if trimmed.is_empty() => return,
                State::AfterClosingTag => (State::Text, trimmed.to_owned()),
                State::Text => return deltas.push(Delta::Text(text)),
            };
        }
    }

    /// Whether a closing tag after `before` is part of a sentence or of code.
    fn is_tag_quoted(&self, before: &str) -> bool {
        let text = self.untagged_text.clone() + before;
        text.ends_with([' ', '"', '\'', '(']) || text.matches('`').count() % 2 == 1 || text.contains(OPENING_TAG)
    }

    /// Returns the buffered text at the end of the stream, where it can no longer become a tag.
    pub fn flush_pending_text(&mut self) -> Option<Delta> {
        let pending = Some(mem::take(&mut self.pending)).filter(|pending| !pending.is_empty())?;
        Some(if let State::Inside = self.state { Delta::Thinking(pending) } else { Delta::Text(pending) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_thinking(chunks: [&str; 3]) -> (String, String) {
        let mut parser = ThinkTagParser::default();
        let mut deltas = Vec::new();
        for chunk in chunks {
            parser.parse_chunk(chunk, &mut deltas);
        }
        let mut thinking = String::new();
        let mut text = String::new();
        for delta in deltas.into_iter().chain(parser.flush_pending_text()) {
            match delta {
                Delta::Thinking(chunk) => thinking += &chunk,
                Delta::Text(chunk) => text += &chunk,
                Delta::DiscardText => text.clear(),
                _ => unreachable!(),
            }
        }
        (thinking, text)
    }

    #[test]
    fn tags_are_parsed_at_every_chunk_boundary() {
        let cases = [
            ("\n<think>a < b</think>\n\nSo <think> it is.", "a < b", "So <think> it is."),
            ("<thin air", "", "<thin air"),
            ("<", "", "<"),
            ("Let me see.\n</think>\n\nSo.", "Let me see.\n", "So."),
            ("Use `</think>` here", "", "Use `</think>` here"),
            ("The </think> tag", "", "The </think> tag"),
            ("As in <think>a</think>", "", "As in <think>a</think>"),
            ("<think>never closed </", "never closed </", ""),
        ];
        for (input, thinking, text) in cases {
            for (first, second) in (0..=input.len()).flat_map(|second| (0..=second).map(move |first| (first, second))) {
                let actual = split_thinking([&input[..first], &input[first..second], &input[second..]]);
                assert_eq!(actual, (thinking.to_owned(), text.to_owned()));
            }
        }
    }
}
