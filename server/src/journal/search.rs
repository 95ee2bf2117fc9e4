//! Searches the titles, the timelines and the waiting messages of sessions.

use std::collections::HashSet;

use intent::{Snapshot, Turn};
use protocol::{RowLocation, SEARCH_PAGE_SIZE, SearchHit};
use rusqlite::Connection;

use super::{
    connections::Journal,
    error::{Error, Result},
    history::{read_segment_turns, read_unsealed_snapshot},
    key::SessionKey,
    projections::{fold_text, get_searchable_text},
    sessions,
};

/// The number of characters that precede the match in an excerpt.
const EXCERPT_PREFIX_CHARS: usize = 30;
const EXCERPT_CHARS: usize = 120;

/// The folded words of a query.
struct Terms(Vec<String>);

/// A text, with its location if it is in the timeline.
type LocatedText<'a> = (Option<RowLocation>, &'a str);

#[derive(Default)]
struct TextMatch {
    excerpt: String,
    location: Option<RowLocation>,
}

impl Journal {
    /// Returns one page of the sessions that contain every word of `query` in their title, in one segment, or in their
    /// unsealed and waiting text. Title matches are first, and each group is ordered by last use.
    pub async fn search_sessions(&self, query: String, offset: usize) -> Result<Vec<SearchHit>> {
        self.read_database(move |db| {
            let terms = Terms(fold_text(&query).split_whitespace().map(str::to_owned).collect());
            if terms.0.is_empty() {
                return Ok(Vec::new());
            }
            let mut candidates = list_candidates(db, &terms)?;
            candidates.sort_by_key(|(_, is_title_match)| !is_title_match);
            let unsealed_sessions = list_sessions_with_unindexed_text(db)?;
            let mut hits = Vec::new();
            for (key, is_title_match) in candidates {
                let mut found = if unsealed_sessions.contains(&key) { search_unsealed(db, key, &terms)? } else { None };
                if found.is_none() {
                    found = search_segments(db, key, &terms)?;
                }
                if let Some(TextMatch { excerpt, location }) = found.or(is_title_match.then(TextMatch::default)) {
                    hits.push(SearchHit { session: sessions::read_info(db, key)?, excerpt, location });
                }
                if hits.len() == offset.saturating_add(SEARCH_PAGE_SIZE) {
                    break;
                }
            }
            Ok(hits.into_iter().skip(offset).collect())
        })
        .await
    }
}

/// Every session, most recently used first, with whether its title matches.
fn list_candidates(db: &Connection, terms: &Terms) -> Result<Vec<(SessionKey, bool)>> {
    let mut query =
        db.prepare_cached("SELECT key, coalesce(title, '') FROM sessions ORDER BY updated DESC, key DESC")?;
    let candidates = query.query_map([], |row| {
        let title = String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?);
        Ok((SessionKey(row.get(0)?), terms.matches_folded(&fold_text(&title))))
    })?;
    Ok(candidates.collect::<rusqlite::Result<_>>()?)
}

/// A session with a waiting message is live or needs the user.
fn list_sessions_with_unindexed_text(db: &Connection) -> Result<HashSet<SessionKey>> {
    let mut query = db.prepare_cached(
        "SELECT session FROM unsealed_events UNION SELECT session FROM summaries WHERE live OR needs_user",
    )?;
    Ok(query.query_map([], |row| row.get(0).map(SessionKey))?.collect::<rusqlite::Result<_>>()?)
}

fn search_unsealed(db: &Connection, session: SessionKey, terms: &Terms) -> Result<Option<TextMatch>> {
    let Snapshot { state, timeline, .. } = match read_unsealed_snapshot(db, session) {
        Err(Error::Undecodable { .. }) => return Ok(None),
        snapshot => snapshot?,
    };
    let waiting = state.iter_waiting_messages().map(|message| (None, message.content.text.as_str()));
    Ok(terms.find_match(iter_located_texts(&timeline.turns).chain(waiting)))
}

/// Finds the match in the newest segment that has one.
fn search_segments(db: &Connection, session: SessionKey, terms: &Terms) -> Result<Option<TextMatch>> {
    let mut query = db.prepare_cached(
        "SELECT key, words FROM segments JOIN search_index ON segment = key WHERE session = ? ORDER BY last_seq DESC",
    )?;
    let mut segments = query.query([session])?;
    while let Some(segment) = segments.next()? {
        if segment.get_ref(1)?.as_str().is_ok_and(|words| terms.matches_folded(words))
            && let Some(found) = terms.find_match(iter_located_texts(&read_segment_turns(db, segment.get(0)?)?))
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn iter_located_texts(turns: &[Turn]) -> impl Iterator<Item = LocatedText<'_>> {
    turns.iter().flat_map(|turn| {
        let rows = turn.rows.iter().enumerate();
        rows.filter_map(|(index, row)| Some((Some(RowLocation { run: turn.run, index }), get_searchable_text(row)?)))
    })
}

impl Terms {
    fn matches_folded(&self, folded_text: &str) -> bool {
        self.0.iter().all(|term| folded_text.contains(term))
    }

    /// If `texts` together contain every term, returns the first text with the most terms.
    fn find_match<'a>(&self, texts: impl Iterator<Item = LocatedText<'a>>) -> Option<TextMatch> {
        let texts: Vec<_> = texts.map(|(location, text)| (location, text, fold_text(text))).collect();
        if !self.0.iter().all(|term| texts.iter().any(|(.., folded)| folded.contains(term))) {
            return None;
        }
        let count_missing_terms = |folded: &str| self.0.iter().filter(|term| !folded.contains(*term)).count();
        let (location, text, folded) = texts.iter().min_by_key(|(.., folded)| count_missing_terms(folded))?;
        let term = self.0.iter().find(|term| folded.contains(*term))?;
        let excerpt = text.lines().find_map(|line| build_excerpt(line, term)).unwrap_or_default();
        Some(TextMatch { excerpt, location: *location })
    }
}

fn build_excerpt(line: &str, term: &str) -> Option<String> {
    let folded_offset = fold_text(line).find(term)?;
    // Folding changes lengths, so the match's character index is found by a binary search over prefixes of `line`.
    let offsets: Vec<_> = line.char_indices().map(|(offset, _)| offset).collect();
    let char_index = offsets.partition_point(|&offset| fold_text(&line[..offset]).len() < folded_offset);
    let skipped_count = char_index.saturating_sub(EXCERPT_PREFIX_CHARS);
    let ellipsis = (skipped_count > 0).then_some('…');
    Some(ellipsis.into_iter().chain(line.chars().skip(skipped_count).take(EXCERPT_CHARS)).collect())
}
