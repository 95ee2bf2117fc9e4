//! The part that each row plays in its turn, which determines whether a folded Worklog shows it.

use std::mem;

use super::row::{Row, Turn};
use crate::{MessageEnd, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user's message that started the turn, shown above the Worklog.
    Prompt,
    /// The only role that a folded Worklog hides.
    Work,
    /// A boundary between two segments of work.
    Steer,
    /// The agent's first text after a steer, or text that was complete when a steer arrived.
    Reply,
    /// The final answer.
    Answer,
    End,
}

impl Turn {
    /// The index of the final answer, which is the last retained text of a completed run.
    pub fn find_answer_index(&self) -> Option<usize> {
        self.get_result().filter(|result| result.outcome == Outcome::Completed)?;
        self.rows.iter().rposition(Row::is_retained_text)
    }

    pub(crate) fn assign_roles(&self) -> Vec<Role> {
        let answer_index = self.find_answer_index();
        let mut expects_reply = false;
        let assign_role = |(index, row): (usize, &Row)| match row {
            Row::User { .. } => Role::Prompt,
            Row::End { .. } => Role::End,
            Row::Steer(_) | Row::Unconfirmed { .. } => {
                expects_reply = true;
                Role::Steer
            }
            _ if answer_index == Some(index) => Role::Answer,
            Row::Text(block) if row.is_retained_text() => {
                let precedes_steer = matches!(self.rows.get(index + 1), Some(Row::Steer(_)));
                let was_complete = precedes_steer && block.end == Some(MessageEnd::Whole);
                if mem::take(&mut expects_reply) || was_complete { Role::Reply } else { Role::Work }
            }
            _ => Role::Work,
        };
        self.rows.iter().enumerate().map(assign_role).collect()
    }
}
