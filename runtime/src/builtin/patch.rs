//! Line-by-line comparison of two versions of a text.

use std::{collections::HashSet, time::Duration};

use similar::{DiffTag, TextDiff};

use super::text::detect_line_ending;

/// After this timeout, a diff is still correct but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Formats a unified diff. If the change affects line endings, the carriage return of each CRLF is shown as `␍`.
pub fn format_patch(old_text: &str, new_text: &str) -> String {
    let patch = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old_text, new_text).unified_diff().to_string();
    let list_lines =
        |sign: char| patch.split_inclusive('\n').filter_map(move |line| line.strip_prefix(sign)).map(split_line_ending);
    let deleted_lines: HashSet<_> = list_lines('-').collect();
    let has_converted_line = list_lines('+').any(|(content, ending)| {
        let opposite_ending = if ending == "\n" { "\r\n" } else { "\n" };
        deleted_lines.contains(&(content, opposite_ending))
    });
    let has_converted_file =
        old_text.contains('\n') && new_text.contains('\n') && old_text.contains("\r\n") != new_text.contains("\r\n");
    patch.replace("\r\n", if has_converted_line || has_converted_file { "␍\n" } else { "\n" })
}

/// Gives each line of `new_text` the ending of the line of `old_text` that it equals, replaces or follows.
/// `default_ending` applies if `old_text` has no line ending.
pub fn restore_line_endings(old_text: &str, new_text: &str, default_ending: &str) -> String {
    let (old_lines, old_endings): (Vec<_>, Vec<_>) = old_text.split_inclusive('\n').map(split_line_ending).unzip();
    let (new_lines, new_endings): (Vec<_>, Vec<_>) = new_text.split_inclusive('\n').map(split_line_ending).unzip();
    let last_ending =
        if old_text.contains('\n') { detect_line_ending(old_text, old_text.len()) } else { default_ending };
    let mut output = String::with_capacity(new_text.len());
    for operation in TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old_lines, &new_lines).ops() {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        if tag == DiffTag::Delete {
            continue;
        }
        for (offset, new_index) in new_range.enumerate() {
            let old_index = (old_range.start + offset).min(old_range.end.saturating_sub(1));
            output += new_lines[new_index];
            if !new_endings[new_index].is_empty() {
                output +=
                    old_endings.get(old_index).copied().filter(|ending| !ending.is_empty()).unwrap_or(last_ending);
            }
        }
    }
    output
}

/// Returns the content and the ending of `line`. The ending of an unterminated line is empty.
fn split_line_ending(line: &str) -> (&str, &str) {
    line.split_at(line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line).len())
}
