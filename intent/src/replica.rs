//! A client's copy of a session.

use serde::{Deserialize, Serialize};

use crate::{
    Action, Command, Deleted, EventEnvelope, IndexedRow, MessageId, Row, RunId, Seq, SessionState, Timeline,
    TimelineChange, Turn, view::PredictedState,
};

/// A session as of `state.seq`, with the newest page of its timeline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub state: SessionState,
    pub timeline: Timeline,
    /// The cursor for the page of older turns, if there are any: the sequence number of their last event.
    pub older: Option<Seq>,
}

impl Snapshot {
    /// The ids of the messages that are waiting, deleted, combined, or in the loaded timeline.
    pub fn iter_message_ids(&self) -> impl Iterator<Item = MessageId> {
        let deleted = self.state.deleted.iter().map(Deleted::get_message);
        let placed = self.timeline.turns.iter().rev().flat_map(|turn| &turn.rows).filter_map(Row::get_message);
        let absorbed = self.state.combinations.iter().flat_map(|combination| &combination.absorbed);
        let absorbed = absorbed.map(|(_, row)| &row.message);
        self.state.iter_waiting_messages().chain(deleted).chain(absorbed).chain(placed).map(|message| message.id)
    }
}

/// Contains only what the server has stored. Predictions are derived from it, and never written to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Replica(Snapshot);

/// An event arrived out of sequence. The replica is unchanged, and must resume from its own `seq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceGap;

impl Replica {
    pub fn new(snapshot: Snapshot) -> Self {
        Self(snapshot)
    }

    pub fn get_snapshot(&self) -> &Snapshot {
        &self.0
    }

    /// Applies the next event. A duplicate changes nothing.
    pub fn apply_event(&mut self, envelope: &EventEnvelope) -> Result<TimelineChange, SequenceGap> {
        if envelope.seq <= self.0.state.seq {
            return Ok(TimelineChange::default());
        }
        if envelope.seq != self.0.state.seq.get_next() {
            return Err(SequenceGap);
        }
        self.0.state.apply(envelope);
        Ok(self.0.timeline.apply(envelope))
    }

    /// Prepends the page that was requested with the cursor `through`, unless the cursor has changed since.
    pub fn prepend_turns(&mut self, through: Seq, turns: Vec<Turn>, older: Option<Seq>) {
        if self.0.older == Some(through) {
            self.0.timeline.turns.splice(..0, turns);
            self.0.older = older;
        }
    }

    /// Replaces placeholders in the turn of `run` with `rows`, and returns the indices that changed.
    pub fn load_rows(&mut self, run: RunId, rows: Vec<IndexedRow>) -> Vec<usize> {
        self.0.timeline.find_turn_mut(run).map_or_default(|turn| turn.load_rows(rows))
    }

    /// Predicts the state after the server has decided `pending_commands`, by running the server's own rules.
    pub fn predict_state<'a>(&self, pending_commands: impl IntoIterator<Item = &'a Command>) -> PredictedState {
        let mut predicted = PredictedState::from(self.0.state.clone());
        for command in pending_commands.into_iter().filter(|command| !self.contains_message_from(command)) {
            for envelope in &predicted.predict_decision(command).events {
                predicted.state.apply(envelope);
            }
            predicted.unsent.extend(match command.action {
                Action::Promote { message, .. } | Action::SaveEdit { message, .. } => Some(message),
                _ => command.get_new_message_id(),
            });
        }
        predicted
    }

    /// Whether the server has stored the message that `command` creates. Its events can arrive before its result.
    fn contains_message_from(&self, command: &Command) -> bool {
        command.get_new_message_id().is_some_and(|id| self.0.iter_message_ids().any(|stored| stored == id))
    }
}
