//! A diff whose time is proportional to the length of its input.
//!
//! Myers' algorithm is superlinear, and this crate has no clock with which to bound it. So a long input is split where
//! both sides have the same run of items, and only short ranges are given to that algorithm.

use std::{collections::HashMap, hash::Hash};

use similar::{Algorithm, DiffTag, capture_diff};

/// The most differing items that are diffed without splitting.
const MAX_UNSPLIT_ITEMS: usize = 4096;
/// The number of consecutive equal items at which a long input is split.
const ANCHOR_ITEMS: usize = 8;
/// A longer range between two anchors counts as replaced.
const MAX_GAP_ITEMS: usize = 128;

/// Returns the index in `old` and the index in `new` of each item that is in both, in order.
pub(super) fn match_items<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let mut matcher = Matcher { old, new, matches: Vec::new(), old_index: 0, new_index: 0 };
    matcher.match_common_prefix();
    let remainders = old[matcher.old_index..].iter().rev().zip(new[matcher.new_index..].iter().rev());
    let suffix_length = remainders.take_while(|(old, new)| old == new).count();
    let [old_end, new_end] = [old, new].map(|items| items.len() - suffix_length);
    (matcher.old, matcher.new) = (&old[..old_end], &new[..new_end]);

    let mut max_gap_items = MAX_UNSPLIT_ITEMS;
    if old_end + new_end > MAX_UNSPLIT_ITEMS + 2 * matcher.matches.len() {
        max_gap_items = MAX_GAP_ITEMS;
        while let Some((old_anchor, new_anchor)) = matcher.find_nearest_anchor() {
            matcher.match_gap(old_anchor, new_anchor, max_gap_items);
            matcher.match_common_prefix();
        }
    }
    matcher.match_gap(old_end, new_end, max_gap_items);
    matcher.matches.extend((old_end..old.len()).zip(new_end..));
    matcher.matches
}

struct Matcher<'a, T> {
    old: &'a [T],
    new: &'a [T],
    matches: Vec<(usize, usize)>,
    /// The items before these indices have been processed.
    old_index: usize,
    new_index: usize,
}

impl<T: Hash + Ord> Matcher<'_, T> {
    fn match_common_prefix(&mut self) {
        while self.old.get(self.old_index).is_some_and(|item| Some(item) == self.new.get(self.new_index)) {
            self.matches.push((self.old_index, self.new_index));
            self.old_index += 1;
            self.new_index += 1;
        }
    }

    /// Scans both sides at the same rate, so that the cost is proportional to the distance to the anchor.
    fn find_nearest_anchor(&self) -> Option<(usize, usize)> {
        let mut old_indices = HashMap::new();
        let mut new_indices = HashMap::new();
        for offset in 0.. {
            let old_index = self.old_index + offset;
            let new_index = self.new_index + offset;
            let old_run = self.old.get(old_index..old_index + ANCHOR_ITEMS);
            let new_run = self.new.get(new_index..new_index + ANCHOR_ITEMS);
            old_run.or(new_run)?;
            if let Some(run) = old_run {
                old_indices.entry(run).or_insert(old_index);
                if let Some(&new_index) = new_indices.get(run) {
                    return Some((old_index, new_index));
                }
            }
            if let Some(run) = new_run {
                new_indices.entry(run).or_insert(new_index);
                if let Some(&old_index) = old_indices.get(run) {
                    return Some((old_index, new_index));
                }
            }
        }
        None
    }

    fn match_gap(&mut self, old_end: usize, new_end: usize, max_items: usize) {
        let old_range = self.old_index..old_end;
        let new_range = self.new_index..new_end;
        if old_range.len() + new_range.len() <= max_items {
            let operations = capture_diff(Algorithm::Myers, self.old, old_range, self.new, new_range);
            for operation in operations.iter().filter(|operation| operation.tag() == DiffTag::Equal) {
                self.matches.extend(operation.old_range().zip(operation.new_range()));
            }
        }
        (self.old_index, self.new_index) = (old_end, new_end);
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, hash::Hasher};

    use super::*;

    thread_local! {
        static OPERATION_COUNT: Cell<usize> = const { Cell::new(0) };
    }

    /// Counts its comparisons and hashes in `OPERATION_COUNT`.
    #[derive(Eq, PartialOrd, Ord)]
    struct CountedItem(u16);

    impl PartialEq for CountedItem {
        fn eq(&self, other: &Self) -> bool {
            OPERATION_COUNT.set(OPERATION_COUNT.get() + 1);
            self.0 == other.0
        }
    }

    impl Hash for CountedItem {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            OPERATION_COUNT.set(OPERATION_COUNT.get() + 1);
            self.0.hash(hasher);
        }
    }

    #[test]
    fn operation_count_is_proportional_to_the_input_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for vocabulary_size in [2, 5, 1000] {
            for length in [4000, 40_000] {
                let [old, new] =
                    [(); 2].map(|()| (0..length).map(|_| CountedItem(rng.u16(..vocabulary_size))).collect::<Vec<_>>());
                OPERATION_COUNT.set(0);
                let matches = match_items(&old, &new);
                assert!(OPERATION_COUNT.get() < 150 * length, "{} for {length} items", OPERATION_COUNT.get());
                assert!(matches.iter().all(|&(old_index, new_index)| old[old_index] == new[new_index]));
                assert!(matches.is_sorted_by(|first, second| first.0 < second.0 && first.1 < second.1));
            }
        }
    }
}
