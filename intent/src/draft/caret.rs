//! Keeps a caret beside the same text when a merge changes the draft. This runs in the browser, where a diff algorithm
//! would add 27 kB to the bundle, so it searches for the caret's context instead.

/// The lengths of the context to search for, in UTF-16 code units.
const CONTEXT_LENGTHS: [usize; 5] = [32, 16, 8, 5, 3];

/// Returns the offset in `new` that corresponds to `caret` in `old`. Offsets are in UTF-16 code units, as in the DOM.
pub fn map_caret(old: &str, new: &str, caret: usize) -> usize {
    let [old, new] = [old, new].map(|text| text.encode_utf16().collect::<Vec<_>>());
    let (before, after) = old.split_at(caret.min(old.len()));
    if new.starts_with(before) {
        return before.len();
    }
    let find_nearest = |context: &[u16], caret_in_context: usize| {
        let matches = new.windows(context.len().max(1)).enumerate().filter(|(_, window)| *window == context);
        matches.map(|(index, _)| index + caret_in_context).min_by_key(|offset| offset.abs_diff(caret))
    };
    let find_context = |length: usize| {
        let preceding = &before[before.len().saturating_sub(length)..];
        find_nearest(preceding, preceding.len()).or_else(|| find_nearest(&after[..length.min(after.len())], 0))
    };
    CONTEXT_LENGTHS.into_iter().find_map(find_context).unwrap_or_else(|| find_replacement_end(&old, &new))
}

/// The offset in `new` at which the words that replaced the changed part of `old` end.
fn find_replacement_end(old: &[u16], new: &[u16]) -> usize {
    let prefix_length = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let suffix_length = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let word_start =
        new[..prefix_length].iter().rposition(|unit| *unit <= u16::from(b' ')).map_or(0, |index| index + 1);
    word_start.max(new.len() - suffix_length)
}
