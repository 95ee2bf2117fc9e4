//! Paging within a turn, so that the size of a page does not depend on the length of a run.

use std::mem;

use super::{
    role::Role,
    row::{Row, Tool, Turn, UnloadedRow},
};

/// A page ends with the row that reaches either limit.
pub const PAGE_ROWS: usize = 60;
pub const PAGE_BYTES: usize = 128 << 10;

/// A row with its index in its turn.
pub type IndexedRow = (usize, Row);

impl Turn {
    /// Replaces all but the newest page of work rows with placeholders, and returns the replaced rows in order.
    ///
    /// Rows that a folded Worklog shows stay, and so do rows that a later event can change or make the final answer.
    /// Events therefore apply to the paged turn exactly as they do to the whole one.
    pub fn unload_rows(&mut self) -> Vec<IndexedRow> {
        let roles = self.assign_roles();
        let possible_answer = self.rows.iter().rposition(|row| row.is_retained_text() && row.is_immutable());
        let is_candidate = |(index, row): &(usize, &mut Row)| {
            roles[*index] == Role::Work && row.is_immutable() && Some(*index) != possible_answer
        };
        let mut budget = PageBudget::default();
        let candidates = self.rows.iter_mut().enumerate().rev().filter(is_candidate);
        let older_rows = candidates.skip_while(|(_, row)| budget.admit_row(row));
        let mut unloaded: Vec<_> = older_rows.map(|(index, row)| (index, row.replace_with_placeholder())).collect();
        unloaded.reverse();
        unloaded
    }

    /// The `before` index with which to request the next page of rows, or `None` if every row is loaded.
    pub fn find_unloaded_end(&self) -> Option<usize> {
        self.rows.iter().rposition(|row| matches!(row, Row::Unloaded(_))).map(|index| index + 1)
    }

    /// Replaces placeholders with `rows`, and returns the indices that changed.
    pub fn load_rows(&mut self, rows: Vec<IndexedRow>) -> Vec<usize> {
        let mut changed_rows = Vec::new();
        for (index, row) in rows {
            if let Some(placeholder @ Row::Unloaded(_)) = self.rows.get_mut(index) {
                *placeholder = row;
                changed_rows.push(index);
            }
        }
        changed_rows
    }
}

/// Takes one page from the start of `newest_first`.
pub fn take_row_page(newest_first: impl IntoIterator<Item = IndexedRow>) -> Vec<IndexedRow> {
    let mut budget = PageBudget::default();
    newest_first.into_iter().take_while(|(_, row)| budget.admit_row(row)).collect()
}

#[derive(Default)]
struct PageBudget {
    row_count: usize,
    byte_count: usize,
}

impl PageBudget {
    /// Counts `row`, and returns whether the page still had capacity for it.
    fn admit_row(&mut self, row: &Row) -> bool {
        let has_capacity = self.row_count < PAGE_ROWS && self.byte_count < PAGE_BYTES;
        self.row_count += 1;
        self.byte_count += row.count_text_bytes();
        has_capacity
    }
}

impl Row {
    pub fn count_text_bytes(&self) -> usize {
        match self {
            Self::Text(block) | Self::Thinking(block) => block.text.len(),
            Self::Tool(Tool { call, output, diffs, .. }) => {
                call.input.len() + output.len() + diffs.iter().map(|diff| diff.patch.len()).sum::<usize>()
            }
            Self::Notice(notice) => notice.text.len(),
            _ => self.get_message().map_or_default(|message| message.content.text.len()),
        }
    }

    /// Whether this is a work row that no later event can change.
    fn is_immutable(&self) -> bool {
        match self {
            Self::Text(block) | Self::Thinking(block) => block.end.is_some(),
            Self::Tool(tool) => tool.status.is_some() && !tool.is_backgrounded(),
            Self::Notice(_) | Self::Request { response: Some(_), .. } => true,
            _ => false,
        }
    }

    fn replace_with_placeholder(&mut self) -> Self {
        let kind = if self.is_tool_call() { UnloadedRow::Tool } else { UnloadedRow::Other };
        mem::replace(self, Self::Unloaded(kind))
    }
}
