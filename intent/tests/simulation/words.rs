//! Checks that each typed word and each uploaded file ends up exactly once, unless a user deleted it.

use std::collections::BTreeMap;

use intent::Content;

/// Words and file names that the user created begin with this. They are unique.
const PREFIX: char = 'w';

#[derive(Default)]
pub struct WordLedger(BTreeMap<String, WordHistory>);

#[derive(Debug, Default)]
struct WordHistory {
    is_deleted: bool,
    /// Each submit can make a copy: two devices can both send a draft, and a refused edit returns all of its text.
    submit_count: usize,
}

impl WordLedger {
    pub fn create_word(&mut self) -> String {
        let word = format!("{PREFIX}{}.", self.0.len());
        self.0.insert(word.clone(), WordHistory::default());
        word
    }

    pub fn record_deletion<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        self.update_words(words, |history| history.is_deleted = true);
    }

    pub fn record_submit(&mut self, content: &Content) {
        self.update_words(iter_words(content), |history| history.submit_count += 1);
    }

    pub fn check_locations(&self, draft: &Content, messages: &[&Content]) {
        let mut counts = BTreeMap::<_, usize>::new();
        for word in messages.iter().copied().chain([draft]).flat_map(iter_words) {
            *counts.entry(word).or_default() += 1;
        }
        for (word, history) in &self.0 {
            let count = counts.get(word.as_str()).copied().unwrap_or(0);
            let expected = usize::from(!history.is_deleted)..=history.submit_count.max(1);
            assert!(
                expected.contains(&count),
                "rule 1: {word} ({history:?}) is {count} times in {draft:?} and {messages:?}"
            );
        }
    }

    fn update_words<'a>(&mut self, words: impl IntoIterator<Item = &'a str>, update: impl Fn(&mut WordHistory)) {
        for word in words {
            if let Some(history) = self.0.get_mut(word) {
                update(history);
            }
        }
    }
}

/// The words of the text, and the names of the attachments.
pub fn iter_words(content: &Content) -> impl Iterator<Item = &str> {
    content.text.split_whitespace().chain(content.attachments.iter().map(|file| file.name.as_str()))
}
