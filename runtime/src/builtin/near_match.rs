//! Explains why a quoted text does not occur in a file: which lines are nearest to it, and what differs.

use std::collections::{BTreeMap, HashMap};

use similar::get_close_matches;

const MAX_QUOTED_LINES: usize = 20;
const MAX_LINE_CHARACTERS: usize = 300;
/// The similarity, from 0 to 1, below which a line is not reported as near.
const MIN_SIMILARITY: f32 = 0.6;
/// Bounds the time for comparing lines character by character.
const MAX_COMPARED_LINES: usize = 20_000;
/// A line that occurs more often than this, such as a closing brace, does not locate the text.
const MAX_LINE_OCCURRENCES: usize = 1000;

/// Returns `None` if no line of `file_text` resembles one of `old_text`.
pub fn describe_near_match(file_text: &str, old_text: &str) -> Option<String> {
    let file_lines: Vec<_> = file_text.lines().collect();
    let old_lines: Vec<_> = old_text.trim_matches('\n').lines().collect();
    let start = find_alignment(&file_lines, &old_lines)?;
    let near_lines = &file_lines[start..file_lines.len().min(start + old_lines.len())];
    let differences = near_lines.iter().zip(&old_lines).enumerate().filter_map(|(index, (file_line, old_line))| {
        let difference = describe_difference(file_line, old_line, index == 0, index + 1 == old_lines.len())?;
        Some((index, format!("In line {}, {difference}.", start + index + 1)))
    });
    let (index, difference) = differences.min().unwrap_or((0, "Its number of lines differs.".to_owned()));
    let first_index = (index + MAX_QUOTED_LINES / 2).saturating_sub(MAX_QUOTED_LINES);
    let quoted_lines: Vec<_> =
        near_lines[first_index..].iter().take(MAX_QUOTED_LINES).map(|line| truncate_line(line)).collect();
    Some(format!(
        "{difference} The nearest text, from line {}, is:\n{}",
        start + first_index + 1,
        quoted_lines.join("\n")
    ))
}

/// Returns the index of the file's line that corresponds to the first of `old_lines`.
fn find_alignment(file_lines: &[&str], old_lines: &[&str]) -> Option<usize> {
    let file_keys: Vec<_> = file_lines.iter().map(|line| normalize_line(line)).collect();
    let old_keys: Vec<_> = old_lines.iter().map(|line| normalize_line(line)).collect();
    let mut indices_by_key = HashMap::<_, Vec<_>>::new();
    for (index, key) in file_keys.iter().enumerate().filter(|(_, key)| !key.is_empty()) {
        indices_by_key.entry(key).or_default().push(index);
    }
    let mut scores = BTreeMap::<usize, usize>::new();
    for (offset, key) in old_keys.iter().enumerate() {
        let indices = indices_by_key.get(key).filter(|indices| indices.len() <= MAX_LINE_OCCURRENCES);
        for start in indices.into_iter().flatten().filter_map(|index| index.checked_sub(offset)) {
            *scores.entry(start).or_default() += key.len();
        }
    }
    if let Some((start, _)) = scores.into_iter().rev().max_by_key(|(_, score)| *score) {
        return Some(start);
    }
    let (offset, key) =
        old_keys.iter().enumerate().max_by_key(|(_, key)| key.len()).filter(|(_, key)| !key.is_empty())?;
    let index = file_keys.iter().position(|file_key| file_key.contains(key)).or_else(|| {
        let candidates: Vec<_> = file_keys.iter().take(MAX_COMPARED_LINES).map(|key| truncate_line(key)).collect();
        let nearest = *get_close_matches(truncate_line(key), &candidates, 1, MIN_SIMILARITY).first()?;
        candidates.iter().position(|candidate| *candidate == nearest)
    })?;
    Some(index.saturating_sub(offset))
}

fn normalize_line(line: &str) -> String {
    line.chars().filter(|character| !character.is_whitespace() && !is_zero_width(*character)).collect()
}

fn is_zero_width(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// `old_line` may start within `file_line` if it `is_first`, and end within it if it `is_last`.
fn describe_difference(file_line: &str, old_line: &str, is_first: bool, is_last: bool) -> Option<String> {
    let count_common =
        |start: usize| file_line[start..].chars().zip(old_line.chars()).take_while(|(a, b)| a == b).count();
    let starts = file_line.char_indices().map(|(index, _)| index).take(if is_first { MAX_LINE_CHARACTERS } else { 1 });
    // Indentation matches anywhere, so only a line that does not start with it is searched for.
    let starts: Vec<_> = starts.filter(|start| *start == 0 || !old_line.starts_with(char::is_whitespace)).collect();
    let start = starts.into_iter().rev().max_by_key(|start| count_common(*start)).unwrap_or(0);
    let is_match = match (is_first, is_last) {
        (true, true) => file_line.contains(old_line),
        (true, false) => file_line.ends_with(old_line),
        (false, true) => file_line.starts_with(old_line),
        (false, false) => file_line == old_line,
    };
    let common_count = count_common(start);
    let column = file_line[..start].chars().count() + common_count + 1;
    let actual = name_character(file_line[start..].chars().nth(common_count));
    let quoted = name_character(old_line.chars().nth(common_count));
    (!is_match).then(|| format!("column {column}, the file has {actual} where old_text has {quoted}"))
}

fn name_character(character: Option<char>) -> String {
    match character {
        None => "the end of the line".to_owned(),
        Some(' ') => "a space".to_owned(),
        Some('\t') => "a tab".to_owned(),
        Some('\u{a0}') => "a no-break space (U+00A0)".to_owned(),
        Some(character) if character.is_ascii_graphic() => format!("`{character}`"),
        Some(character) => format!("`{character}` (U+{:04X})", u32::from(character)),
    }
}

fn truncate_line(line: &str) -> &str {
    line.char_indices().nth(MAX_LINE_CHARACTERS).map_or(line, |(index, _)| &line[..index])
}
