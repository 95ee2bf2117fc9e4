//! Incremental parsing. Each update parses only the text after the last checkpoint, and returns a minimal patch.

use super::{
    ops::Op,
    parse::{parse_markdown, parse_suffix},
};

#[derive(Default)]
pub struct IncrementalParser {
    ops: Vec<Op>,
    stable_op_count: usize,
    stable_byte_count: usize,
    stable_block_count: usize,
    /// Source that is parsed before the unstable text, to reopen the enclosing code block, table or list.
    prefix: String,
    prefix_op_count: usize,
}

/// A change to the end of a tree.
#[derive(Debug, PartialEq, Eq)]
pub struct Patch<'a> {
    /// How many children to remove from the end of the root, then of its last child, and so on down.
    pub removals: Vec<usize>,
    /// Text to append to the text node that is last after the removals.
    pub appended_text: &'a str,
    /// The ops to apply, starting in the deepest node of `removals`.
    pub ops: &'a [Op],
}

impl IncrementalParser {
    /// `text` must start with the text of the last call.
    pub fn update_text(&mut self, text: &str) -> Patch<'_> {
        let source = self.get_unstable_source(text);
        let mut parsed = parse_suffix(&source, self.stable_block_count);
        let from = self.stable_op_count;
        let new_ops = parsed.ops.split_off(self.prefix_op_count.min(parsed.ops.len()));
        if let Some(checkpoint) = parsed.checkpoint.filter(|checkpoint| checkpoint.op_index > self.prefix_op_count) {
            self.stable_op_count += checkpoint.op_index - self.prefix_op_count;
            self.stable_byte_count += checkpoint.offset.saturating_sub(self.prefix.len());
            self.stable_block_count = checkpoint.blocks_before;
            self.prefix = source.get(checkpoint.prefix.0).unwrap_or_default().to_owned();
            self.prefix_op_count = checkpoint.prefix.1;
        }
        self.replace_ops(from, new_ops)
    }

    /// Parses the whole of `text`, because a link reference can be defined anywhere.
    pub fn finish_text(&mut self, text: &str) -> Patch<'_> {
        self.replace_ops(0, parse_markdown(text).ops)
    }

    /// Returns the source that the next update parses.
    pub fn get_unstable_source(&self, text: &str) -> String {
        [&self.prefix, text.get(self.stable_byte_count..).unwrap_or_default()].concat()
    }

    fn replace_ops(&mut self, from: usize, new_ops: Vec<Op>) -> Patch<'_> {
        let old = self.ops.split_off(from);
        let common_count = old.iter().zip(&new_ops).take_while(|(old, new)| old == new).count();
        self.ops.extend(new_ops);
        let appended_text = match (old.get(common_count), self.ops.get(from + common_count)) {
            (Some(Op::Text(old)), Some(Op::Text(new))) => new.strip_prefix(old.as_str()),
            _ => None,
        };
        let kept_count = common_count + usize::from(appended_text.is_some());
        Patch {
            removals: count_removals(&old[kept_count..]),
            appended_text: appended_text.unwrap_or_default(),
            ops: &self.ops[from + kept_count..],
        }
    }
}

fn count_removals(removed_ops: &[Op]) -> Vec<usize> {
    let (mut levels, mut children, mut depth) = (Vec::new(), 0, 0);
    for op in removed_ops {
        children += usize::from(depth == 0 && *op != Op::Close);
        match op {
            Op::Open { .. } => depth += 1,
            Op::Close if depth > 0 => depth -= 1,
            Op::Close => levels.push(std::mem::take(&mut children)),
            Op::Text(_) => {}
        }
    }
    levels.push(children);
    levels.reverse();
    levels
}
