//! Applies the changes of several tabs to one draft, each at most once.

use serde::{Deserialize, Serialize};

use super::merge::merge_contents;
use crate::{Content, TabId, limits};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub revision: u64,
    pub content: Content,
}

/// The whole state of one tab's composer. A later version supersedes an earlier one, so any of them can be lost,
/// repeated, or sent by another tab that found it in the browser's storage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DraftChange {
    pub tab: TabId,
    /// Increases with each change that `tab` makes.
    pub version: u64,
    /// What the composer held when `tab` last took its content from the server.
    pub base: Content,
    /// The last `version` that `tab` had used by then.
    pub base_version: u64,
    pub kind: DraftKind,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DraftKind {
    /// The composer now holds `content`.
    Typed,
    /// `content` was sent as a message, and the composer is empty.
    Sent,
}

/// What the server stores for a session's draft.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DraftRecord {
    pub draft: Draft,
    /// The most recent author is last.
    pub authors: Vec<DraftAuthor>,
}

/// The last change that was applied for a tab. It is the common ancestor for that tab's next change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DraftAuthor {
    pub tab: TabId,
    pub version: u64,
    pub content: Content,
}

impl DraftChange {
    /// What the tab's composer holds after this change.
    pub fn get_composer_content(&self) -> Content {
        match self.kind {
            DraftKind::Typed => self.content.clone(),
            DraftKind::Sent => Content::default(),
        }
    }

    /// Applies the difference between `ancestor` and this change to `current`.
    fn merge_into(&self, ancestor: &Content, current: &Content) -> Content {
        let merged = merge_contents(ancestor, current, &self.content);
        match self.kind {
            DraftKind::Typed => merged,
            DraftKind::Sent => merge_contents(&self.content, &merged, &Content::default()),
        }
    }
}

impl DraftRecord {
    /// Does nothing if this or a later version of the change has been applied.
    pub fn apply_change(&mut self, change: &DraftChange) {
        let previous = self.authors.iter().find(|author| author.tab == change.tab);
        let ancestor = match previous {
            Some(previous) if previous.version >= change.version => return,
            Some(previous) if previous.version > change.base_version => &previous.content,
            _ => &change.base,
        };
        let content = change.merge_into(ancestor, &self.draft.content);
        self.draft = Draft { revision: self.draft.revision + 1, content };

        self.authors.retain(|author| author.tab != change.tab);
        let content = change.get_composer_content();
        self.authors.push(DraftAuthor { tab: change.tab, version: change.version, content });
        self.evict_authors();
    }

    fn evict_authors(&mut self) {
        let mut byte_count = 0;
        let newest_first = self.authors.iter().rev().take(limits::DRAFT_AUTHORS);
        let retained = newest_first.take_while(|author| {
            byte_count += author.content.text.len();
            byte_count <= limits::DRAFT_AUTHOR_BYTES
        });
        let evicted_count = self.authors.len() - retained.count();
        self.authors.drain(..evicted_count);
    }
}
